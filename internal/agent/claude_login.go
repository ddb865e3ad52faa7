package agent

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	claudeTokenVariable = "CLAUDE_CODE_OAUTH_TOKEN"
	// claudePlanVariable tells Claude Code which plan a token is for. Its default model depends on that.
	claudePlanVariable = "CLAUDE_CODE_SUBSCRIPTION_TYPE"
)

func claudeDir() string { return homePath("CLAUDE_CONFIG_DIR", ".claude") }

// claudeSettings is the file in which Claude Code keeps its state, and a Console login's key.
func claudeSettings() string { return filepath.Join(homePath("CLAUDE_CONFIG_DIR", ""), ".claude.json") }

// claudeHostConfig names the settings file as well as its folder, since that file is often a
// link into a repository of dotfiles.
func claudeHostConfig() []string {
	return []string{claudeDir(), claudeSettings(), claudeUserSettings()}
}

// claudeLogin returns the login that Claude Code would use with Anthropic, or nil. A
// long-lived token, if there is one, comes before what is stored.
func claudeLogin(longLived string) (*login, error) {
	hosts := []string{"api.anthropic.com"}
	if longLived != "" {
		l := fixedLogin("$"+claudeTokenVariable, longLived, bearer(longLived))
		l.mode = authToken
		l.subscription = true
		l.direct = &directLogin{hosts: hosts, env: map[string]string{claudeTokenVariable: longLived}}
		return l, nil
	}

	path := filepath.Join(claudeDir(), ".credentials.json")
	file, err := readLoginFile(path)
	if err != nil {
		return nil, err
	}
	if textAt(file, "claudeAiOauth.accessToken") == "" {
		return claudeConsoleLogin()
	}
	return &login{
		source:       path,
		mode:         authLogin,
		subscription: true,
		planEnv: map[string]string{
			claudePlanVariable:            textAt(file, "claudeAiOauth.subscriptionType"),
			"CLAUDE_CODE_RATE_LIMIT_TIER": textAt(file, "claudeAiOauth.rateLimitTier"),
		},
		read:    func() (token, error) { return readClaudeToken(path) },
		renewal: &renewal{args: claudeRenewalArgs, deadSign: "could not be refreshed"},
		direct: &directLogin{
			hosts:   hosts,
			file:    ".claude/.credentials.json",
			content: func() ([]byte, error) { return claudeDirectFile(path) },
		},
	}, nil
}

// claudeConsoleLogin returns the API key that signing in to Anthropic's Console leaves, or nil.
func claudeConsoleLogin() (*login, error) {
	file, err := readLoginFile(claudeSettings())
	key := textAt(file, "primaryApiKey")
	if key == "" {
		return nil, err
	}
	return fixedLogin(claudeSettings(), key, anthropicKey(key)), nil
}

func readClaudeToken(path string) (token, error) {
	file, err := readLoginFile(path)
	if err != nil {
		return token{}, err
	}
	access := textAt(file, "claudeAiOauth.accessToken")
	refresh := textAt(file, "claudeAiOauth.refreshToken")
	if access == "" { // Claude Code empties the file when Anthropic refuses the refresh token
		return token{}, fmt.Errorf("the login in %s has expired", path)
	}
	t := token{secrets: []string{access, refresh}, header: bearer(access), renewable: refresh != ""}
	if ms := countAt(file, "claudeAiOauth.expiresAt"); ms > 0 {
		t.expires = time.UnixMilli(ms)
	}
	return t, nil
}

// claudeDirectFile copies only the named fields. The file also holds the tokens of MCP servers.
func claudeDirectFile(path string) ([]byte, error) {
	file, err := readLoginFile(path)
	shared := &value.Object{}
	for _, name := range []string{"accessToken", "expiresAt", "scopes", "subscriptionType", "rateLimitTier"} {
		shared.Set(name, at(file, "claudeAiOauth."+name))
	}
	return []byte(value.JSON(value.NewObject("claudeAiOauth", shared))), err
}

// claudeRenewalArgs sets its variables through --settings, which outranks the user's own files.
func claudeRenewalArgs(address string) []string {
	env := value.NewObject(
		"ANTHROPIC_BASE_URL", address,
		"ANTHROPIC_CUSTOM_HEADERS", "",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1",
		"CLAUDE_CODE_MAX_RETRIES", "1", // it renews before its first retry
	)
	return []string{
		"--print", "Renew the login.", "--tools=", "--setting-sources=", "--strict-mcp-config", "--no-session-persistence",
		"--settings", value.JSON(value.NewObject("env", env)),
	}
}

// claudeGateway tells Claude Code where its model is, and which one the user has chosen.
func claudeGateway(in *invocation) {
	if in.gateway == "" && in.Level == sandbox.None {
		return // it reads the user's settings itself
	}
	x := in.access
	maps.Copy(in.env, x.provider.modelOptions)
	if x.provider.model != "" {
		in.env["ANTHROPIC_MODEL"] = x.provider.model // --model outranks it
	}
	in.Effort = cmp.Or(in.Effort, x.provider.effort)
	if in.gateway == "" {
		if x.provider.url != "" {
			in.env["ANTHROPIC_BASE_URL"] = x.provider.url
		}
		return
	}

	// The gateway waits out an outage while it holds the request, so the CLI must not give up on
	// that. Its own retries are left for a reply that breaks off.
	in.env["API_TIMEOUT_MS"] = "3600000"
	in.env["CLAUDE_CODE_MAX_RETRIES"] = "3"
	if in.Level == sandbox.None { // it has inherited the variables for the user's own provider
		for _, name := range append(claudeCloudSwitches(), "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_UNIX_SOCKET") {
			in.env[name] = ""
		}
	}
	if cloud := x.provider.cloud; cloud != nil {
		maps.Copy(in.env, cloud.env)
		in.env[cloud.api.urlVariable] = in.gateway
		in.env[cloud.keyVariable] = in.placeholder
		return
	}
	in.env["ANTHROPIC_BASE_URL"] = in.gateway
	switch {
	case x.authorize == nil:
	case x.subscription:
		in.env[claudeTokenVariable] = in.placeholder
		maps.Copy(in.env, x.login.planEnv)
	default:
		in.env["ANTHROPIC_API_KEY"] = in.placeholder
	}
}
