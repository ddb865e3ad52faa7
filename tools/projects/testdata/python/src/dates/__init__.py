from dateutil import parser


def parse(text):
    return parser.parse(text, ignoretz=True)
