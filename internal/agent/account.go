package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/agent/hold"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Holds opens the store of holds.
func (r *Runner) Holds() (hold.Store, error) { return r.openHolds() }

// ReadCredentials returns the credentials that are stored now.
type ReadCredentials func(context.Context) (credential.Set, error)

// WatchHolds runs [hold.Watch] in the background, until ctx ends or the caller calls stop.
func WatchHolds(ctx context.Context, store hold.Store, credentials ReadCredentials, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { hold.Watch(ctx, store, credentials.fingerprint, log) })
	return func() {
		cancel()
		watching.Wait()
	}
}

// fingerprint is a [hold.Fingerprinter].
func (read ReadCredentials) fingerprint(ctx context.Context, source hold.Source) (_ string, visible bool) {
	if source.CredentialType == "" {
		a := Named(source.Agent)
		if a == nil || source.Machine != thisMachine() {
			return "", false
		}
		return a.Fingerprint(Request{Model: source.Model, KeyFromEnv: source.FromEnv}), true
	}
	set, err := read(ctx)
	if err != nil {
		return "", false
	}
	fields, err := set.Find(source.CredentialType, source.CredentialName)
	if err != nil { // the next probe fails with the reason
		return "", false
	}
	return KeyOf(source.CredentialType, fields).fingerprint(), true
}

// KeyOf returns the key in the fields of a credential.
func KeyOf(credentialType string, fields *value.Object) *Key {
	url := fields.Get("url")
	if url == nil {
		url = fields.Get("host")
	}
	return &Key{Secret: value.Text(fields.Get("apiKey")), Type: credentialType, URL: value.Text(url)}
}

// Account returns the login or key that a request would use. The credentials are the node's names, by type.
// It reports false if the request's own variables or arguments may give the CLI another one, which nightherd cannot follow.
func (a *Adapter) Account(req Request, credentials map[string]string) (hold.Account, bool) {
	for _, name := range slices.Concat(a.keyVariables(), a.loginVariables) {
		if req.Env[name] != "" {
			return hold.Account{}, false
		}
	}
	if req.Key != nil {
		return credentialAccount(req.Key.Type, credentials[req.Key.Type]), true
	}

	// Further arguments can choose another provider, as Codex's --profile does.
	if req.ExtraArgs != nil && !req.KeyFromEnv && a.providerURL(&req) != a.providerURL(&Request{Model: req.Model}) {
		return hold.Account{}, false
	}

	source := hold.Source{Machine: thisMachine(), Agent: a.Binary, Model: req.Model, FromEnv: req.KeyFromEnv}
	if req.KeyFromEnv {
		return hold.Account{Name: fmt.Sprintf("$%s (%s)", a.KeyVariable(req.Model), source.Machine), Source: source}, true
	}
	name := a.Title + "'s login"
	if l, _ := a.login(req.Model); l != nil && l.api != nil { // the turn reports a login that cannot be read
		name += " for " + l.api.vendor
	}
	return hold.Account{Name: fmt.Sprintf("%s (%s)", name, source.Machine), Source: source}, true
}

func (a *Adapter) providerURL(req *Request) string {
	p, err := a.provider(req)
	if err != nil { // the turn reports that
		return ""
	}
	return p.url
}

func credentialAccount(credentialType, name string) hold.Account {
	account := hold.Account{
		Name:   fmt.Sprintf("the credential %q", name),
		Source: hold.Source{CredentialType: credentialType, CredentialName: name},
	}
	if name == "" {
		account.Name = "the credential of type " + credentialType
	}
	return account
}

// thisMachine names the host and the home folder, since each user of a host has logins of their own.
func thisMachine() string {
	host, _ := os.Hostname() // without a name, the home folder still tells most users apart
	return host + ":" + homePath("", "")
}

// Fingerprint returns a short hash of the secret that a request would use now, and of where it would be sent.
// It changes when a person signs in again or stores another key.
func (a *Adapter) Fingerprint(req Request) string {
	if req.Key != nil {
		return req.Key.fingerprint()
	}
	if req.KeyFromEnv {
		name, api := a.keyVariable(req.Model)
		return fingerprint(os.Getenv(name), os.Getenv(api.urlVariable))
	}

	// Settings or a login that cannot be read count as no login.
	p, err := a.provider(&Request{Model: req.Model})
	if err != nil {
		return ""
	}
	l, _ := p.login()
	if l == nil {
		return ""
	}
	t, _ := l.read()
	return fingerprint(append([]string{p.url, l.url}, t.secrets...)...)
}

func (k *Key) fingerprint() string { return fingerprint(k.Secret, k.URL) }

func fingerprint(parts ...string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.Join(parts, "\n"))))
}
