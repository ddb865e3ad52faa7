package agent

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// useHome gives a test a home folder with the given files, and an environment with only the given variables.
func useHome(t *testing.T, files map[string]string, variables ...string) string {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		t.Setenv(name, "")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, variable := range variables {
		name, v, _ := strings.Cut(variable, "=")
		t.Setenv(name, v)
	}
	for name, content := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func newAccessRunner(t *testing.T) *Runner {
	r := &Runner{sandbox: sandbox.NewRunner(sandbox.Policy{}), redactor: &secret.Redactor{}}
	t.Cleanup(r.sandbox.Close)
	return r
}

// describeAccess says where a request's calls would go, with which secret and which model, or why it is refused.
func describeAccess(t *testing.T, a *Adapter, req Request) string {
	req.Level = sandbox.Standard
	x, err := newAccessRunner(t).chooseAccess(t.Context(), a, &req)
	if err != nil {
		return err.Error()
	}
	var header http.Header
	if x.authorize != nil {
		if header, err = x.authorize(t.Context()); err != nil {
			return err.Error()
		}
	}
	key := strings.TrimPrefix(header.Get("Authorization"), "Bearer ") + header.Get("X-Api-Key")
	return fmt.Sprintf("%s: %q to %s, model %q", x.mode, key, x.url, x.provider.model)
}

func TestWhereClaudeCodesCallsGo(t *testing.T) {
	const company = "ANTHROPIC_BASE_URL=https://llm.example"
	const companySettings = `{"model": "theirs", "env": {"ANTHROPIC_BASE_URL": "https://llm.example", "ANTHROPIC_AUTH_TOKEN": "set"}}`
	stored := &Key{Secret: "stored", Type: credential.Anthropic}
	for name, tt := range map[string]struct {
		settings  string
		variables []string
		request   Request
		want      string
	}{
		"nothing set up":   {want: `login: "subscription" to https://api.anthropic.com, model ""`},
		"an empty file":    {settings: "\n", want: `login: "subscription" to https://api.anthropic.com`},
		"a base URL alone": {variables: []string{company}, want: `login: "subscription" to https://llm.example`},
		"a provider's token": {
			variables: []string{company, "ANTHROPIC_AUTH_TOKEN=theirs"},
			want:      `provider: "theirs" to https://llm.example`,
		},
		"metered keys are not used unasked": {
			variables: []string{"ANTHROPIC_BASE_URL=https://api.anthropic.com/", "ANTHROPIC_AUTH_TOKEN=a", "ANTHROPIC_API_KEY=b"},
			want:      `login: "subscription" to https://api.anthropic.com/`,
		},
		"a key that hides the login": {variables: []string{company, "ANTHROPIC_API_KEY=b"}, want: `set auth: "env"`},
		"that key when asked for": {
			settings:  `{"env": {"ANTHROPIC_BASE_URL": "https://llm.example"}}`,
			variables: []string{"ANTHROPIC_API_KEY=b"},
			request:   Request{KeyFromEnv: true},
			want:      `env: "b" to https://llm.example`,
		},
		"settings outrank the environment": {
			settings:  "\uFEFF" + companySettings + "\r\n",
			variables: []string{"ANTHROPIC_BASE_URL=https://other.example", "ANTHROPIC_AUTH_TOKEN=other"},
			want:      `provider: "set" to https://llm.example, model "theirs"`,
		},
		"the model's variable outranks its setting": {
			settings:  `{"model": "opus"}`,
			variables: []string{"ANTHROPIC_MODEL=haiku"},
			want:      `model "haiku"`,
		},
		"a credential keeps the model": {settings: `{"model": "opus"}`, request: Request{Key: stored}, want: `model "opus"`},
		"a credential leaves a provider and its model": {
			settings: companySettings,
			request:  Request{Key: stored},
			want:     `credential: "stored" to https://api.anthropic.com, model ""`,
		},
		"broken settings":                  {settings: `{"env": {"KEY": "x",}`, want: "settings.json is not a JSON object"},
		"broken settings and a credential": {settings: "{", request: Request{Key: stored}, want: `credential: "stored"`},
		"a switch that is off":             {variables: []string{"CLAUDE_CODE_USE_BEDROCK=0"}, want: `login: "subscription"`},
		"a switch as a number":             {settings: `{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}`, want: "Google Vertex AI"},
		"another cloud":                    {variables: []string{"CLAUDE_CODE_USE_MANTLE=true"}, want: "($CLAUDE_CODE_USE_MANTLE)"},
		"Bedrock's own address": {
			variables: []string{"CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=eu-west-1", "AWS_BEARER_TOKEN_BEDROCK=aws"},
			want:      `provider: "aws" to https://bedrock-runtime.eu-west-1.amazonaws.com`,
		},
		"Foundry's own address": {
			variables: []string{"CLAUDE_CODE_USE_FOUNDRY=1", "ANTHROPIC_FOUNDRY_RESOURCE=heron", "ANTHROPIC_FOUNDRY_API_KEY=azure"},
			want:      `provider: "azure" to https://heron.services.ai.azure.com/anthropic`,
		},
		"direct with a key":  {settings: companySettings, request: Request{Direct: true}, want: "is for a subscription"},
		"a talkative helper": {settings: `{"apiKeyHelper": "echo Hello; echo key"}`, want: "must print a key and nothing else"},
	} {
		t.Run(name, func(t *testing.T) {
			useHome(t, map[string]string{
				".claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "subscription"}}`,
				".claude/settings.json":     tt.settings,
			}, tt.variables...)
			if got := describeAccess(t, Claude(), tt.request); !strings.Contains(got, tt.want) {
				t.Errorf("got %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestWhereCodexsCallsGo(t *testing.T) {
	const company = "model_provider = 'company'\n[model_providers.company]\nbase_url = 'https://llm.example'\n"
	const apiKey = `{"OPENAI_API_KEY": "stored"}`
	for name, tt := range map[string]struct {
		config, auth string
		variables    []string
		args         []string
		want         string
	}{
		"nothing set up": {want: `login: "subscription" to https://chatgpt.com/backend-api/codex, model ""`},
		"a variable that Codex ignores": {
			variables: []string{"OPENAI_BASE_URL=http://127.0.0.1:1"},
			want:      `"subscription" to https://chatgpt.com/`,
		},
		"a stored key stays with OpenAI": {
			auth:      apiKey,
			variables: []string{"OPENAI_BASE_URL=https://llm.example"},
			want:      `"stored" to https://api.openai.com/v1`,
		},
		"a local server that has another key": {
			auth:      apiKey,
			variables: []string{"OPENAI_BASE_URL=http://localhost:1", "OPENAI_API_KEY=other"},
			want:      `"stored" to https://api.openai.com/v1`,
		},
		"the built-in provider, moved": {config: "openai_base_url = 'https://llm.example'", want: `"subscription" to https://llm.example`},
		"a provider with no key":       {config: company, want: `provider: "" to https://llm.example`},
		"a provider that wants the login": {
			config: company + "requires_openai_auth = true",
			want:   `login: "subscription" to https://llm.example`,
		},
		"a provider's variable": {config: company + "env_key = 'KEY'", variables: []string{"KEY=theirs"}, want: `provider: "theirs"`},
		"that variable missing": {config: company + "env_key = 'KEY'", want: "takes its key from KEY, which is not set"},
		"a provider's token":    {config: "\uFEFF" + company + "experimental_bearer_token = 'set'\r\n", want: `provider: "set"`},
		"a local model":         {config: "model_provider = 'ollama'", want: `provider: "" to http://localhost:11434/v1`},
		"a profile's file": {
			config: "model = 'base'\n" + company,
			args:   []string{"-p", "work"},
			want:   `provider: "work" to https://llm.example, model "from-file"`,
		},
		"an older profile":    {config: "profile = 'old'\n[profiles.old]\nmodel = 'from-table'", want: `model "from-table"`},
		"a path as a profile": {args: []string{"--profile=../project/x"}, want: "is not the name of a Codex profile"},
		"an unknown provider": {config: "model_provider = 'absent'", want: "has no such provider"},
		"Bedrock":             {config: "model_provider = 'amazon-bedrock'", want: "cannot pass nightherd's gateway"},
		"broken settings":     {config: "model = 'a'\ntoken = sk-secret", want: "config.toml is not valid TOML, at line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			if tt.auth == "" {
				tt.auth = `{"tokens": {"access_token": "subscription"}}`
			}
			useHome(t, map[string]string{
				".codex/auth.json":        tt.auth,
				".codex/config.toml":      tt.config,
				".codex/work.config.toml": "model = 'from-file'\nmodel_providers.company.experimental_bearer_token = 'work'",
			}, tt.variables...)
			if got := describeAccess(t, Codex(), Request{ExtraArgs: tt.args}); !strings.Contains(got, tt.want) {
				t.Errorf("got %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestVariablesInTheCLIsOwnFilesOutrankTheEnvironment(t *testing.T) {
	useHome(t, map[string]string{
		".claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "subscription"}}`,
		".claude.json":              `{"numStartups": 9, "env": {"ANTHROPIC_AUTH_TOKEN": "theirs", "ANTHROPIC_MODEL": "older"}}`,
		".claude/settings.json":     `{"env": {"ANTHROPIC_MODEL": "newer"}}`,
		".codex/config.toml":        "model_provider = 'c'\n[model_providers.c]\nbase_url = 'https://llm.example'\nenv_key = 'KEY'",
		".codex/.env":               "KEY=theirs\n",
	}, "ANTHROPIC_BASE_URL=https://llm.example", "KEY=stale")
	for a, model := range map[*Adapter]string{Claude(): "newer", Codex(): ""} {
		want := fmt.Sprintf(`provider: "theirs" to https://llm.example, model %q`, model)
		if got := describeAccess(t, a, Request{}); got != want {
			t.Errorf("%s: got %s\nwant %s", a.Title, got, want)
		}
	}
}

func TestAMistypedBaseURLIsRefusedAtTheStart(t *testing.T) {
	for _, address := range []string{"htps://llm.example", "llm.example", "localhost:4000"} {
		home := useHome(t, nil, "ANTHROPIC_BASE_URL="+address, "ANTHROPIC_AUTH_TOKEN=theirs")
		_, err := newAccessRunner(t).prepare(t.Context(), Claude(), &Request{Dir: home, Level: sandbox.Standard})
		if _, refused := errors.AsType[AccessError](err); !refused || !strings.Contains(err.Error(), "$ANTHROPIC_BASE_URL is not a URL") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestOnlySecretHeadersAreRedacted(t *testing.T) {
	p := &provider{header: parseCustomHeaders("X-Team: platform-team-7\r\nno colon\nProxy-Auth: Bearer abc:123-456-789\n")}
	redactor := &secret.Redactor{}
	p.redactHeaders(redactor)
	if got := redactor.Text("platform-team-7 abc:123-456-789"); got != "platform-team-7 [redacted]" || len(p.header) != 2 {
		t.Errorf("got %q from the headers %v", got, p.header)
	}
}

func TestTheGatewayFollowsAProxyInTheCLIsSettings(t *testing.T) {
	useHome(t, nil, "HTTPS_PROXY=http://other.example", "NO_PROXY=inside.example")
	transport, err := (&provider{settingsEnv: map[string]string{"https_proxy": "http://proxy.example"}}).connections()
	if err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]string{"api.example": "http://proxy.example", "inside.example": "<nil>"} {
		via, _ := transport.(*http.Transport).Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: host}})
		if fmt.Sprint(via) != want {
			t.Errorf("%s goes through %v, want %s", host, via, want)
		}
	}
}

// chatGPTStub answers the question about accounts, and records where each request went.
type chatGPTStub struct {
	status   int
	accounts string
	seen     []string
}

func (s *chatGPTStub) RoundTrip(r *http.Request) (*http.Response, error) {
	s.seen = append(s.seen, r.Method+" "+r.URL.Host)
	return &http.Response{StatusCode: s.status, Body: io.NopCloser(strings.NewReader(s.accounts))}, nil
}

func TestAChatGPTCallIsSentOnlyOnceItsServerIsKnown(t *testing.T) {
	const account = `{"id": "a", "workspace_backend_origin": "https://eu.example"}`
	const list = `{"accounts": [{"id": "b"}, ` + account + `]}`
	for want, stub := range map[string]*chatGPTStub{
		"[GET chatgpt.com POST eu.example POST eu.example]":   {status: http.StatusOK, accounts: list},
		"[GET chatgpt.com POST chatgpt.com POST chatgpt.com]": {status: http.StatusNotFound},
		"[GET chatgpt.com GET chatgpt.com]":                   {status: http.StatusServiceUnavailable},
	} {
		router := routeToWorkspace(stub)
		for range 2 {
			call, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, chatGPTBackend+"/codex/responses", nil)
			call.Header.Set(chatGPTAccountHeader, "a")
			if reply, err := router.RoundTrip(call); err != nil || reply.StatusCode != stub.status {
				t.Errorf("got %v, %v", reply, err)
			}
		}
		if got := fmt.Sprint(stub.seen); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if route := routeOf("a", []byte(`{"accounts": {"a": {"account": `+account+`}}}`)); route.Origin != "https://eu.example" {
		t.Errorf("accounts by id gave %+v", route)
	}
}
