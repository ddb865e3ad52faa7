package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// This file has what a step's programs need in order to reach the hosts that it is allowed.

// certificateVariables name the certificate authorities to trust, as they must behind a company's proxy or mirror.
const certificateVariables = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT " +
	"CARGO_HTTP_CAINFO GIT_SSL_CAINFO"

func (t *tools) addClientSettings(runner *sandbox.Runner, s *Source) {
	// Java ignores the proxy's variables. Without these, a refused host would look like a fault of DNS.
	t.Env["MAVEN_OPTS"] = strings.TrimSpace(t.Env["MAVEN_OPTS"] + " " + sandbox.JavaProxyOptions() + " " + mavenProxyOption)
	t.Env["GRADLE_OPTS"] = strings.TrimSpace(t.Env["GRADLE_OPTS"] + " " + sandbox.JavaProxyOptions())
	if len(t.Hosts) == 0 {
		return
	}
	for variable := range strings.FieldsSeq(certificateVariables) {
		t.addCertificates(runner, s, variable)
	}
	// The project's own servers are on localhost too, so that must not go to the proxy.
	var rules egress.Rules
	for _, host := range t.Hosts {
		rule, _ := egress.ParseRule(host) // One that is wrong names no port.
		rules = append(rules, rule)
	}
	if direct := sandbox.DirectHosts(rules); direct != "" {
		t.Env["NO_PROXY"] = direct
		t.Env["no_proxy"] = direct
	}
}

// mavenProxyOption has Maven 3.9 and later go by Java's options, as earlier versions do anyway.
const mavenProxyOption = "-Daether.connector.http.useSystemProperties=true"

// addCertificates passes a variable on, and shows the file that it names. It leaves out a file that
// also holds a private key, and a folder of the user's, which may hold any.
func (t *tools) addCertificates(runner *sandbox.Runner, s *Source, variable string) {
	path := os.Getenv(variable)
	if !filepath.IsAbs(path) || taint.Within(s.Place, path) {
		return
	}
	if taint.Within("/etc", path) || taint.Within("/usr", path) {
		t.Env[variable] = path
		return
	}
	source, err := runner.Admit(path, false)
	if content := readText(source); err != nil || content == "" || strings.Contains(content, "PRIVATE KEY") {
		return
	}
	t.Env[variable] = path
	if !slices.ContainsFunc(t.Folders, func(f toolFolder) bool { return taint.Within(f.Destination, path) }) {
		t.Folders = append(t.Folders, toolFolder{Source: source, Destination: path, Kind: installation})
	}
}
