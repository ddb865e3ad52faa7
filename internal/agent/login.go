package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// minCopiedSecret is the length from which a word in a copied login counts as a secret.
const minCopiedSecret = 40

// token is what one model request needs.
type token struct {
	secrets []string // everything in the login that must not be shown
	header  http.Header
	expires time.Time // zero if it does not
	// renewable is set if the login holds a refresh token.
	renewable bool
}

// login is the sign-in that a CLI has on this host.
type login struct {
	source string // the file or variable that holds it, for people
	mode   string // authToken, authLogin or authProvider
	// subscription is set unless the login holds an API key.
	subscription bool
	url          string // of the API, if the login has its own
	api          *api   // the one that it is for, if the CLI has several
	// variable names the variable of nightherd's environment that holds a provider's key, if any.
	variable string
	// planEnv holds the variables that tell a CLI with a placeholder which plan the user has.
	planEnv map[string]string

	// read returns the token as it is stored now. It starts no program.
	read func() (token, error)
	// helper, if set, is the program that gives the token instead.
	helper *keyHelper
	// renewal, if set, is how the CLI is made to renew the login.
	renewal *renewal
	// route, if set, wraps the gateway's transport in order to find the account's own server.
	route func(http.RoundTripper) http.RoundTripper
	// direct, if set, is what a step with auth: direct gets.
	direct *directLogin

	// A login that cannot be put behind the gateway goes into the sandbox. These are the files
	// to copy, below HOME, the variables to set, and the hosts that the step may then reach.
	files map[string][]byte
	env   map[string]string
	hosts []string
}

// login returns the CLI's login on this host for a model, or nil.
func (a *Adapter) login(model string) (*login, error) {
	p, err := a.provider(&Request{Model: model})
	if err != nil {
		return nil, err
	}
	return p.login()
}

// Login says where the CLI's login on this host is, or "" if it has none that a sandboxed
// step can use.
func (a *Adapter) Login() (string, error) {
	l, err := a.login("")
	if l == nil {
		return "", err
	}
	return l.source, nil
}

// fixedLogin is one whose secret does not expire.
func fixedLogin(source, secret string, header http.Header) *login {
	read := func() (token, error) { return token{secrets: []string{secret}, header: header}, nil }
	return &login{source: source, mode: authLogin, read: read}
}

// providerLogin is the key of a provider that the user's settings name. The secret is empty
// for a provider that needs none.
func providerLogin(source, secret string, header http.Header) *login {
	l := fixedLogin(source, secret, header)
	l.mode = authProvider
	return l
}

// variableLogin is a token that goes into the sandbox as it is. It is nil if the token is empty.
func variableLogin(name, secret string, hosts ...string) *login {
	secret = strings.TrimSpace(secret)
	if secret == "" {
		return nil
	}
	l := fixedLogin("$"+name, secret, nil)
	l.mode = authToken
	l.subscription = true
	l.env = map[string]string{name: secret}
	l.hosts = hosts
	return l
}

// copiedLogin gives the step a copy of a file below HOME. It is nil if there is no such file.
//
// Use it only where a refresh token can be used again, as Google's can. Otherwise a copy that
// the step renews would sign the user out.
func copiedLogin(name string, hosts ...string) (*login, error) {
	return copiedLoginFrom(homePath("", name), name, hosts...)
}

// copiedLoginFrom is [copiedLogin] for a file that has another place on the host than in the sandbox.
func copiedLoginFrom(path, name string, hosts ...string) (*login, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the login: %w", err)
	}
	// The formats are not documented, so every long word counts as a secret.
	var t token
	for word := range strings.FieldsFuncSeq(string(content), func(r rune) bool { return r == '"' || r <= ' ' }) {
		if len(word) >= minCopiedSecret && !strings.HasPrefix(word, "https://") {
			t.secrets = append(t.secrets, word)
		}
	}
	return &login{
		source:       path,
		mode:         authLogin,
		subscription: true,
		read:         func() (token, error) { return t, nil },
		files:        map[string][]byte{name: content},
		hosts:        hosts,
	}, nil
}

// readLoginFile returns nil if the file does not exist or is empty.
func readLoginFile(path string) (*value.Object, error) { return readJSONFile(path, "login") }

// readJSONFile returns nil if the file does not exist or is empty. The noun names its content in errors.
func readJSONFile(path, noun string) (*value.Object, error) {
	text, err := readUserFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the %s: %w", noun, err)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	o, err := value.AsObject(string(text))
	if err != nil { // the parser's message could quote a secret
		return nil, fmt.Errorf("the %s in %s is not a JSON object", noun, path)
	}
	return o, nil
}

// readUserFile returns a file's content without a byte order mark, or nothing if it does not exist.
func readUserFile(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return bytes.TrimPrefix(text, []byte("\uFEFF")), err
}

// hostEnvironment returns nightherd's environment without its own settings, and without the
// keys with which the CLIs would bill an API account unasked.
func hostEnvironment() map[string]string {
	metered := []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"}
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, v, _ := strings.Cut(variable, "=")
		if name != "" && !slices.Contains(metered, name) && !strings.HasPrefix(name, "NIGHTHERD_") {
			env[name] = v
		}
	}
	return env
}
