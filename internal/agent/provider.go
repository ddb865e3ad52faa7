package agent

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// provider is what the user's own settings and environment say about a CLI's model: who
// serves it, how to sign in there, and which model to ask for. None of it ever comes from a
// repository.
type provider struct {
	// url is empty for the CLI's own vendor. urlSource says where it was set.
	url, urlSource string
	// takesVendorKey is set if the CLI would send the vendor's key variable to url.
	takesVendorKey bool
	// cloud is set if the CLI speaks a cloud's dialect of the API.
	cloud *claudeCloud
	// unsupported, if set, describes a provider that cannot be put behind the gateway.
	unsupported string
	// findLogin, if set, returns the login that the CLI would send to this provider, or nil.
	findLogin func() (*login, error)

	// header and query are added to each request outside the sandbox, since they may hold secrets.
	header http.Header
	query  url.Values
	// settingsEnv holds the variables that the CLI's settings lay over its environment.
	settingsEnv map[string]string

	// model is empty for the CLI's default. modelSource says where it was set.
	model, modelSource string
	effort             string
	// modelOptions holds further choices about the model: variables for Claude Code, and
	// settings in TOML for Codex.
	modelOptions map[string]string
}

// provider reads the user's settings for the CLI.
func (a *Adapter) provider(req *Request) (*provider, error) {
	if a.findProvider != nil {
		return a.findProvider(req)
	}
	p := &provider{}
	if a.findLogin != nil {
		p.findLogin = func() (*login, error) { return a.findLogin(req.Model) }
	}
	return p, nil
}

func (p *provider) login() (*login, error) {
	if p.findLogin == nil {
		return nil, nil
	}
	return p.findLogin()
}

// getenv returns a variable as the CLI would see it.
func (p *provider) getenv(name string) string {
	v, set := p.settingsEnv[name]
	if !set {
		v = os.Getenv(name)
	}
	return strings.TrimSpace(v)
}

// environment returns all the variables that the CLI would see, but for metered keys.
func (p *provider) environment() map[string]string {
	env := hostEnvironment()
	maps.Copy(env, p.settingsEnv)
	return env
}

// modelChoiceFor returns the settings that still apply when a key of the step's own goes to
// address. The model does not if it was chosen for another provider, which may have its own names.
func (p *provider) modelChoiceFor(address string) *provider {
	choice := &provider{settingsEnv: p.settingsEnv}
	elsewhere := p.url != "" && strings.TrimRight(p.url, "/") != strings.TrimRight(address, "/")
	if elsewhere || p.cloud != nil || p.unsupported != "" {
		return choice
	}
	choice.model = p.model
	choice.modelSource = p.modelSource
	choice.effort = p.effort
	choice.modelOptions = p.modelOptions
	return choice
}

// redactHeaders registers the secrets among the custom headers. The others, such as a team's
// name, are ordinary words that must not vanish from output.
func (p *provider) redactHeaders(redactor *secret.Redactor) {
	for _, fields := range []map[string][]string{p.header, p.query} {
		for name, values := range fields {
			if mentions(name, "auth", "key", "token", "secret", "password", "cookie") {
				redactor.Add(strings.TrimPrefix(values[0], "Bearer "))
			}
		}
	}
}

// authorityVariables name the files of certificate authorities that the CLIs trust besides
// the system's, as a company's proxy needs.
func authorityVariables() []string { return []string{"NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"} }

// transport returns how the gateway reaches the provider: as the CLI itself would.
func (p *provider) transport() (http.RoundTripper, error) {
	base, err := p.connections()
	if err != nil {
		return nil, err
	}
	if len(p.header) == 0 && len(p.query) == 0 {
		return base, nil
	}
	return &providerTransport{base: base, header: p.header, query: p.query}, nil
}

// connections returns the transport that all steps share, unless the CLI has a proxy or
// authorities of its own.
func (p *provider) connections() (http.RoundTripper, error) {
	roots, err := p.extraAuthorities()
	if err != nil {
		return nil, err
	}
	ownProxy := slices.ContainsFunc(slices.Collect(maps.Keys(p.settingsEnv)), func(name string) bool {
		return strings.HasSuffix(strings.ToUpper(name), "_PROXY")
	})
	if roots == nil && !ownProxy {
		return http.DefaultTransport, nil
	}

	anyCase := func(name string) string {
		lower := strings.ToLower(name)
		return cmp.Or(p.settingsEnv[name], p.settingsEnv[lower], p.getenv(name), p.getenv(lower))
	}
	proxies := httpproxy.Config{HTTPProxy: anyCase("HTTP_PROXY"), HTTPSProxy: anyCase("HTTPS_PROXY"), NoProxy: anyCase("NO_PROXY")}
	proxyFor := proxies.ProxyFunc()
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

// extraAuthorities returns the system's authorities with the user's, or nil if the user has none.
func (p *provider) extraAuthorities() (*x509.CertPool, error) {
	var certificates []byte
	for _, name := range authorityVariables() {
		content, _ := os.ReadFile(p.getenv(name)) // Node.js, too, goes on without a file that it cannot read
		certificates = append(append(certificates, content...), '\n')
	}
	if !strings.Contains(string(certificates), "CERTIFICATE") {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's certificate authorities: %w", err)
	}
	roots.AppendCertsFromPEM(certificates)
	return roots, nil
}

// providerTransport adds a provider's custom headers and query parameters to each request.
type providerTransport struct {
	base   http.RoundTripper
	header http.Header
	query  url.Values
}

func (t *providerTransport) RoundTrip(original *http.Request) (*http.Response, error) {
	r := original.Clone(original.Context())
	maps.Copy(r.Header, t.header)
	// The CLI's requests depend on the features that it lists here, so the user's are added to those.
	const features = "Anthropic-Beta"
	if own := original.Header.Get(features); own != "" && t.header.Get(features) != "" {
		r.Header.Set(features, own+","+t.header.Get(features))
	}
	if len(t.query) > 0 {
		query := r.URL.Query()
		maps.Copy(query, t.query)
		r.URL.RawQuery = query.Encode()
	}
	return t.base.RoundTrip(r)
}

// Setup is what a sandboxed step with no credential and no model of its own would use, in
// words for people.
type Setup struct {
	// Login is empty if there is none.
	Provider, Login, Model string
}

// Setup reads the CLI's settings and login on this host. It runs nothing and shows no secret.
func (a *Adapter) Setup() (Setup, error) {
	x, err := a.hostAccess(&Request{})
	if err != nil {
		return Setup{}, err
	}
	p := x.provider
	setup := Setup{Provider: "its vendor", Model: a.Title + "'s default"}
	if address, err := url.Parse(cmp.Or(p.url, x.url)); err == nil && address.Host != "" {
		setup.Provider = address.Scheme + "://" + address.Host + address.Path
	}
	if p.url != "" {
		setup.Provider += ", from " + p.urlSource
	}

	switch {
	case p.model != "":
		setup.Model = p.model + ", from " + p.modelSource
	case len(a.apis) > 1 && x.api.model != "":
		setup.Model = x.api.model
	}
	if x.login == nil {
		return setup, nil
	}
	setup.Login = x.login.source
	if x.subscription {
		setup.Login += " (a subscription)"
	}
	if plan := x.login.planEnv[claudePlanVariable]; plan != "" && p.model == "" {
		setup.Model += " for the " + plan + " plan"
	}
	return setup, nil
}
