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

// api describes a vendor's model API.
type api struct {
	url, urlVariable string
	paths            []string // those that call a model, below url
	keyVariables     []string
	loginVariables   []string // the others with which the CLI can be given its access
	keyHeader        func(key string) http.Header
}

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

	read func() (token, error)
	// renew holds the arguments with which the CLI refreshes its login without
	// calling a model.
	renew []string

	// For a CLI that cannot be put behind the gateway: the files to copy into the
	// sandbox, below HOME, and the hosts that it may reach.
	files map[string][]byte
	hosts []string
}

// access is how one turn reaches its model.
type access struct {
	mode         string
	subscription bool
	url          string
	login        *login
	authorize    func(context.Context) (http.Header, error) // nil if there is nothing to add
}

func bearer(secret string) http.Header { return http.Header{"Authorization": {"Bearer " + secret}} }

// chooseAccess takes the key that the request gives or asks for, and otherwise the
// host's login. With no login either the CLI still runs, and says so itself.
func (r *Runner) chooseAccess(a *Adapter, req *Request) (*access, error) {
	hostURL := cmp.Or(os.Getenv(a.api.urlVariable), a.api.url)
	key, mode := req.Key, "credential"
	if req.KeyFromEnv {
		if key != nil {
			return nil, errors.New(`the node has both a credential and auth: "env"; choose one`)
		}
		if os.Getenv(a.KeyVariable()) == "" {
			return nil, fmt.Errorf(`auth is "env", but %s is not set`, strings.Join(a.api.keyVariables, " or "))
		}
		key, mode = &Key{Secret: strings.TrimSpace(os.Getenv(a.KeyVariable())), URL: hostURL}, "env"
	}
	if key != nil {
		r.redactor.Add(key.Secret)
		return &access{mode: mode, url: cmp.Or(key.URL, a.api.url), authorize: func(context.Context) (http.Header, error) {
			return a.api.keyHeader(key.Secret), nil
		}}, nil
	}

	l, err := a.findLogin()
	if err != nil || l == nil {
		return &access{mode: "none", url: hostURL}, err
	}
	return &access{mode: l.mode, subscription: l.subscription, url: cmp.Or(l.url, hostURL), login: l,
		authorize: func(ctx context.Context) (http.Header, error) {
			t, err := r.freshToken(ctx, a, l)
			return t.header, err
		}}, nil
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

// Login says where the CLI's login on this host is, or "" if it has none that a
// sandboxed step can use.
func (a *Adapter) Login() (string, error) {
	l, err := a.findLogin()
	if l == nil {
		return "", err
	}
	return l.source, nil
}
