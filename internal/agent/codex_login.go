package agent

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func codexDir() string { return homePath("CODEX_HOME", ".codex") }

// codexHostConfig names the settings file as well as its folder, since that file is often a
// link into a repository of dotfiles.
func codexHostConfig() []string { return []string{codexDir(), codexUserSettings()} }

// codexLogin returns what `codex login` has stored: a ChatGPT login, an API key, or nil.
func codexLogin() (*login, error) {
	path := filepath.Join(codexDir(), "auth.json")
	file, err := readLoginFile(path)
	if textAt(file, "tokens.access_token") == "" || file.Get("auth_mode") == "apikey" {
		key := textAt(file, "OPENAI_API_KEY")
		if key == "" {
			return nil, err
		}
		return fixedLogin(path, key, bearer(key)), nil
	}
	return &login{
		source:       path,
		mode:         authLogin,
		subscription: true,
		url:          chatGPTBackend + "/codex",
		route:        routeToWorkspace,
		read:         func() (token, error) { return readCodexToken(path) },
		renewal:      &renewal{args: codexRenewalArgs, deadSign: "sign in again"},
		direct: &directLogin{
			hosts:   []string{"chatgpt.com", "*.chatgpt.com"},
			file:    ".codex/auth.json",
			content: func() ([]byte, error) { return codexDirectFile(path) },
		},
	}, nil
}

func readCodexToken(path string) (token, error) {
	file, err := readLoginFile(path)
	if err != nil {
		return token{}, err
	}
	access := textAt(file, "tokens.access_token")
	refresh := textAt(file, "tokens.refresh_token")
	if access == "" {
		return token{}, fmt.Errorf("the login in %s is gone", path)
	}
	t := token{
		secrets:   []string{access, refresh, textAt(file, "tokens.id_token")},
		header:    bearer(access),
		expires:   jwtExpiry(access),
		renewable: refresh != "",
	}
	if account := textAt(file, "tokens.account_id"); account != "" {
		t.header.Set(chatGPTAccountHeader, account)
	}
	return t, nil
}

// jwtExpiry returns the zero time if the token does not say when it ends.
func jwtExpiry(jwt string) time.Time {
	_, rest, _ := strings.Cut(jwt, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	text, _ := base64.RawURLEncoding.DecodeString(encoded)
	claims, _ := value.Parse(string(text))
	if seconds := countAt(claims, "exp"); seconds > 0 {
		return time.Unix(seconds, 0)
	}
	return time.Time{}
}

// codexDirectFile copies only the named fields. The file may also hold an API key.
func codexDirectFile(path string) ([]byte, error) {
	file, err := readLoginFile(path)
	tokens := value.NewObject("refresh_token", "") // Codex requires the field
	for _, name := range []string{"id_token", "access_token", "account_id"} {
		tokens.Set(name, at(file, "tokens."+name))
	}
	return []byte(value.JSON(value.NewObject("auth_mode", "chatgpt", "last_refresh", file.Get("last_refresh"), "tokens", tokens))), err
}

func codexRenewalArgs(address string) []string {
	args := []string{"exec", "--json", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config"}
	for _, setting := range []string{
		`model_provider="renewal"`,
		`model_providers.renewal.name="renewal"`,
		"model_providers.renewal.base_url=" + value.JSON(address),
		"model_providers.renewal.requires_openai_auth=true",
		"model_providers.renewal.request_max_retries=0",
		"model_providers.renewal.stream_max_retries=0",
		"chatgpt_base_url=" + value.JSON(address+"/backend-api"), // so that it asks ChatGPT nothing else
		"analytics.enabled=false",
		"features.apps=false",
		"features.hooks=false",
		"features.plugins=false",
		"features.shell_snapshot=false",
	} {
		args = append(args, "--config", setting)
	}
	return append(args, "Renew the login.")
}

// codexGateway tells Codex where its model is, and which one the user has chosen.
func codexGateway(in *invocation, set func(key, toml string)) {
	if in.gateway == "" && in.Level == sandbox.None {
		return // it reads the user's settings itself
	}
	p := in.access.provider
	if p.model != "" {
		set("model", value.JSON(p.model)) // --model outranks it
	}
	if p.effort != "" && in.Effort == "" {
		set("model_reasoning_effort", value.JSON(p.effort))
	}
	for _, key := range slices.Sorted(maps.Keys(p.modelOptions)) {
		set(key, p.modelOptions[key])
	}
	if in.gateway == "" {
		set("features.apps", "false") // they would act in the services that the user has connected to ChatGPT
		if p.url != "" {
			set("openai_base_url", value.JSON(p.url))
		}
		return
	}

	// Codex words its requests differently for Azure, which it knows by the provider's name or address.
	name := "nightherd"
	if strings.Contains(in.access.url, ".azure") {
		name = "azure"
	}
	// The gateway repeats a request that fails. Codex's own retries are left for a reply that breaks off.
	const retries = "request_max_retries=0,stream_max_retries=3"
	set("model_provider", `"nightherd"`)
	set("model_providers.nightherd",
		fmt.Sprintf(`{name=%q,base_url=%s,env_key="CODEX_API_KEY",wire_api="responses",%s}`, name, value.JSON(in.gateway), retries))
	if in.access.authorize != nil {
		in.env["CODEX_API_KEY"] = in.placeholder
	}
}
