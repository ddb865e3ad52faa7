package sandbox

import "path/filepath"

const (
	passwd = "sandbox:x:" + stepID + ":" + stepID + "::" + Home + ":/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n"
	group  = "sandbox:x:" + stepID + ":\nnogroup:x:65534:\n"
)

// addEtc gives the step the host's /etc with accounts of its own. At the
// paranoid level, and for a step that is root and could read /etc/shadow, it is
// made up instead, with only what programs need in order to start.
func (b *builder) addEtc(spec Spec) {
	resolver, err := filepath.EvalSymlinks("/etc/resolv.conf")
	needsResolver := err == nil && spec.Network == Host

	if spec.Level != Paranoid && b.enforced.User != UserRoot {
		b.add("--ro-bind", "/etc", "/etc")
		b.add("--perms", "0644", "--ro-bind-data", b.data(passwd), "/etc/passwd")
		b.add("--perms", "0644", "--ro-bind-data", b.data(group), "/etc/group")
		if needsResolver && !within("/etc", resolver) { // systemd keeps it in /run
			b.add("--ro-bind", resolver, resolver)
		}
		return
	}

	for name, content := range map[string]string{
		"passwd":        passwd,
		"group":         group,
		"hosts":         "127.0.0.1 localhost sandbox\n::1 localhost\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	} {
		b.add("--perms", "0644", "--file", b.data(content), "/etc/"+name)
	}
	if needsResolver {
		b.add("--ro-bind", resolver, "/etc/resolv.conf")
	}
	for _, name := range []string{
		"alternatives", "ld.so.cache", "localtime",
		"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust", "pki/tls/certs", "crypto-policies",
	} {
		b.add("--ro-bind-try", "/etc/"+name, "/etc/"+name)
	}
}
