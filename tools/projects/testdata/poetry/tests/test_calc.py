import unittest

from calc import add


class Calc(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(add(2, 2), 4)
