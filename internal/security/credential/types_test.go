package credential

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func check(typ string, pairs ...any) (Credential, error) {
	t, _ := FindType(typ)
	fields, err := t.Check(value.NewObject(pairs...))
	return Credential{Type: typ, Fields: fields}, err
}

func TestAKeyIsReadHoweverItWasPasted(t *testing.T) {
	_, private, _ := ed25519.GenerateKey(nil)
	block, _ := ssh.MarshalPrivateKey(private, "")
	key := string(pem.EncodeToMemory(block))
	withBreaks := func(lineBreak string) string { return strings.ReplaceAll(key, "\n", lineBreak) }
	login := []any{"host", "::1", "port", value.Int(22), "username", "me", "passphrase", "unneeded"}
	for _, pasted := range []string{key, "\uFEFF" + withBreaks("\r\n"), withBreaks(" "), withBreaks(`\n`)} {
		if _, err := check(SSHPrivateKey, append(login, "privateKey", pasted)...); err != nil {
			t.Errorf("%.50q: %v", pasted, err)
		}
	}
}

func TestMistakesAreNamedWhenACredentialIsStored(t *testing.T) {
	_, private, _ := ed25519.GenerateKey(nil)
	block, _ := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("right"))
	login := []any{"host", "a.test", "username", "me", "privateKey", string(pem.EncodeToMemory(block))}
	for want, change := range map[string][]any{
		"passphrase: it is required":         nil,
		"passphrase: it does not open":       {"passphrase", "wrong"},
		"privateKey: expected a private key": {"privateKey", "ssh-ed25519 AAAA"},
		"host: expected only a name":         {"host", "a.test:22"},
		"port: expected a number":            {"port", "65536"},
		"hostKey: expected a public key":     {"hostKey", "SHA256:abc"},
	} {
		if _, err := check(SSHPrivateKey, slices.Concat(login, change)...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := check(HTTPHeader, "name", "X-Key:", "value", "a"); err == nil {
		t.Error("a header's name may have a colon")
	}
	if _, err := check(HTTPCustom, "json", `{"header": {"X-Key": "hidden"}}`); err == nil || strings.Contains(err.Error(), "hidden") {
		t.Errorf("got %v, want an error that quotes nothing", err)
	}
}

func TestThePartsOfASecretAreSecrets(t *testing.T) {
	headers := value.NewObject("Accept", "application/json", "Authorization", "Token abcdefgh")
	json := value.NewObject("headers", headers, "qs", value.NewObject("v", "2"))
	c, err := check(HTTPCustom, "json", json)
	if got, want := c.Secrets(), []string{value.JSON(json), "Token abcdefgh", "abcdefgh"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestACredentialIsFoundByItsNameOrAsTheOnlyOne(t *testing.T) {
	stored := Set{
		{Name: "work", Type: OpenAI, Fields: value.NewObject("apiKey", "first")},
		{Name: "home", Type: OpenAI, Fields: value.NewObject("apiKey", "second")},
		{Name: "only", Type: Anthropic, Fields: value.NewObject("apiKey", "third")},
	}
	for _, c := range []struct{ typ, name, want string }{
		{OpenAI, "home", "second"},
		{Anthropic, "", "third"},
		{OpenAI, "", "there are 2 credentials"},
		{OpenAI, "workk", `did you mean "work"?`},
		{Anthropic, "home", "add it with"},
		{Google, "", "add one with"},
	} {
		fields, err := stored.Find(c.typ, c.name)
		if got := fmt.Sprint(fields.Get("apiKey"), err); !strings.Contains(got, c.want) {
			t.Errorf("%s %q: got %s, want %s", c.typ, c.name, got, c.want)
		}
	}
}
