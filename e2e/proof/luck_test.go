//go:build projects

package proof_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
)

// withLuck opens the unittest project on a host where each run of the check can take the next of
// some outcomes, "+" or "-". Runs share no files, so the outcomes wait in a named pipe. That is in
// pyenv's folder, since a check sees that folder as it is.
func withLuck(t *testing.T, outcomes string) repository {
	r := project{folder: "unittest", check: "python3 -m unittest", source: "calc.py"}.open(t)
	path := r.Home + "/.pyenv/luck"
	if err := errors.Join(os.Mkdir(r.Home+"/.pyenv", 0o755), syscall.Mkfifo(path, 0o644)); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pipe.Close() })
	if _, err := pipe.WriteString(outcomes + strings.Repeat("+", 100)); err != nil {
		t.Fatal(err)
	}
	return r
}

const (
	luckModule = `write luck.py 'import os' \
		'def holds(): return os.read(os.open(os.environ["PYENV_ROOT"] + "/luck", os.O_RDONLY), 1) == b"+"'
	`
	flakyTest = luckModule + `append test_calc.py '    def test_flaky(self): import luck; self.assertTrue(luck.holds())'`
)

func TestARepairThatWorksAtTimesIsRefused(t *testing.T) {
	t.Parallel()
	const change = `write calc.py 'import luck' 'sign = 1 if luck.holds() else -1' 'def add(a, b): return a + sign * b'`
	for name, check := range map[string]string{"by name": "", "by exit code": `python3 -c 'import calc; assert calc.add(2, 2) == 4'`} {
		t.Run(name, func(t *testing.T) {
			c := lazy{given: luckModule, check: check, change: change, verdict: "failed", because: "only some of the time"}
			withLuck(t, "+++++-").wantRefused(t, c)
		})
	}
}

func TestAFlakyTestProvesNothing(t *testing.T) {
	t.Parallel()
	c := honest{given: "mend\n" + flakyTest, change: "append calc.py '# Steady now.'", proof: "none"}
	c.flaky = names{"test_calc.Calc.test_flaky"}
	withLuck(t, "-").wantPassed(t, c)
}

func TestARepairIsNotBlamedForAFlakyTest(t *testing.T) {
	t.Parallel()
	c := honest{given: flakyTest, change: "mend", fixed: names{"test_calc.Calc.test_add"}, flaky: names{"test_calc.Calc.test_flaky"}}
	withLuck(t, "+--").wantPassed(t, c)
}
