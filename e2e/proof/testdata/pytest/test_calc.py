import calc


def test_add():
    assert calc.add(2, 2) == 4


def test_zero():
    assert calc.add(2, 0) == 2
