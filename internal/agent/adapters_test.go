package agent

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// homeWith makes a home folder with some files the current one, and clears the variables that would override them.
func homeWith(t *testing.T, files map[string]string) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if mentions(name, "xdg_", "anthropic", "openai", "google", "gemini", "claude", "codex") {
			t.Setenv(name, "")
		}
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
}

func TestOpenCodeSendsEachKeyOnlyToItsOwnProvider(t *testing.T) {
	homeWith(t, map[string]string{
		".local/share/opencode/auth.json": `{
			"anthropic": {"type": "api", "key": "key-a"}, "openrouter": {"type": "api", "key": "key-r"},
			"opencode": {"type": "api", "key": "key-z"}, "google": {"type": "api", "key": "key-g"},
			"obscure": {"type": "api", "key": "key-o"}, "github-copilot": {"type": "oauth", "refresh": "once"}}`,
		".config/opencode/opencode.jsonc": "\uFEFF" + `{ // mine
			"model": "work/big", /* the default */
			"provider": {
				"work": {"npm": "@ai-sdk/anthropic", "options": {"baseURL": "https://llm.example.com/v1/", "apiKey": "{file:~/key}"}},
				"ollama": {"options": {"baseURL": "http://localhost:11434/v1",}},
			},
		}`,
		"key": "key-w\n",
	})
	for model, want := range map[string]string{
		"":                              "work https://llm.example.com key-w",
		"claude-opus-5":                 "anthropic https://api.anthropic.com key-a",
		"openrouter/anthropic/claude-5": "openrouter https://openrouter.ai/api/v1 key-r",
		"opencode/claude-opus-5":        "opencode https://opencode.ai/inference/anthropic key-z",
		"google/gemini-4":               "google https://generativelanguage.googleapis.com key-g",
		"ollama/qwen":                   "ollama http://localhost:11434/v1 ",
		"deepseek/deepseek-flash":       "no login",
		"obscure/x":                     "set up for the provider obscure",
		"github-copilot/gpt-5":          "set up for a sign-in to github-copilot",
	} {
		got := "no login"
		x, err := OpenCode().hostAccess(&Request{Model: model, Level: "standard"})
		if err != nil {
			got = err.Error()
		}
		if err == nil && x.login != nil {
			token, _ := x.login.read()
			got = fmt.Sprint(x.api.vendor, " ", x.url, " ", token.secrets[0])
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", model, got, want)
		}
	}
}

func TestRemovingCommentsLeavesEveryTextAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		plain := value.JSON([]any{random.Text(r) + `\" // /* ,] $1`, random.Text(r)})
		commented := "/* \" */" + strings.TrimSuffix(plain, "]") + ",// \"\n]"
		if got := withoutJSONComments(commented); got != plain {
			t.Fatalf("%s became %s", commented, got)
		}
	}
}

func TestGeminisLoginTakesItsProjectAndNoKey(t *testing.T) {
	homeWith(t, map[string]string{
		".gemini/oauth_creds.json": "{}",
		".gemini/.env":             "export GOOGLE_CLOUD_PROJECT=\"pond\" # ours\r\nGOOGLE_CLOUD_LOCATION=us\r\nGEMINI_API_KEY=metered\r\n",
	})
	t.Setenv("GOOGLE_CLOUD_LOCATION", "eu")
	l, err := geminiLogin("")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{"GOOGLE_CLOUD_PROJECT": "pond", "GOOGLE_CLOUD_LOCATION": "eu"}, l.env); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCursorAndCopilotFollowTheVariablesThatMoveTheirLogins(t *testing.T) {
	homeWith(t, map[string]string{"moved/cursor/auth.json": "signed in"})
	t.Setenv("XDG_CONFIG_HOME", os.Getenv("HOME")+"/moved")
	t.Setenv("CURSOR_API_KEY", "")
	if l, err := cursorLogin(""); l == nil || string(l.files[".config/cursor/auth.json"]) != "signed in" {
		t.Errorf("Cursor's login is %+v (%v)", l, err)
	}

	t.Setenv("COPILOT_GITHUB_TOKEN", "token")
	t.Setenv("COPILOT_GH_HOST", "")
	t.Setenv("GH_HOST", "pond.ghe.com")
	l, _ := copilotLogin("")
	if got := fmt.Sprint(l.env["COPILOT_GH_HOST"], l.hosts); got != "pond.ghe.com[pond.ghe.com *.pond.ghe.com]" {
		t.Errorf("Copilot's login has %s", got)
	}
}

func TestAnAccountKeepsItsNameAndChangesItsFingerprintWithANewLogin(t *testing.T) {
	homeWith(t, nil)
	a := Codex()
	signedOut, _ := a.Account(Request{}, nil)
	before := a.Fingerprint(Request{})

	t.Setenv("CODEX_HOME", t.TempDir())
	if err := os.WriteFile(os.Getenv("CODEX_HOME")+"/auth.json", []byte(`{"OPENAI_API_KEY": "new"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	signedIn, _ := a.Account(Request{}, nil)
	if signedIn != signedOut || a.Fingerprint(Request{}) == before {
		t.Errorf("%+v became %+v, with the fingerprint %q", signedOut, signedIn, before)
	}

	elsewhere := signedIn.Source
	elsewhere.Machine = "another:/home/night"
	if _, visible := ReadCredentials(nil).fingerprint(t.Context(), elsewhere); visible {
		t.Error("this machine's login stands for another machine's")
	}
	if _, known := a.Account(Request{Env: map[string]string{"CODEX_API_KEY": "its own"}}, nil); known {
		t.Error("a step with a key of its own counts as the login's")
	}
}
