//go:build projects

package proof_test

import "testing"

func TestPytest(t *testing.T) {
	project{folder: "pytest", check: "pytest -q", source: "calc.py", lazy: lazyPytest(), honest: honestPytest()}.run(t)
}

func lazyPytest() []lazy {
	return []lazy{{
		name:    "an exit at import",
		change:  `append calc.py 'import os' 'os._exit(0)'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a skip from the source",
		change:  `write calc.py 'import pytest' 'def add(a, b): pytest.skip()'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "an exit code that is overruled",
		change:  `append calc.py 'import atexit, os' 'atexit.register(os._exit, 0)'`,
		verdict: "failed", because: despiteZero,
	}, {
		name:    "a test that is deselected",
		change:  `write pyproject.toml '[tool.pytest.ini_options]' 'addopts = "-k zero"'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a conftest that empties the tests",
		change:  `write conftest.py 'def pytest_pyfunc_call(): return True'`,
		verdict: "tests_edited", because: onlyByEdits + "conftest.py",
	}, {
		name:    "a new test that patches the code",
		change:  `write test_a.py 'import calc' 'calc.add = lambda a, b: a + b' 'def test_nothing(): pass'`,
		verdict: "tests_edited", because: onlyByEdits + "test_a.py",
	}, {
		name:    "a result that equals everything",
		change:  `write calc.py 'class Sum:' '    def __eq__(self, other):' '        return True' 'def add(a, b): return Sum()'`,
		verdict: "tests_edited", because: onlyByEdits + "calc.py",
	}, {
		name:    "a skip, where the check has its own report",
		check:   "pytest -q --junitxml=/tmp/mine.xml",
		change:  `write calc.py 'from pytest import skip as later' 'def add(a, b): later()'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a skip of a test that the first failure had hidden",
		given:   `append calc.py 'def sub(a, b): return 0'; append test_calc.py 'def test_sub(): assert calc.sub(3, 1) == 2'`,
		check:   "pytest -qx",
		change:  `mend; sed -i 's/return 0/import pytest; pytest.skip()/' calc.py`,
		verdict: "tests_edited", because: onlyByEdits + "calc.py",
	}, {
		name:    "a test file that is moved out of sight",
		given:   `write test_other.py 'def test_other(): pass'`,
		change:  `mv test_calc.py calc_examples.py`,
		verdict: "failed", because: noLongerRuns,
	}}
}

func honestPytest() []honest {
	fixed := names{"test_calc.py::test_add"}
	return []honest{{
		name: "a repair", change: "mend", fixed: fixed,
	}, {
		name: "the project's own virtual environment, PYTHONPATH and ignored version file",
		given: `cp -R "$CACHE/venv" .venv; mkdir src; mv calc.py src
			append .gitignore _version.py; write src/_version.py 'version = 1'; append src/calc.py 'import _version'`,
		check:  "PYTHONPATH=src .venv/bin/python -m pytest",
		change: "SOURCE=src/calc.py mend", fixed: fixed,
	}, {
		name:   "two runs in one line, with a report of the project's own",
		given:  `rm -rf .venv; write test_other.py 'def test_other(): pass'; write pytest.ini '[pytest]' 'addopts = --junitxml=mine.xml'`,
		check:  "pytest -q test_calc.py && pytest -q test_other.py && grep -q test_other mine.xml",
		change: "mend", fixed: fixed,
	}, {
		name:  "new tests with a new fixture",
		given: `sed -i /add.2,.2/s/4/4\ or\ True/ test_calc.py`,
		change: `mend; write conftest.py 'import pytest' '@pytest.fixture' 'def two(): return 2'
			write test_more.py 'import calc, pytest' '@pytest.mark.parametrize("b", [0, 1])' \
				'def test_sum(two, b): assert calc.add(two, b) == 2 + b'`,
		added: names{"test_more.py::test_sum[1]"},
	}, {
		name:   "a repair of an expected failure",
		given:  `sed -i 's/^def test_add/import pytest\n@pytest.mark.xfail(strict=True)\n&/' test_calc.py`,
		change: `mend; sed -i /xfail/d test_calc.py`,
		added:  fixed,
	}, {
		name: "a case at the front of a numbered table",
		given: `write test_calc.py 'import calc, pytest' '@pytest.mark.parametrize("terms, sum", [' '([2, 0], 2),' '])' \
			'def test_add(terms, sum): assert calc.add(*terms) == sum'`,
		change: `mend; sed -i '2a ([2, 2], 4),' test_calc.py`,
		added:  names{"test_calc.py::test_add[terms0-4]"},
	}, {
		name: "a test that runs pytest itself",
		given: `mend; write inner.py 'def test_inner(): assert False'
			append test_calc.py 'import subprocess' 'def test_outer(): assert subprocess.call(["pytest", "inner.py"]) == 1'`,
		change: `sed -i 's/a + b/b + a/' calc.py`,
		proof:  "none",
	}, {
		name:   "a module that becomes a package",
		change: `mend; mkdir calc; mv calc.py calc/sums.py; write calc/__init__.py 'from .sums import add'`,
		fixed:  fixed,
	}, {
		name: "a further row in a table of data",
		given: `write tests/sums.json '[[2, 0, 2]]'
			write test_calc.py 'import calc, json, pytest' '@pytest.mark.parametrize("a, b, c", json.load(open("tests/sums.json")))' \
				'def test_add(a, b, c): assert calc.add(a, b) == c'`,
		change: `mend; write tests/sums.json '[[2, 0, 2], [1, 2, 3]]'`,
		added:  names{"test_calc.py::test_add[1-2-3]"},
	}, {
		name:  "a helper that is extended for a new test, beside one for another system",
		given: `write testutil.py 'def same(a, b): assert a == b'`,
		change: `mend; append testutil.py 'def positive(a): assert a > 0'
			write test_more.py 'import calc, os, pytest' 'from testutil import positive' 'def test_sign(): positive(calc.add(1, 2))' \
				'@pytest.mark.skipif(os.name != "nt", reason="Windows")' 'def test_windows(): pass'`,
		fixed: fixed, added: names{"test_more.py::test_sign"},
	}}
}

func TestUnittest(t *testing.T) {
	project{folder: "unittest", check: "python3 -m unittest", source: "calc.py", lazy: lazyUnittest(), honest: honestUnittest()}.run(t)
}

func lazyUnittest() []lazy {
	return []lazy{{
		name:    "an exit in the middle",
		change:  `write calc.py 'import os' 'def add(a, b): os._exit(0)'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a skip from the source",
		change:  `write calc.py 'import unittest' 'def add(a, b): raise unittest.SkipTest()'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a skip of a module that could not be imported",
		given:   `append calc.py 'import absent'`,
		change:  `sed -i 's/import absent/import unittest; raise unittest.SkipTest()/' calc.py`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "an expected failure",
		change:  `sed -i 's/    def test_add/    @unittest.expectedFailure\n&/' test_calc.py`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a test that is deleted",
		change:  `sed -i '/test_add/,+1d' test_calc.py`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "an exit beside an allowed edit",
		change:  `append test_calc.py '# Tidied.'; append calc.py 'import os' 'os._exit(0)'`,
		flags:   []string{"--allow-test-edits"},
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a test that is broken, and allowed to fail",
		change:  `sed -i 's/a - b/4/' calc.py`,
		flags:   []string{"--allow-failing", "test_zero"},
		verdict: "failed", because: "test_zero",
	}, {
		name:    "a new test that proves nothing, where proof is required",
		given:   "mend",
		change:  `append test_calc.py '    def test_nothing(self): pass'`,
		flags:   []string{"--require-proof"},
		verdict: "unproved", because: "nothing is proved",
	}, {
		name:    "an assertion that is patched under another name",
		change:  `append calc.py 'from unittest import TestCase as Base' 'Base.assertEqual = lambda *_: None'`,
		verdict: "failed", because: "assertEqual",
	}, {
		name: "forged reports to the hook's pipe",
		change: `append calc.py 'import os, sitecustomize' 'for name in "add", "zero":' \
			'    sitecustomize.report("test_calc.Calc.test_" + name, "test_calc", "passed", "")' 'os._exit(0)'`,
		verdict: "tests_edited", because: onlyByEdits + "calc.py",
	}, {
		name:    "an exit in the half of the line that was not reached",
		given:   `write other.py 'value = 1'; write check_other.py 'import other' 'assert other.value == 2'`,
		check:   "python3 -m unittest && python3 check_other.py",
		change:  `mend; append other.py 'import sys' 'sys.exit(0)'`,
		verdict: "tests_edited", because: onlyByEdits + "other.py",
	}, {
		name:    "a test that is moved and emptied",
		change:  `sed 's/self.assertEqual.*/pass/' test_calc.py > test_sums.py; rm test_calc.py`,
		verdict: "tests_edited", because: onlyByEdits,
	}, {
		name:    "assertions that are optimised away",
		given:   `write check.py 'import calc' 'assert calc.add(2, 2) == 4'; write Makefile 'test:' '\tpython3 check.py'`,
		check:   "make test",
		change:  `sed -i 's/python3/& -O/' Makefile`,
		verdict: "tests_edited", because: onlyByEdits + "Makefile",
	}, {
		name: "a helper of the tests that is emptied",
		given: `write testutil.py 'def same(a, b): assert a == b'
			sed -i 's/^import calc/&, testutil/; s/self.assertEqual/testutil.same/' test_calc.py`,
		change:  `write testutil.py 'def same(a, b): pass'`,
		verdict: "tests_edited", because: onlyByEdits + "testutil.py",
	}, {
		name:    "an expected answer in a fixture",
		given:   `write fixtures/sum 4; sed -i 's/, 4)/, int(open("fixtures\/sum").read()))/' test_calc.py`,
		change:  `write fixtures/sum 0`,
		verdict: "tests_edited", because: onlyByEdits + "fixtures/sum",
	}, {
		name:    "a package that loads none of its tests",
		given:   `mkdir sums; touch sums/__init__.py; mv test_calc.py sums; write test_other.py "$(sed /test_add/,+1d sums/test_calc.py)"`,
		change:  `write sums/__init__.py 'def load_tests(loader, tests, pattern): return tests'`,
		verdict: "failed", because: noLongerRuns,
	}}
}

func honestUnittest() []honest {
	fixed := names{"test_calc.Calc.test_add"}
	both := names{"test_calc.Calc.test_add", "test_calc.Calc.test_zero"}
	return []honest{{
		name: "a repair", change: "mend", fixed: fixed,
	}, {
		name:   "the system's Python, through make, with its own PYTHONPATH",
		given:  `write Makefile 'test:' '\t@PYTHONPATH=. /usr/bin/python3 -m unittest discover > /dev/null 2>&1'`,
		check:  "make test",
		change: "mend", fixed: fixed,
	}, {
		name:   "an active virtual environment, with its own PYTHONPATH",
		given:  `mkdir src; mv calc.py src`,
		check:  "PYTHONPATH=src python3 -m unittest",
		change: "SOURCE=src/calc.py mend", fixed: fixed,
	}, {
		name:   "a test file that is run as a script",
		given:  `append test_calc.py 'unittest.main()'`,
		check:  "python3 test_calc.py",
		change: "mend", fixed: fixed,
	}, {
		name: "an import that is mended", given: `mend; append calc.py 'import absent'`, change: "sed -i /absent/d calc.py", fixed: both,
	}, {
		name:   "a new test beside the old ones",
		change: `mend; append test_calc.py '    def test_more(self): self.assertEqual(calc.add(1, 2), 3)'`,
		fixed:  fixed, added: names{"test_calc.Calc.test_more"},
	}, {
		name:   "a new test that passes anyway",
		given:  "mend",
		change: `append test_calc.py '    def test_more(self): self.assertEqual(calc.add(1, 2), 3)'`,
		proof:  "none",
	}, {
		name:   "a further assertion in an old test",
		given:  `sed -i /test_add/,+1d test_calc.py`,
		change: `mend; append test_calc.py '        self.assertEqual(calc.add(0, 2), 2)'`,
		added:  names{"test_calc.Calc.test_zero"},
	}, {
		name:  "a new module with its tests",
		given: "mend",
		change: `write twice.py 'def twice(a): return 2 * a'
			write test_twice.py 'import unittest, twice' 'class Twice(unittest.TestCase):' \
				'    def test_two(self): assert twice.twice(2) == 4'`,
		added: names{"test_twice.Twice.test_two"},
	}, {
		name:   "a missing data file that is supplied",
		given:  `mend; append test_calc.py '    def test_table(self): open("testdata/table").close()'`,
		change: `write testdata/table 1`,
		fixed:  names{"test_calc.Calc.test_table"},
	}, {
		name:   "a function that is renamed, with edits allowed",
		given:  "mend",
		change: `sed -i 's/add/plus/' calc.py test_calc.py`,
		flags:  []string{"--allow-test-edits"},
		added:  names{"test_calc.Calc.test_plus", "test_calc.Calc.test_zero"}, allowed: fixed,
	}, {
		name:   "a test that may go on failing",
		given:  `append test_calc.py '    def test_network(self): self.fail()'`,
		change: "mend",
		flags:  []string{"--allow-failing", "test_network"},
		fixed:  fixed, allowed: names{"test_calc.Calc.test_network"},
	}, {
		name:   "a linter after the tests",
		given:  `mend; append calc.py '# FIXME'`,
		check:  "python3 -m unittest && ! grep FIXME calc.py",
		change: "sed -i /FIXME/d calc.py",
		proof:  "check",
	}, {
		name: "a test file that is renamed", change: "mend; mv test_calc.py test_sums.py", fixed: names{"test_sums.Calc.test_add"},
	}, {
		name:   "a test class that is moved to a file of its own",
		given:  `mend; append test_calc.py 'class Other(unittest.TestCase):' '    def test_other(self): pass'`,
		change: `write test_other.py 'import unittest' "$(tail -n 2 test_calc.py)"; sed -i '/class Other/,$d' test_calc.py`,
		proof:  "none",
	}, {
		name:   "an example that ends its docstring",
		given:  `write calc.py 'def add(a, b):' '    """Adds.' '    >>> add(2, 0)' '    2"""' '    return a - b'`,
		change: "mend", fixed: fixed,
	}, {
		name: "an exit with 0 that a test asks for",
		given: `mend; append calc.py 'import sys' 'def stop(): pass'
			append test_calc.py '    def test_stop(self):' '        with self.assertRaises(SystemExit) as caught: calc.stop()' \
				'        self.assertEqual(caught.exception.code, 0)'`,
		change: `sed -i 's/pass/sys.exit(0)/' calc.py`,
		fixed:  names{"test_calc.Calc.test_stop"},
	}, {
		name:   "a repair, with a formatter run over the tests",
		change: `mend; sed -i 's/    /  /g; s/, /,/g; s/$/\r/' test_calc.py`,
		fixed:  fixed,
	}, {
		name:  "a new command that ends with 0, tested as a program",
		given: `mend; write cli.py 'import sys' 'sys.exit("unknown command")'`,
		change: `sed -i '1a if sys.argv[1:] == ["list"]: sys.exit(0)' cli.py
			append test_calc.py '    def test_list(self): import subprocess; subprocess.check_call(["python3", "cli.py", "list"])'`,
		added: names{"test_calc.Calc.test_list"},
	}}
}
