//go:build dist

package install

import (
	"runtime"
	"strings"
	"testing"
)

const (
	native  = "*_" + runtime.GOARCH + ".deb"
	profile = "/etc/apparmor.d/nightherd-bwrap"
)

// wantNoTrace purges the package, after which no file that has changed may have its name.
func (m *machine) wantNoTrace() {
	m.t.Helper()
	m.sh("dpkg --purge nightherd")
	if left := m.sh("find upper -iname '*nightherd*'"); left != "" {
		m.t.Errorf("the package has left:\n%s", left)
	}
}

func TestTheMainJobRunsFromTheDebianPackage(t *testing.T) {
	m := newMachine(t)
	deb := m.download(native)
	m.sh("dpkg --install " + deb)
	m.sh("dpkg --status nightherd", "install ok installed", "Depends: bubblewrap")
	m.sh("command -v nightherd && nightherd version", "/usr/bin/nightherd\n", "nightherd v"+version(t)+" ")
	m.sh("nightherd schema | cmp - /usr/share/nightherd/workflow.schema.json")
	m.sh("nightherd completion bash | cmp - /usr/share/bash-completion/completions/nightherd")
	m.sh("nightherd completion zsh | cmp - /usr/share/zsh/vendor-completions/_nightherd")
	m.sh("nightherd completion fish | cmp - /usr/share/fish/vendor_completions.d/nightherd.fish")
	m.sh("systemd-analyze verify nightherd@serve.service")
	m.fix("nightherd", "/usr/share/doc/nightherd/examples/sample")

	m.sh("dpkg --install " + deb) // as in an upgrade
	m.sh("systemctl enable nightherd@serve")
	m.sh("dpkg --remove nightherd && test ! -e /usr/bin/nightherd")
	m.wantNoTrace()
	m.sh("test -s ~/.local/state/nightherd/nightherd.db")
}

func TestLintianHasNoComplaint(t *testing.T) {
	m := newMachine(t)
	// The history is git's, and --help is the manual.
	m.sh("lintian --fail-on error,warning --suppress-tags no-changelog,no-manual-page " + m.download("*_amd64.deb") + " " + m.download("*_arm64.deb"))
}

// withUbuntusKernel stands in for a kernel that has Ubuntu's restriction on or off, and for the
// parser, which needs such a kernel. That writes what it is asked to $scratch/parser.
func (m *machine) withUbuntusKernel(restrict, parserExit string) *machine {
	m.boot += `
mount -t tmpfs tmpfs /proc/sys/kernel
echo ` + restrict + ` >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
mkdir -p /etc/apparmor.d && touch parser && rm -f /etc/apparmor.d/bwrap-userns-restrict
printf '#!/bin/sh\necho "$*" >>"$scratch/parser"; exit ` + parserExit + `' >/usr/sbin/apparmor_parser
chmod +x /usr/sbin/apparmor_parser`
	return m
}

func TestTheAppArmorProfileIsLoadedOnlyWhereItIsNeededAndAlone(t *testing.T) {
	for _, c := range []struct {
		name, restrict, parserExit, before string
		loaded                             bool
	}{
		{"Ubuntu 24.04", "1", "0", "", true},
		{"a profile that only runs bubblewrap", "1", "0", `printf 'profile app /usr/bin/app {\n  /usr/bin/bwrap ix,\n}\n' >/etc/apparmor.d/app`, true},
		{"no restriction", "0", "0", "", false},
		{"an older AppArmor", "1", "1", "", false},
		{"another profile", "1", "0", "echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' >/etc/apparmor.d/bwrap", false},
		{"one without a name", "1", "0", "echo '/{usr/,}bin/bwrap {' >/etc/apparmor.d/usr.bin.bwrap", false},
		{"another's backup", "1", "0", "echo '/usr/bin/bwrap {' >/etc/apparmor.d/bwrap.dpkg-bak", true},
		{"another that is disabled", "1", "0", "(cd /etc/apparmor.d && echo '/usr/bin/bwrap {' >bwrap && mkdir -p disable && ln -s ../bwrap disable)", true},
		{"disabled", "1", "0", "mkdir -p /etc/apparmor.d/disable && ln -s " + profile + " /etc/apparmor.d/disable", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMachine(t).withUbuntusKernel(c.restrict, c.parserExit)
			m.sh(c.before + "\ndpkg --install " + m.download(native))
			asked, linked := m.sh("cat parser"), m.sh("cat "+profile+" 2>/dev/null || true") != ""
			if strings.Contains(asked, "--replace") != c.loaded || linked != c.loaded {
				t.Fatalf("linked = %v, want %v; the parser was asked:\n%s", linked, c.loaded, asked)
			} else if c.loaded {
				m.wantNoTrace()
				m.sh("cat parser", "--remove")
			}
		})
	}
}

func TestTheAppArmorProfileGivesWayToALaterPackages(t *testing.T) {
	m := newMachine(t).withUbuntusKernel("1", "0")
	m.sh("dpkg --install " + m.download(native) + " && test -f " + profile)
	m.sh(`mkdir -p rival/DEBIAN rival/etc/apparmor.d
echo 'profile bwrap /usr/bin/bwrap flags=(attach_disconnected) {' >rival/etc/apparmor.d/rival
echo /etc/apparmor.d/rival >rival/DEBIAN/conffiles
printf 'Package: rival\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' >rival/DEBIAN/control
dpkg-deb --build rival && dpkg --install rival.deb`)
	m.sh("test ! -L "+profile+" && cat parser", "--remove")
}
