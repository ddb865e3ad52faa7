package agent

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

func claudeDir() string { return homePath("CLAUDE_CONFIG_DIR", ".claude") }

func claudeSettings() string { return filepath.Join(homePath("CLAUDE_CONFIG_DIR", ""), ".claude.json") }

func claudeLogin(string) (*login, error) {
	if secret := strings.TrimSpace(os.Getenv("CLAUDE_CODE_OAUTH_TOKEN")); secret != "" {
		l := fixedLogin("$CLAUDE_CODE_OAUTH_TOKEN", secret, bearer(secret))
		l.mode, l.subscription = "token", true
		return l, nil
	}
	path := filepath.Join(claudeDir(), ".credentials.json")
	file, err := readLoginFile(path)
	if err != nil {
		return nil, err
	}
	if textAt(file, "claudeAiOauth.accessToken") == "" {
		// A Console login leaves an API key among the settings.
		file, err := readLoginFile(claudeSettings())
		if key := textAt(file, "primaryApiKey"); key != "" {
			return fixedLogin(claudeSettings(), key, anthropicKey(key)), nil
		}
		return nil, err
	}
	return &login{source: path, mode: "login", subscription: true, renew: []string{"auth", "status"}, read: func() (token, error) {
		file, err := readLoginFile(path)
		secret := textAt(file, "claudeAiOauth.accessToken")
		t := token{secrets: []string{secret, textAt(file, "claudeAiOauth.refreshToken")}, header: bearer(secret)}
		if ms := countAt(file, "claudeAiOauth.expiresAt"); ms > 0 {
			t.expires = time.UnixMilli(ms)
		}
		return t, err
	}}, nil
}

// claudeGateway points Claude Code at the gateway.
func claudeGateway(in *invocation) {
	in.env["CLAUDE_CODE_MAX_RETRIES"] = "2" // or a bad key takes three minutes to fail
	if in.gateway != "" {
		in.env["ANTHROPIC_BASE_URL"] = in.gateway
	}
	switch {
	case in.gateway == "" || in.access.authorize == nil:
	case in.access.subscription:
		in.env["CLAUDE_CODE_OAUTH_TOKEN"] = in.placeholder
	default:
		in.env["ANTHROPIC_API_KEY"] = in.placeholder
	}
}
