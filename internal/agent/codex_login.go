package agent

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func codexDir() string { return homePath("CODEX_HOME", ".codex") }

func codexLogin(string) (*login, error) {
	path := filepath.Join(codexDir(), "auth.json")
	file, err := readLoginFile(path)
	key := textAt(file, "OPENAI_API_KEY")
	if textAt(file, "tokens.access_token") == "" || file.Get("auth_mode") == "apikey" {
		if key == "" {
			return nil, err
		}
		return fixedLogin(path, key, bearer(key)), nil
	}
	return &login{
		source: path, mode: "login", subscription: true, url: "https://chatgpt.com/backend-api/codex", renew: []string{"debug", "models"},
		read: func() (token, error) {
			file, err := readLoginFile(path)
			secret := textAt(file, "tokens.access_token")
			t := token{secrets: []string{secret, textAt(file, "tokens.refresh_token"), textAt(file, "tokens.id_token")}, header: bearer(secret), expires: jwtExpiry(secret)}
			if account := textAt(file, "tokens.account_id"); account != "" {
				t.header.Set("ChatGPT-Account-Id", account)
			}
			return t, err
		},
	}, nil
}

// jwtExpiry returns the zero time if the token does not say.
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

// codexGateway points Codex at the gateway.
func codexGateway(in *invocation, set func(key, toml string)) {
	if in.gateway != "" {
		set("model_provider", `"nightherd"`)
		set("model_providers.nightherd", fmt.Sprintf(
			`{name="nightherd",base_url=%s,env_key="CODEX_API_KEY",wire_api="responses",request_max_retries=2,stream_max_retries=1}`, value.JSON(in.gateway)))
	}
	if in.gateway != "" && in.access.authorize != nil {
		in.env["CODEX_API_KEY"] = in.placeholder
	}
}
