package httprequest

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// hostRemedy ends the error for a host that untrusted data must not choose.
const hostRemedy = "Write the host in the workflow, before any untrusted expression; or, if the workflow has checked it, set " +
	node.TrustInput + ": true among this node's parameters"

// readAddress sets the job's address, and notes whether untrusted data chose its host.
func (j *job) readAddress() error {
	parts := j.args.Parts("url")
	j.address = value.Text(parts.Value())
	address, err := outbound.ParseURL(nil, j.address)
	if err != nil {
		return fmt.Errorf("parameters.url: %w", err)
	}
	j.first.url = address

	firstUntrusted := slices.IndexFunc(parts, func(p expr.Part) bool { return p.Untrusted })
	if firstUntrusted >= 0 {
		j.untrustedURL = true
		j.untrustedHost = !leadsTo(value.Text(parts[:firstUntrusted].Value()), address)
	}
	return nil
}

// leadsTo reports whether the start of an address already has the origin of another. If so, what
// follows that start has chosen only the path and the query.
func leadsTo(start string, address *url.URL) bool {
	parsed, err := outbound.ParseURL(nil, start)
	return err == nil && outbound.SameOrigin(parsed, address)
}

// checkCredentialHost refuses to send a credential to a host that only untrusted data has named.
// An address from an API's own answer still works, since that API is named elsewhere: by the
// credential, or by a node that uses the same one.
func (j *job) checkCredentialHost() error {
	typ := credentialType(j.args)
	if typ == "" || !j.untrustedHost {
		return nil
	}
	fields, err := j.call.Scope.Credential(typ)
	if err != nil {
		return err
	}
	known := credentialOrigins(typ, node.Args{Object: fields})
	for _, other := range j.call.Workflow.Nodes {
		written := node.Args{Object: other.Parameters}
		if credentialType(written) == typ && other.Credentials[typ] == j.call.Node.Credentials[typ] {
			start, _, _ := strings.Cut(strings.TrimPrefix(written.String("url"), "="), "{{")
			known = append(known, start)
		}
	}
	if slices.ContainsFunc(known, func(start string) bool { return leadsTo(start, j.first.url) }) {
		return nil
	}
	const message = "parameters.url: untrusted data chose the host %s, which would get the credential. %s"
	return guard.Refusef(message, j.first.url.Host, hostRemedy)
}

// credentialOrigins returns the servers that a vendor's credential is for.
func credentialOrigins(typ string, fields node.Args) []string {
	for _, name := range []string{"url", "server"} {
		if own := fields.String(name); own != "" {
			return []string{own}
		}
	}
	return map[string][]string{
		credential.Anthropic: {"https://api.anthropic.com"},
		credential.GitHub:    {"https://api.github.com", "https://uploads.github.com", "https://raw.githubusercontent.com"},
		credential.OpenAI:    {"https://api.openai.com"},
		credential.Slack:     {"https://slack.com", "https://files.slack.com", "https://hooks.slack.com"},
	}[typ]
}
