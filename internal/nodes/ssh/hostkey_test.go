package ssh

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

// newKey returns a public key, and its line for known_hosts without the host.
func newKey(t *testing.T) (ssh.PublicKey, string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	key, err := ssh.NewPublicKey(private.Public())
	if err != nil {
		t.Fatal(err)
	}
	return key, string(ssh.MarshalAuthorizedKey(key))
}

func useKnownHosts(t *testing.T, content string) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	if err := os.Mkdir(filepath.Join(home, ".ssh"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, ".ssh", "known_hosts"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestWhichHostKeyIsAccepted(t *testing.T) {
	offered, right := newKey(t)
	_, wrong := newKey(t)
	for name, tt := range map[string]struct{ pinned, knownHosts, wantError string }{
		"pinned":                 {pinned: right, wantError: "<nil>"},
		"known":                  {knownHosts: "server.test " + right, wantError: "<nil>"},
		"known, but not pinned":  {pinned: wrong, knownHosts: "server.test " + right, wantError: "is not the credential's hostKey"},
		"known for another host": {knownHosts: "other.test " + right, wantError: "is not known"},
		"changed":                {knownHosts: "\nserver.test " + wrong, wantError: "known_hosts:2, so this may be another machine"},
		"revoked":                {knownHosts: "@revoked * " + right + "server.test " + right, wantError: "is refused"},
	} {
		useKnownHosts(t, tt.knownHosts)
		var config ssh.ClientConfig
		if err := setHostKeyCheck(&config, "Server.test:22", tt.pinned); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := fmt.Sprint(config.HostKeyCallback("", nil, offered)); !strings.Contains(got, tt.wantError) {
			t.Errorf("%s: got %q, want %q", name, got, tt.wantError)
		}
	}
}

func TestTheServerIsAskedFirstForAKeyThatCanBeChecked(t *testing.T) {
	_, key := newKey(t)
	for knownHosts, want := range map[string]string{
		"":                                   ssh.KeyAlgoED25519,
		"server.test " + key:                 ssh.KeyAlgoECDSA256,
		"@cert-authority server.test " + key: "-cert-",
	} {
		useKnownHosts(t, knownHosts)
		var config ssh.ClientConfig
		if err := setHostKeyCheck(&config, "server.test:22", ""); err != nil {
			t.Fatal(err)
		}
		if first := config.HostKeyAlgorithms[0]; !strings.Contains(first, want) {
			t.Errorf("with %q: got %s first, want %s", knownHosts, first, want)
		}
	}
}
