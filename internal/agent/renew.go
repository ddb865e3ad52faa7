package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

const (
	// renewWithin is how long before its end a token is renewed.
	renewWithin = 4 * time.Minute
	// hostCommandTimeout bounds a renewal, and a run of a key helper.
	hostCommandTimeout = time.Minute
	// defaultHelperLifetime is how long both CLIs keep a helper's key by default.
	defaultHelperLifetime = 5 * time.Minute
)

// renewal is how a CLI is made to renew its login.
//
// Neither CLI has a command for that, and nightherd never spends a refresh token itself. But
// both renew when an API refuses their token. So the CLI is run against an address on the
// loopback that does just that, and that calls no model.
type renewal struct {
	// args returns the arguments for a turn whose model API is at the given address.
	args func(address string) []string
	// deadSign is what the CLI says when the vendor has refused the refresh token for good.
	deadSign string
}

// keyHelper is a program of the user's that prints an API key.
type keyHelper struct {
	args []string
	dir  string // empty for a new, empty folder
	// lifetime is how long its key is used before it is asked again.
	lifetime time.Duration
	header   func(key string) http.Header
}

// tokenSource gives one turn's requests a valid token of the host's login.
type tokenSource struct {
	runner   *Runner
	adapter  *Adapter
	login    *login
	provider *provider

	// mu guards the latest key from a helper.
	mu          sync.Mutex
	helperToken token
}

// authorize returns the headers for a request. It first replaces a token that is about to end.
func (s *tokenSource) authorize(ctx context.Context) (http.Header, error) {
	if s.login.helper != nil {
		return s.helperKey(ctx, nil)
	}
	t, err := s.read()
	if err == nil && !t.endsSoon() {
		return t.header, nil
	}
	if s.login.renewal == nil {
		return t.header, err
	}
	t, err = s.renewIf(ctx, token.endsSoon)
	if err != nil && time.Now().Before(t.expires) { // it is good for a few minutes yet
		return t.header, nil
	}
	return t.header, err
}

// replace renews a token that the API has refused, unless that has been done meanwhile.
func (s *tokenSource) replace(ctx context.Context, refused http.Header) (err error) {
	switch {
	case s.login.helper != nil:
		_, err = s.helperKey(ctx, refused)
	case s.login.renewal != nil:
		_, err = s.renewIf(ctx, func(t token) bool { return sameHeader(t.header, refused) })
	}
	return err
}

func (t token) endsSoon() bool { return !t.expires.IsZero() && time.Until(t.expires) <= renewWithin }

func sameHeader(a, b http.Header) bool { return maps.EqualFunc(a, b, slices.Equal) }

// read returns the stored token, and has its secrets redacted from then on.
func (s *tokenSource) read() (token, error) {
	t, err := s.login.read()
	for _, secret := range t.secrets {
		s.runner.redactor.Add(secret)
	}
	return t, err
}

// renewIf has the CLI renew the stored token if that is stale, and returns what is stored afterwards.
//
// A refresh token works once. So the CLI renews the host's own file, not a copy, and under a
// lock that all of this user's nightherd processes share.
func (s *tokenSource) renewIf(ctx context.Context, stale func(token) bool) (token, error) {
	unlock, err := filelock.Lock(ctx, filepath.Join(filepath.Dir(s.login.source), ".nightherd-renew.lock"))
	if err != nil {
		return token{}, err
	}
	defer unlock()
	old, err := s.read()
	if err != nil || !stale(old) {
		return old, err
	}
	if !old.renewable {
		return old, fmt.Errorf("the login in %s has expired", s.login.source)
	}

	failure := s.runRenewal(ctx, old)
	renewed, err := s.read()
	if err != nil || !sameHeader(renewed.header, old.header) {
		return renewed, err
	}
	return renewed, fmt.Errorf("the login in %s has expired, and %s could not renew it: %w", s.login.source, s.adapter.Binary, failure)
}

// runRenewal runs the CLI on the host. It returns the reason to give if the token is unchanged afterwards.
func (s *tokenSource) runRenewal(ctx context.Context, old token) error {
	// This is not cancelled: the old refresh token may be spent already, and the new one not yet saved.
	ctx = context.WithoutCancel(ctx)
	var called atomic.Bool
	address, stop, err := serveOnHost(ctx, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		called.Store(true)
		refuseOldToken(w, r, old)
	}))
	if err != nil {
		return err
	}
	defer stop()

	env := s.provider.environment()
	bypassProxyForLoopback(env)
	stdout, stderr, err := s.runOnHost(ctx, append([]string{s.adapter.Binary}, s.login.renewal.args(address)...), "", env)
	switch {
	case strings.Contains(stdout, s.login.renewal.deadSign):
		return errors.New("the vendor has refused its refresh token")
	case called.Load() || errors.Is(err, context.DeadlineExceeded):
		return egress.ErrSignInUnavailable
	case err != nil:
		return fmt.Errorf("%w%s", err, quote(stderr))
	}
	return errors.New("it did not try")
}

// refuseOldToken answers the old token with 401, and a new one with an error that ends the turn.
func refuseOldToken(w http.ResponseWriter, r *http.Request, old token) {
	switch {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusNotFound)
	case r.Header.Get("Authorization") == old.header.Get("Authorization"):
		w.WriteHeader(http.StatusUnauthorized)
	default:
		w.Header().Set("X-Should-Retry", "false")
		w.WriteHeader(http.StatusPaymentRequired)
	}
}

// helperKey returns the helper's key. It runs the helper if the last key is old or was refused.
func (s *tokenSource) helperKey(ctx context.Context, refused http.Header) (http.Header, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.helperToken.expires) && !sameHeader(s.helperToken.header, refused) {
		return s.helperToken.header, nil
	}
	helper := s.login.helper
	key, stderr, err := s.runOnHost(ctx, helper.args, helper.dir, s.provider.environment())
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w%s", s.login.source, err, quote(stderr))
	}
	if key == "" || strings.ContainsAny(key, "\r\n") {
		return nil, fmt.Errorf("%s must print a key and nothing else", s.login.source)
	}
	s.runner.redactor.Add(key)
	s.helperToken = token{header: helper.header(key), expires: time.Now().Add(helper.lifetime)}
	return s.helperToken.header, nil
}

// runOnHost runs a command outside any sandbox, and returns its trimmed output. Without a dir
// it runs in an empty folder, so that nothing of a repository applies.
func (s *tokenSource) runOnHost(ctx context.Context, args []string, dir string, env map[string]string) (stdout, stderr string, _ error) {
	if err := s.checkNotWritable(args, dir); err != nil {
		return "", "", err
	}
	empty, err := os.MkdirTemp("", "nightherd-login-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(empty)
	ctx, cancel := context.WithTimeout(ctx, hostCommandTimeout)
	defer cancel()

	var out, complaints strings.Builder
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = cmp.Or(dir, empty)
	cmd.Stdout = &out
	cmd.Stderr = &complaints
	for name, v := range env {
		cmd.Env = append(cmd.Env, name+"="+v)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // a daemon that it starts may keep its output open
	err = cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return strings.TrimSpace(out.String()), s.runner.redactor.Text(strings.TrimSpace(complaints.String())), err
}

// checkNotWritable refuses a command that names a program or file which a step could have written.
func (s *tokenSource) checkNotWritable(args []string, dir string) error {
	isSeparator := func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`;|&()<>=", r) }
	paths := []string{dir}
	for _, word := range strings.FieldsFunc(os.ExpandEnv(strings.Join(args, " ")), isSeparator) {
		if below, inHome := strings.CutPrefix(word, "~/"); inHome {
			word = homePath("", below)
		}
		program, _ := exec.LookPath(word) // most words are not programs
		paths = append(paths, word, program)
	}
	for _, path := range paths {
		if filepath.IsAbs(path) && s.runner.sandbox.Written(path) {
			return fmt.Errorf("it would run outside the sandbox, but steps can write %s; install it elsewhere", path)
		}
	}
	return nil
}

// bypassProxyForLoopback has a CLI on the host reach nightherd's own listeners directly.
func bypassProxyForLoopback(env map[string]string) {
	direct := strings.TrimSuffix("127.0.0.1,"+cmp.Or(env["NO_PROXY"], env["no_proxy"]), ",")
	env["NO_PROXY"] = direct
	env["no_proxy"] = direct
}
