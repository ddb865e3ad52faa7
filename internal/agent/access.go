package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// renewWithin is how long before its end a token is renewed. The CLIs
	// themselves renew within five minutes, and will not do it sooner.
	renewWithin = 4 * time.Minute

	renewTimeout = time.Minute
)

// meteredKeys are the variables with which the CLIs would bill an API account
// unasked.
var meteredKeys = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"}

// token is what one model request needs.
type token struct {
	secrets []string // everything in the login that must not be shown
	header  http.Header
	expires time.Time // zero if it does not
}

// login is the sign-in that a CLI has on this host.
type login struct {
	source string // for people
	mode   string // "token" or "login"
	// subscription is set unless the login holds an API key.
	subscription bool
	url          string // of the API, if it has its own
	vendor       string // of the API, if the CLI has several

	read func() (token, error)
	// renew holds the arguments with which the CLI refreshes its login without
	// calling a model.
	renew []string

	// For a login that cannot be put behind the gateway: the files to copy into the
	// sandbox, below HOME, the variables to set, and the hosts that it may reach.
	files map[string][]byte
	env   map[string]string
	hosts []string
}

// access is how one turn reaches its model.
type access struct {
	mode         string
	subscription bool
	// url is where the gateway leads. It is empty, and api is zero, if none can be used.
	url       string
	api       api
	login     *login
	authorize func(context.Context) (http.Header, error) // nil if there is nothing to add
}

// chooseAccess takes the key that the request gives or asks for, and otherwise the
// host's login.
func (r *Runner) chooseAccess(a *Adapter, req *Request) (*access, error) {
	key, mode := req.Key, "credential"
	if req.KeyFromEnv {
		if key != nil {
			return nil, errors.New(`the node has both a credential and auth: "env"; choose one`)
		}
		name, api := a.keyVariable(req.Model)
		if os.Getenv(name) == "" {
			return nil, fmt.Errorf(`auth is "env", but %s is not set`, strings.Join(a.keyVariables(), " or "))
		}
		key, mode = &Key{Secret: strings.TrimSpace(os.Getenv(name)), Type: api.credential, URL: os.Getenv(api.urlVariable)}, "env"
	}
	if key != nil {
		r.redactor.Add(key.Secret)
		api := a.apis[slices.Index(a.Credentials(""), key.Type)]
		return &access{mode: mode, api: api, url: cmp.Or(key.URL, api.url), authorize: func(context.Context) (http.Header, error) {
			return api.keyHeader(key.Secret), nil
		}}, nil
	}

	l, err := a.login(req.Model)
	x := &access{mode: "none", login: l}
	if l != nil {
		x.mode, x.subscription = l.mode, l.subscription
		x.authorize = func(ctx context.Context) (http.Header, error) {
			t, err := r.freshToken(ctx, a, l)
			return t.header, err
		}
	}
	if l != nil && l.hosts == nil || l == nil && a.lend != nil {
		x.api = a.apis[max(0, slices.IndexFunc(a.apis, func(api api) bool { return l != nil && api.vendor == l.vendor }))]
		x.url = cmp.Or(os.Getenv(x.api.urlVariable), x.api.url)
	}
	if l != nil && l.url != "" {
		x.url = l.url
	}
	return x, err
}

func (a *Adapter) login(model string) (*login, error) {
	if a.findLogin == nil {
		return nil, nil
	}
	return a.findLogin(model)
}

// freshToken returns the login's token, after having the vendor's CLI renew it if
// it is about to end.
//
// A refresh token works once. So the CLI renews the host's own file, not a copy,
// and under a lock that every nightherd of this user shares.
func (r *Runner) freshToken(ctx context.Context, a *Adapter, l *login) (token, error) {
	var t token
	var err error
	current := func() bool {
		t, err = l.read()
		for _, s := range t.secrets {
			r.redactor.Add(s)
		}
		return err == nil && (t.expires.IsZero() || time.Until(t.expires) > renewWithin)
	}
	if current() || l.renew == nil {
		return t, err
	}
	unlock, lockErr := filelock.Lock(ctx, filepath.Join(filepath.Dir(l.source), ".nightherd-renew.lock"))
	if lockErr != nil {
		return t, lockErr
	}
	defer unlock()
	if current() || err != nil {
		return t, err
	}
	renewErr := r.renew(ctx, a, l)
	if current() || err != nil || time.Now().Before(t.expires) {
		return t, err
	}
	return t, errors.Join(fmt.Errorf("the login in %s has expired, and %s could not renew it", l.source, a.Binary), renewErr)
}

// renew runs the CLI on the host, in an empty folder so that no repository's
// settings apply. It is not cancelled: the old token may be spent already, and the
// new one not yet saved.
func (r *Runner) renew(ctx context.Context, a *Adapter, l *login) error {
	if path, _ := a.Find(); r.sandbox.Written(path) {
		return fmt.Errorf("it would run outside the sandbox, but steps can write %s; install it elsewhere", path)
	}
	dir, err := os.MkdirTemp("", "nightherd-renew-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, a.Binary, l.renew...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	for name, v := range hostEnvironment() {
		cmd.Env = append(cmd.Env, name+"="+v)
	}
	return cmd.Run()
}

// hostEnvironment returns nightherd's environment without metered keys and
// without its own settings.
func hostEnvironment() map[string]string {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, v, _ := strings.Cut(variable, "=")
		if name != "" && !slices.Contains(meteredKeys, name) && !strings.HasPrefix(name, "NIGHTHERD_") {
			env[name] = v
		}
	}
	return env
}

// readLoginFile returns nil if there is no such file.
func readLoginFile(path string) (*value.Object, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the login: %w", err)
	}
	o, err := value.AsObject(string(text))
	if err != nil { // which could quote the file
		return nil, fmt.Errorf("the login in %s is not a JSON object", path)
	}
	return o, nil
}

// fixedLogin is one whose secret does not expire.
func fixedLogin(source, secret string, header http.Header) *login {
	return &login{source: source, mode: "login", read: func() (token, error) {
		return token{secrets: []string{secret}, header: header}, nil
	}}
}

// variableLogin is a token that goes into the sandbox as it is. It is nil if that is empty.
func variableLogin(name, secret string, hosts ...string) *login {
	if secret = strings.TrimSpace(secret); secret == "" {
		return nil
	}
	l := fixedLogin("$"+name, secret, nil)
	l.mode, l.subscription, l.env, l.hosts = "token", true, map[string]string{name: secret}, hosts
	return l
}

// copiedLogin gives the step a copy of a file below HOME. That logs nobody out only where
// a refresh token can be used again, as Google's can. It is nil if there is no such file.
func copiedLogin(name string, hosts ...string) (*login, error) {
	path := homePath("", name)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the login: %w", err)
	}
	// The formats are not documented, so every long word counts as a secret.
	var t token
	for word := range strings.FieldsFuncSeq(string(content), func(r rune) bool { return r == '"' || r <= ' ' }) {
		if len(word) >= 40 && !strings.HasPrefix(word, "https://") {
			t.secrets = append(t.secrets, word)
		}
	}
	return &login{
		source: path, mode: "login", subscription: true, read: func() (token, error) { return t, nil },
		files: map[string][]byte{name: content}, hosts: hosts,
	}, nil
}

// Login says where the CLI's login on this host is, or "" if it has none that a
// sandboxed step can use.
func (a *Adapter) Login() (string, error) {
	l, err := a.login("")
	if l == nil {
		return "", err
	}
	return l.source, nil
}

// WaysIn says how the CLI can be given access to a model.
func (a *Adapter) WaysIn() string {
	var ways []string
	if a.SignIn != "" {
		ways = append(ways, "sign in with `"+a.SignIn+"`")
	}
	if a.apis != nil {
		ways = append(ways, "name a credential of type "+strings.Join(a.Credentials(""), " or ")+" on the node",
			`or set auth: "env" to use `+strings.Join(a.keyVariables(), " or "))
	}
	return strings.Join(ways, ", ")
}
