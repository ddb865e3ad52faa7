package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

// The values of [Result.Auth], which say what paid for a turn.
const (
	authCredential = "credential" // the node's stored credential
	authEnv        = "env"        // an API key in nightherd's environment
	authToken      = "token"      // a long-lived token in nightherd's environment
	authLogin      = "login"      // the CLI's login on this host
	authProvider   = "provider"   // the key of the provider that the CLI's settings name
	authDirect     = "direct"     // the CLI's login, without the gateway
	authNone       = "none"
)

// reportingTime is how long before a turn's timeout the gateway stops waiting for an outage
// to end. The CLI can then report the API's error, which says more than a timeout does.
const reportingTime = 10 * time.Second

// AccessError says why a turn was refused before its start: the CLI's provider or login on this
// host cannot be used for it. Another agent may still be able to take the turn.
type AccessError struct{ Err error }

func (e AccessError) Error() string { return e.Err.Error() }
func (e AccessError) Unwrap() error { return e.Err }

// access is how one turn reaches its model.
type access struct {
	mode         string // one of the auth constants
	subscription bool
	// url is where the gateway leads. It is empty, and api is zero, if the CLI cannot use one.
	url string
	api api
	// provider holds those of the user's settings that apply to this turn. It is never nil.
	provider *provider
	// key is the request's own, if it has one.
	key string
	// login is nil if the turn has a key, or nothing at all.
	login *login
	// authorize returns the headers with the secret. It is nil if there is no secret.
	authorize func(context.Context) (http.Header, error)
	// renew replaces a secret that the API has refused. It is nil if that is not possible.
	renew func(ctx context.Context, refused http.Header) error
}

// chooseAccess takes the key that the request gives or asks for, and otherwise what the CLI
// would use in the user's own shell.
func (r *Runner) chooseAccess(ctx context.Context, a *Adapter, req *Request) (*access, error) {
	switch {
	case req.Key != nil && req.KeyFromEnv:
		return nil, errors.New(`the node has both a credential and auth: "env"; choose one`)
	case req.Key != nil:
		return credentialAccess(a, req), nil
	case req.KeyFromEnv:
		return r.environmentAccess(a, req)
	}

	x, err := a.hostAccess(req)
	if err != nil {
		return nil, err
	}
	if err := r.checkOwner(ctx, a, req, x); err != nil {
		return nil, err
	}
	if req.Direct {
		if err := x.makeDirect(a); err != nil {
			return nil, err
		}
	}
	x.provider.redactHeaders(r.redactor)
	if x.login != nil {
		tokens := &tokenSource{runner: r, adapter: a, login: x.login, provider: x.provider}
		x.authorize = tokens.authorize
		x.renew = tokens.replace
	}
	return x, nil
}

// credentialAccess sends a stored key to the credential's own address.
func credentialAccess(a *Adapter, req *Request) *access {
	api := a.apis[slices.Index(a.Credentials(""), req.Key.Type)]
	x := keyAccess(authCredential, api, req.Key.Secret, req.Key.URL)
	// A credential works without the user's settings, so it does not matter if they are broken.
	if p, err := a.provider(req); err == nil {
		x.provider = p.modelChoiceFor(x.url)
	}
	return x
}

// environmentAccess sends the key in nightherd's environment to the address that goes with it.
func (r *Runner) environmentAccess(a *Adapter, req *Request) (*access, error) {
	name, api := a.keyVariable(req.Model)
	key := strings.TrimSpace(os.Getenv(name))
	if key == "" {
		return nil, fmt.Errorf(`auth is "env", but %s is not set`, strings.Join(a.keyVariables(), " or "))
	}
	r.redactor.Add(key)
	p, err := a.provider(req)
	if err != nil {
		return nil, err
	}
	if p.takesVendorKey && p.url != "" {
		x := keyAccess(authEnv, api, key, p.url)
		x.provider = p
		p.redactHeaders(r.redactor)
		return x, nil
	}
	x := keyAccess(authEnv, api, key, os.Getenv(api.urlVariable))
	x.provider = p.modelChoiceFor(x.url)
	return x, nil
}

func keyAccess(mode string, api api, key, address string) *access {
	return &access{
		key:       key,
		mode:      mode,
		url:       cmp.Or(address, api.url),
		api:       api,
		provider:  &provider{},
		authorize: func(context.Context) (http.Header, error) { return api.keyHeader(key), nil },
	}
}

// hostAccess finds the provider and the login that the CLI has on this host. It runs nothing.
func (a *Adapter) hostAccess(req *Request) (*access, error) {
	p, err := a.provider(req)
	if err != nil {
		return nil, err
	}
	if p.unsupported != "" && req.Level != sandbox.None {
		return nil, fmt.Errorf("%s is set up for %s, which cannot pass nightherd's gateway; "+
			`name a credential on the node, or set sandbox: "none" to let it sign in by itself`, a.Title, p.unsupported)
	}
	l, err := p.login()
	if err != nil {
		return nil, err
	}

	x := &access{mode: authNone, provider: p, login: l}
	if l == nil {
		if a.connectInShell != nil && !a.startsWithoutLogin { // it runs against a closed gateway, and says itself that it has no login
			x.api = a.apis[0]
			x.url = x.api.url
		}
		return x, nil
	}
	x.mode = l.mode
	x.subscription = l.subscription
	if l.hosts != nil {
		return x, nil
	}
	x.api = *cmp.Or(l.api, &a.apis[0])
	x.url = cmp.Or(p.url, l.url, x.api.url)
	if p.cloud != nil {
		x.api = p.cloud.api
	}
	return x, nil
}

type foreignKey struct{}

// ForOthers marks the turns that run under ctx as another person's, so that the host's
// subscriptions do not pay for them. The description completes "is not used for".
func ForOthers(ctx context.Context, description string) context.Context {
	return context.WithValue(ctx, foreignKey{}, description)
}

// checkOwner keeps what is personal from another person's workflow. The vendors sell a
// subscription to one person, and an API key to whoever its owner chooses.
func (r *Runner) checkOwner(ctx context.Context, a *Adapter, req *Request, x *access) error {
	foreign, _ := ctx.Value(foreignKey{}).(string)
	if r.sandbox.Restricted() {
		foreign = "a workflow in restricted mode"
	}
	// Without a sandbox, the CLI may find a login that nightherd cannot see, as in a keyring.
	mayFindOne := x.login == nil && x.provider.unsupported == "" && req.Level == sandbox.None && a.SignIn != ""
	if foreign == "" || !x.subscription && !mayFindOne {
		return nil
	}
	remedy := "use an agent that takes an API key"
	if a.apis != nil {
		remedy = "name a credential of type " + strings.Join(a.Credentials(""), " or ") + " on the node"
	}
	return fmt.Errorf("this host's %s subscription is personal, and is not used for %s; %s", a.Title, foreign, remedy)
}

// gateway returns the step's way to its model. It is nil if the CLI goes there itself: with
// the host's login and no sandbox, with auth: direct, or because its login allows no other way.
func (r *Runner) gateway(in *invocation, meter *traffic) (*egress.Gateway, error) {
	x := in.access
	usesHostLogin := in.Key == nil && !in.KeyFromEnv
	if x.url == "" || x.mode == authDirect || in.Level == sandbox.None && usesHostLogin {
		return nil, nil
	}
	upstream, err := url.Parse(x.url)
	if err != nil || upstream.Host == "" || upstream.Scheme != "http" && upstream.Scheme != "https" {
		source := cmp.Or(x.provider.urlSource, x.api.urlVariable)
		if x.mode == authCredential {
			source = "the credential's url"
		}
		return nil, fmt.Errorf("%s is not a URL that starts with http:// or https://", source)
	}
	transport, err := x.provider.transport()
	if err != nil {
		return nil, err
	}
	if x.login != nil && x.login.route != nil && x.url == x.login.url {
		transport = x.login.route(transport)
	}

	// A key that came with one request must not stay in the redactor that the whole process shares.
	redactor := r.redactor.Child()
	redactor.Add(x.key)
	in.placeholder = "nightherd-placeholder-" + rand.Text()
	g := &egress.Gateway{
		Upstream:    upstream,
		Transport:   transport,
		Placeholder: in.placeholder,
		Authorize:   x.authorize,
		Renew:       x.renew,
		Redactor:    redactor,
		Meter:       meter,
		Attended:    in.ByHand,
		OnOutage:    func(cause string) { in.warn("%s; trying again", cause) },
	}
	_, g.ReachedBefore = r.reached.Load(x.url)
	if in.Timeout > 0 {
		g.Deadline = time.Now().Add(in.Timeout - min(reportingTime, in.Timeout/4))
	}
	if g.Authorize != nil {
		g.Paths = x.api.paths
		g.FreePaths = x.api.freePaths
	}
	return g, nil
}

// unsandboxedEnvironment returns the variables of a turn that runs on the host.
func (x *access) unsandboxedEnvironment() map[string]string {
	env := hostEnvironment()
	// Without its provider's key, the CLI would send that provider the user's login instead.
	if x.login != nil && os.Getenv(x.login.variable) != "" {
		env[x.login.variable] = os.Getenv(x.login.variable)
	}
	return env
}

// WaysIn says how the CLI can be given access to a model.
func (a *Adapter) WaysIn() string {
	var ways []string
	if a.SignIn != "" {
		ways = append(ways, "sign in with `"+a.SignIn+"`")
	}
	if a.apis != nil {
		ways = append(ways,
			"name a credential of type "+strings.Join(a.Credentials(""), " or ")+" on the node",
			`or set auth: "env" to use `+strings.Join(a.keyVariables(), " or "))
	}
	return strings.Join(ways, ", ")
}
