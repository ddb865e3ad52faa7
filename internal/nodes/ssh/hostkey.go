package ssh

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
)

// hostKeyError is a server that could not prove who it is. Nothing has been sent to it.
type hostKeyError struct{ text string }

func (e *hostKeyError) Error() string { return e.text }

func untrusted(address string, key ssh.PublicKey, problem, remedy string) error {
	return &hostKeyError{fmt.Sprintf("the host key of %s %s. It offers %q, with the fingerprint %s. If `ssh-keygen -lf` on the server shows the same for its key in /etc/ssh, %s",
		address, problem, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), ssh.FingerprintSHA256(key), remedy)}
}

// trust makes config accept only the pinned keys or, if there are none, what
// known_hosts has for address.
func trust(config *ssh.ClientConfig, address, pinned string) error {
	if pinned == "" {
		return trustKnownHosts(config, address)
	}
	keys, err := credential.HostKeys(pinned)
	config.HostKeyAlgorithms = algorithms(keys, false)
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return bytes.Equal(k.Marshal(), key.Marshal()) }) {
			return nil
		}
		return untrusted(address, key, "is not the credential's hostKey, so this may be another machine", "store the credential again with that hostKey")
	}
	return err
}

func trustKnownHosts(config *ssh.ClientConfig, address string) error {
	files := []string{"/etc/ssh/ssh_known_hosts"}
	if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".ssh", "known_hosts"))
	}
	check, err := knownhosts.New(slices.DeleteFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, os.ErrNotExist)
	})...)
	if err != nil {
		return fmt.Errorf("%w; mend that, or give the credential a hostKey", err)
	}
	// Entries are matched by name alone. OpenSSH writes that in lower case.
	verify := func(key ssh.PublicKey) error { return check(strings.ToLower(address), &net.TCPAddr{}, key) }

	// The refusal of a key that nobody has lists those that would do.
	var keys []ssh.PublicKey
	certified := false
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // it has the right size
	if refusal, ok := errors.AsType[*knownhosts.KeyError](verify(nobody)); ok {
		for _, known := range refusal.Want {
			keys, certified = append(keys, known.Key), certified || isAuthority(known)
		}
	}
	config.HostKeyAlgorithms = algorithms(keys, certified)
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		err := verify(key)
		switch refusal, ok := errors.AsType[*knownhosts.KeyError](err); {
		case err == nil:
			return nil
		case !ok:
			return &hostKeyError{fmt.Sprintf("the host key of %s is refused: %v", address, err)}
		case len(refusal.Want) == 0:
			return untrusted(address, key, "is not known", "log in once with ssh, which adds it to ~/.ssh/known_hosts, or store it as the credential's hostKey")
		default:
			old := refusal.Want[0]
			return untrusted(address, key, fmt.Sprintf("is not the one in %s:%d, so this may be another machine", old.Filename, old.Line),
				fmt.Sprintf("remove the old one with `ssh-keygen -R '%s'` and log in once with ssh", knownhosts.Normalize(address)))
		}
	}
	return nil
}

func isAuthority(known knownhosts.KnownKey) bool {
	content, _ := os.ReadFile(known.Filename) // it has just been read
	lines := strings.Split(string(content), "\n")
	return known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority")
}

// algorithms puts first those of the keys that are known. A server has several keys,
// and shows the first that the client asks for.
func algorithms(keys []ssh.PublicKey, certified bool) []string {
	var certificates, known, others []string
	for _, name := range append([]string{ssh.KeyAlgoED25519}, ssh.SupportedAlgorithms().HostKeys...) {
		fits := func(key ssh.PublicKey) bool {
			return key.Type() == name || key.Type() == ssh.KeyAlgoRSA && strings.HasPrefix(name, "rsa-sha2-")
		}
		switch {
		case strings.Contains(name, "-cert-"):
			if certified {
				certificates = append(certificates, name)
			}
		case slices.Contains(known, name) || slices.Contains(others, name):
		case slices.ContainsFunc(keys, fits):
			known = append(known, name)
		default:
			others = append(others, name)
		}
	}
	return slices.Concat(certificates, known, others)
}
