//go:build projects

package proof_test

import (
	"os"
	"syscall"
	"testing"
)

// Root and an ordinary user reach the hooks and their pipes through different kinds of mount.
func TestAnOrdinaryUserGetsNamesToo(t *testing.T) {
	t.Parallel()
	c := honest{change: "mend", fixed: names{"test_calc.Calc.test_add"}}
	r := project{folder: "unittest", check: "/usr/bin/python3 -m unittest", source: "calc.py"}.open(t)
	r.commit(t, c.given, c.change)
	cmd := r.verifyCommand(c.check, c.flags)
	if os.Geteuid() == 0 {
		const nobody = 65534
		r.sh(t, "cp "+cmd.Path+" ~/bin; chmod a+x ~/..; chown -R 65534:65534 ~")
		cmd.Path = r.Bin + "/nightherd"
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	c.compare(t, finish(t, cmd))
}
