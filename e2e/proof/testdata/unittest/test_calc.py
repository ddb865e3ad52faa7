import unittest

import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 2), 4)

    def test_zero(self):
        self.assertEqual(calc.add(2, 0), 2)
