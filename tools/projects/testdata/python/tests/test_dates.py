from dates import parse


def test_the_zone_is_kept():
    assert parse("2024-05-01T12:00+02:00").tzinfo is not None, "wrong zone"
