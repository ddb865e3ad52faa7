package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/egress"
)

// directSyncInterval is how often a direct step's copy of the access token is brought up to date.
const directSyncInterval = time.Second

// directLogin is what a step with auth: direct gets of a subscription. The CLI then talks to
// its vendor itself. It has the access token, but never the refresh token.
type directLogin struct {
	// hosts are the vendor's, which the step may reach.
	hosts []string
	// A long-lived token is given in env. Any other is in a file below HOME, and content
	// returns the host's login as it is now, without its refresh token.
	env     map[string]string
	file    string
	content func() ([]byte, error)
}

// HasDirectAuth reports whether the CLI can be run with [Request.Direct].
func (a *Adapter) HasDirectAuth() bool { return a.Binary == "claude" || a.Binary == "codex" }

// makeDirect takes the gateway out of the way, if the login is one that can do without it.
func (x *access) makeDirect(a *Adapter) error {
	switch {
	case !a.HasDirectAuth():
		return fmt.Errorf(`%s has no auth: "direct"`, a.Title)
	case x.login == nil:
		return nil // the turn fails as any other that has no login
	case x.login.direct == nil:
		return fmt.Errorf(`auth: "direct" is for a subscription, but %s uses %s; leave auth out`, a.Title, x.login.source)
	case len(x.provider.header) > 0 || len(x.provider.query) > 0:
		return fmt.Errorf(`auth: "direct" would show the step the custom headers in the settings of %s; leave auth out`, a.Title)
	}
	x.mode = authDirect
	return nil
}

// shareDirectLogin prepares a sandboxed turn with auth: direct, and does nothing for any
// other. The caller must call stop when the turn is over, even after an error.
func (in *invocation) shareDirectLogin(ctx context.Context, spec *sandbox.Spec) (stop func(), err error) {
	x := in.access
	if x.mode != authDirect || in.Level == sandbox.None {
		return func() {}, nil
	}
	direct := x.login.direct
	hosts := slices.Clone(direct.hosts)
	if address, err := url.Parse(x.provider.url); err == nil && address.Host != "" {
		hosts = append(hosts, egress.HostPort(address))
	}
	(&login{env: direct.env, hosts: hosts}).copyTo(spec, in.env)
	in.shareAuthorities()
	if direct.file == "" {
		return func() {}, nil
	}

	path, stop, err := x.syncDirectLogin(ctx)
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: path, Destination: filepath.Join(sandbox.Home, direct.file), Own: true})
	return stop, err
}

// shareAuthorities has the CLI trust the same extra certificate authorities as on the host.
func (in *invocation) shareAuthorities() {
	for _, name := range append(authorityVariables(), "SSL_CERT_FILE") {
		if content, err := os.ReadFile(in.access.provider.getenv(name)); err == nil {
			in.env[name] = in.file(name+".pem", string(content))
		}
	}
}

// syncDirectLogin writes the step's copy of the login to a temporary file, and keeps that up
// to date until stop is called. The login is renewed on the host, and both CLIs read their
// file again when a token is refused, so a step can outlast any number of tokens.
func (x *access) syncDirectLogin(ctx context.Context) (path string, stop func(), err error) {
	file, err := os.CreateTemp("", "nightherd-direct-")
	if err != nil {
		return "", func() {}, err
	}
	var written []byte
	update := func() error {
		content, err := x.login.direct.content()
		if err != nil {
			return err
		}
		// A mount shows only this very file, so it is overwritten in place. It never gets
		// shorter, so that one write is enough and the CLI never sees half of it.
		content = append(content, bytes.Repeat([]byte(" "), max(0, len(written)-len(content)))...)
		if bytes.Equal(content, written) {
			return nil
		}
		written = content
		_, err = file.WriteAt(content, 0)
		return err
	}
	err = update()

	ctx, cancel := context.WithCancel(ctx)
	var syncing sync.WaitGroup
	syncing.Go(func() {
		for pause := directSyncInterval; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			_, renewErr := x.authorize(ctx)
			pause = directSyncInterval
			if errors.Join(renewErr, update()) != nil { // the CLI reports a login that stays broken
				pause = 30 * directSyncInterval
			}
		}
	})
	return file.Name(), func() {
		cancel()
		syncing.Wait()
		file.Close()
		_ = os.Remove(file.Name()) // only this user can read it
	}, err
}
