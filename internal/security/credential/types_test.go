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
	for _, pasted := range []string{key, "\uFEFF" + strings.ReplaceAll(key, "\n", "\r\n"), strings.ReplaceAll(key, "\n", " "), strings.ReplaceAll(key, "\n", `\n`)} {
		if _, err := check(SSHPrivateKey, "host", "::1", "port", value.Int(22), "username", "me", "privateKey", pasted, "passphrase", "unneeded"); err != nil {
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
	json := value.NewObject("headers", value.NewObject("Accept", "application/json", "Authorization", "Token abcdefgh"), "qs", value.NewObject("v", "2"))
	c, err := check(HTTPCustom, "json", json)
	if got, want := c.Secrets(), []string{value.JSON(json), "Token abcdefgh", "abcdefgh"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
