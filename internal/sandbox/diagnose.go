package sandbox

import (
	"fmt"
	"os"
	"strings"
)

// UnavailableError means that this host cannot build a sandbox. Trying again
// will not help.
type UnavailableError struct {
	Reason, Remedy string
}

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("the sandbox cannot start: %s. To fix it, %s", e.Reason, e.Remedy)
}

const (
	remedyAppArmor = "let bubblewrap use user namespaces, which AppArmor restricts on Ubuntu 24.04: " +
		"install nightherd's .deb, or in its checkout or archive run `sudo cp packaging/nightherd-bwrap /etc/apparmor.d/` " +
		"and `sudo apparmor_parser -r /etc/apparmor.d/nightherd-bwrap` " +
		"(see docs/install.md). As root in a container, add the SETFCAP capability instead"

	remedyNamespaces = "allow user namespaces: `sudo sysctl user.max_user_namespaces=16384 kernel.unprivileged_userns_clone=1`, " +
		"or for a container `--security-opt seccomp=packaging/container/seccomp.json` (see docs/containers.md)"

	remedyProc = "stop the container from masking parts of /proc: `--security-opt systempaths=unconfined`, or with Podman `unmask=ALL`"
)

// diagnose explains why there was no report, from what bubblewrap or the
// supervisor printed.
func diagnose(stderr string, state *os.ProcessState) error {
	reason := strings.TrimSuffix(strings.TrimSpace(stderr), ".")
	for _, known := range []struct{ sign, remedy string }{
		{"uid map", remedyAppArmor},
		{"RTM_NEWADDR", remedyAppArmor},
		{"No permissions to creat", remedyNamespaces},
		{"Creating new namespace failed", remedyNamespaces},
		{"Failed to make / slave", "let the container mount: `--security-opt apparmor=unconfined`"},
		{"Can't mount proc", remedyProc},
		{"Unknown option", "upgrade bubblewrap to 0.6.1 or later"},
	} {
		if strings.Contains(reason, known.sign) {
			return &UnavailableError{Reason: reason, Remedy: known.remedy}
		}
	}
	if reason == "" {
		return fmt.Errorf("the step's supervisor ended without a result (%v)", state)
	}
	first, _, _ := strings.Cut(reason, "\n")
	return fmt.Errorf("the step's sandbox failed: %s", first)
}
