package credential

import (
	"encoding/base64"
	"slices"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestOnlyTheSecretPartsOfCustomAuthenticationAreSecrets(t *testing.T) {
	for _, c := range []struct {
		key, text string
		want      []string
	}{
		{"anthropic-version", "2023-06-01", nil},
		{"Accept", "application/vnd.api+json", nil},
		{"grant_type", "client_credentials", nil},
		{"token_url", "https://login.example.com/oauth/token", nil},
		{"X-Region", "eu-west-1", nil},
		{"X-Tenant-Id", "7f3a9c1e-55b0-4d2e", nil},
		{"X-Stage", "production-cluster", nil},
		{"since", "2024-01-15", nil},
		{"X-Api-Key", "plain-words-here", []string{"plain-words-here"}},
		{"password", "postgres", []string{"postgres"}},
		{"session_id", "7f3a9c1e-55b0-4d2e", []string{"7f3a9c1e-55b0-4d2e"}},
		{"X-Unknown", "Xk4!pQ9z", []string{"Xk4!pQ9z"}},
		{"hook_url", "https://chat.example.com/T0/aZ9x8Yw7", []string{"https://chat.example.com/T0/aZ9x8Yw7"}},
		{"Authorization", "Basic bWU6WGs0IXBROXo=", []string{"Basic bWU6WGs0IXBROXo=", "bWU6WGs0IXBROXo=", "Xk4!pQ9z"}},
	} {
		if got := customParts(value.JSON(value.NewObject("headers", value.NewObject(c.key, c.text)))); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.key, got, c.want)
		}
	}
}

func TestABasicLoginIsMaskedInBase64HoweverShortItsPassword(t *testing.T) {
	for user, password := range map[string]string{"deploy": "Xk4!pQ9z", "admin": "pw", "postgres": "postgres", "sk_live_8Hq2Lm9X": ""} {
		c, err := check(HTTPBasic, "user", user, "password", password)
		if err != nil {
			t.Fatal(err)
		}
		var redactor secret.Redactor
		c.AddTo(&redactor)
		header := "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
		if got, want := redactor.Text(header), "Basic "+secret.Mask; got != want {
			t.Errorf("%s: got %q, want %q", user, got, want)
		}
		if isMasked := redactor.Text(user) != user; isMasked != (password == "") {
			t.Errorf("%s: the user name is masked: %v", user, isMasked)
		}
	}
}
