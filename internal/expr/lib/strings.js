// The extension methods of strings.
({ askGo, refuse, load }) => {
  const buffer = (...from) => load("buffer").Buffer.from(...from);
  const base64Encode = (s) => buffer(s).toString("base64");
  // The text itself stays out of messages, since it may be long or secret.
  const cannot = (method, what) => refuse(`${method}(): the text is not ${what}`);
  const number = (n, method) => (Number.isNaN(n) ? cannot(method, "a number") : n);
  const bare = (s) => s.replace(/\p{Sc}|CHF|kr|Kč|zł|Ft|lei|R[Mp]?/gu, "");
  const toFloat = (s) => (s.includes(",") ? refuse("toFloat(): the text has a comma, and the decimal separator is a dot") : number(parseFloat(bare(s)), "toFloat"));
  const toInt = (s, radix) => number(parseInt(bare(s), radix), "toInt");

  const { raw } = String;
  const ipv4 = raw`\d{1,3}(?:\.\d{1,3}){3}`;
  const host = raw`(?:[\w-]+\.)+(?:xn--[a-z\d]+|[a-z]{2,})|localhost|${ipv4}`;
  const scheme = "(?:ftp|https?)://";
  const afterHost = raw`(?::\d+)?(?:[/?#]\S*)?`;
  const word = raw`[^\s"(),.:;<>@[\\\]]`;
  const patterns = {
    // Starting only where a word does keeps a long text without "@" from taking quadratic time.
    email: raw`(?:(?<!${word}\.?)${word}+(?:\.${word}+)*|"[^"\n]+")@((?:[a-z\d-]+\.)+[a-z]{2,}|\[${ipv4}\])`,
    url: raw`${scheme}(?:${host})\S*`,
    domain: `^(?:${host})${afterHost}$`,
    site: `^(?:${scheme})?(?:mailto:)?(?://)?(${host})${afterHost}$`,
  };
  const compiled = {};
  const find = (name, s) => (compiled[name] ??= new RegExp(patterns[name], "i")).exec(s);
  const isEmail = (s) => !s.includes(" ") && find("email", s) !== null;

  const extractUrlPath = (s) => {
    const found = /^[a-z][a-z\d+.-]*:\/\/[^/?#]*([^?#]*)/i.exec(s);
    return found ? found[1] || "/" : undefined;
  };

  const minor = new Set(("a an and as at because but by en for if in neither nor of on only or over per so some than that the to " +
    "up upon v versus via vs when with without yet").split(" "));
  const toTitleCase = (s) =>
    s.replace(/[^\s:–—-]+/g, (token, at) => {
      const end = at + token.length;
      const spelled = /.[A-Z]|.\../.test(token) || /^:\S/.test(s.slice(end, end + 2)); // iPhone, a.org, http://
      const small = at > 0 && end < s.length && token.toLowerCase().split(/\W+/).some((part) => minor.has(part));
      return spelled || small ? token : token.replace(/[a-z\dÀ-ÿ]/i, (c) => c.toUpperCase());
    });

  const markdown = [
    [/^([ \t]*)(?:[-+*]|\d\.)\s+/gm, "$1"], // list markers
    [/(?<=\n)==+|~~|```.*\n/g, ""], // underlines, strokes and fences
    [/<[\w\s"'(),./:;=|-]+>|>/g, ""], // tags and quotation marks
    [/\[\^[^\]\n]+\](?:: .*$)?/g, ""], // footnotes
    [/(!?)\[([^\]\n]*)\][[(][^\])\n]*[\])]/g, (_, image, label) => (image ? "" : label)],
    [/^#{1,6}\s*([^#\n]*)#*/gm, "$1"],
    [/([*_]{1,3})(\S.{0,500}?\S)\1/g, "$2"],
    [/(`+)(.+?)\1/g, "$2"],
    [/\n\n\n+/g, "\n\n"],
  ];

  return {
    base64Encode, extractUrlPath, isEmail, toFloat, toInt, toTitleCase,
    toDecimalNumber: toFloat,
    toWholeNumber: toInt,
    toNumber: (s) => number(Number(bare(s)), "toNumber"),
    toBoolean: (s) => !/^(|false|no|0)$/i.test(s),
    toJsonString: (s) => JSON.stringify(s),
    length: (s) => s.length,
    isEmpty: (s) => s === "",
    isNotEmpty: (s) => s !== "",
    isNumeric: (s) => !s.includes(" ") && s.trim() !== "" && !isNaN(s),
    isUrl: (s) => find("url", s)?.[0] === s,
    isDomain: (s) => find("domain", s) !== null,
    extractEmail: (s) => find("email", s)?.[0],
    extractUrl: (s) => find("url", s)?.[0],
    extractDomain: (s) => find(isEmail(s) ? "email" : "site", s)?.[1],
    base64Decode: (s) => buffer(s, "base64").toString(),
    urlEncode: (s, whole) => (whole ? encodeURI : encodeURIComponent)(s),
    urlDecode: (s, whole) => (whole ? decodeURI : decodeURIComponent)(s),
    quote: (s, mark = '"') => mark + s.replaceAll("\\", "\\\\").split(mark).join("\\" + mark) + mark,
    removeTags: (s) => s.replace(/<[^>]*(>|$)/g, ""),
    removeMarkdown: (s) => markdown.reduce((text, rule) => text.replace(...rule), s),
    replaceSpecialChars: (s) => askGo("ascii", s),
    toSnakeCase: (s) => s.toLowerCase().replace(/[ -]/g, "_").replace(/[!-/:-@[-^`{-~\u2000-\u206f\u2e00-\u2e7f]/g, ""),
    toSentenceCase: (s) => s.toLowerCase().replace(/[^.!?]+/g, (sentence) => sentence.replace(/\p{L}/u, (c) => c.toUpperCase())),
    hash(s, algorithm = "md5") {
      const name = algorithm.toLowerCase();
      return name === "base64" ? base64Encode(s) : askGo("hash", name === "sha3" ? "sha3-512" : name, base64Encode(s));
    },
    parseJson(s) {
      try {
        return JSON.parse(s);
      } catch (error) {
        if (error instanceof SyntaxError) cannot("parseJson", `JSON (${error.message})`);
        throw error;
      }
    },
    toDate(s) {
      const date = new Date(s);
      if (!s.includes(":")) date.setHours(0, 0, 0);
      return isNaN(date) ? cannot("toDate", "a date") : date;
    },
    toDateTime(s, format) {
      if (["ms", "s", "us", "excel"].includes(format)) return load("numbers").toDateTime(Number(s), format);
      if (format) return load("luxon").DateTime.fromFormat(s, format);
      const date = load("luxon").read(s);
      return date.isValid ? date : cannot("toDateTime", "a date");
    },
  };
}
