package cloudcli

import (
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// A property test of the whole node, in internal/nodes/cloudcli, checks that secrets are masked.
// The tests here check that other data is left alone, and two special cases.

func TestWhatIsNoSecretStays(t *testing.T) {
	t.Parallel()
	s := New(Credential{}, &sync.Map{}).Scrubber(nil)
	for _, text := range []string{
		`{"tokenUsage": {"used": 5, "inputTokens": 3}, "tokenBudget": {"total": 9}}`,
		`{"hasToken": true, "token": null, "password": "", "env": {}}`,
		`{"bearerTokenEnvVar": "MY_VAR", "key": "Enter", "author": "me", "environment": "staging"}`,
		`{"args": ["--port", "80", "--token-file", "f"]}`,
		`{"code": "type Login struct { token: string }\nconnect(password=password)\nTOKEN=$(cat f)\nthe bearer of news"}`,
		`{"urls": "ssh://git@host/x git@github.com:a/b https://host/a@b?page=2&monkey=1 http://host:3001/x task-0123456789-0123456789"}`,
	} {
		v, _ := value.Parse(text)
		if got := value.JSON(s.Value(v)); got != value.JSON(v) {
			t.Errorf("got  %s\nwant %s", got, value.JSON(v))
		}
	}
}

func TestSensitiveOutputStillLetsNobodyIn(t *testing.T) {
	t.Parallel()
	v, _ := value.Parse(`{"env": {"API_TOKEN": "theirs", "MINE": "` + stubKey + `", "` + browserTokenVariable + `": "never looked up"}}`)
	got := value.JSON(New(Credential{APIKey: stubKey}, &sync.Map{}).Scrubber(v).Sensitive(v))
	if want := `{"env":{"API_TOKEN":"theirs","MINE":"[redacted]","` + browserTokenVariable + `":"[redacted]"}}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestALongErrorIsNotCutThroughASecret(t *testing.T) {
	t.Parallel()
	scrubber := New(Credential{Password: stubPassword}, &sync.Map{}).Scrubber(nil)
	got := scrubber.Message(strings.Repeat("é", maxErrorText/2-4) + stubPassword + strings.Repeat("x", 9000))
	if strings.Contains(got, stubPassword[:4]) || len(got) > maxErrorText+len("…") {
		t.Errorf("it has %d bytes, and ends in %q", len(got), got[len(got)-20:])
	}
}
