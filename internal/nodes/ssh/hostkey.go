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

// hostKeyError reports a server that could not prove who it is. No credential has been sent to it.
type hostKeyError struct{ message string }

func (e *hostKeyError) Error() string { return e.message }

// untrustedKeyError shows the key that a server has offered, so that the user can check it.
func untrustedKeyError(address string, key ssh.PublicKey, problem, remedy string) error {
	const format = "the host key of %s %s. It offers %q, with the fingerprint %s. " +
		"If `ssh-keygen -lf` on the server shows the same for its key in /etc/ssh, %s"
	offered := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
	return &hostKeyError{fmt.Sprintf(format, address, problem, offered, ssh.FingerprintSHA256(key), remedy)}
}

// setHostKeyCheck makes config accept only the keys that the credential pins. If it pins none,
// config accepts what the known_hosts files have for the address.
func setHostKeyCheck(config *ssh.ClientConfig, address, pinned string) error {
	if pinned == "" {
		return trustKnownHosts(config, address)
	}
	return trustPinnedKeys(config, address, pinned)
}

func trustPinnedKeys(config *ssh.ClientConfig, address, pinned string) error {
	keys, err := credential.HostKeys(pinned)
	if err != nil {
		return err
	}
	config.HostKeyAlgorithms = hostKeyAlgorithms(keys, false)
	config.HostKeyCallback = func(_ string, _ net.Addr, offered ssh.PublicKey) error {
		for _, key := range keys {
			if bytes.Equal(key.Marshal(), offered.Marshal()) {
				return nil
			}
		}
		const problem = "is not the credential's hostKey, so this may be another machine"
		return untrustedKeyError(address, offered, problem, "store the credential again with that hostKey")
	}
	return nil
}

func trustKnownHosts(config *ssh.ClientConfig, address string) error {
	check, err := knownhosts.New(knownHostsFiles()...)
	if err != nil {
		return fmt.Errorf("%w; mend that, or give the credential a hostKey", err)
	}
	// Entries are matched by the host's name alone, which OpenSSH writes in lower case.
	verify := func(key ssh.PublicKey) error { return check(strings.ToLower(address), &net.TCPAddr{}, key) }

	entries := acceptedEntries(verify)
	var keys []ssh.PublicKey
	for _, entry := range entries {
		keys = append(keys, entry.Key)
	}
	config.HostKeyAlgorithms = hostKeyAlgorithms(keys, slices.ContainsFunc(entries, isCertificateAuthority))
	config.HostKeyCallback = func(_ string, _ net.Addr, offered ssh.PublicKey) error {
		if err := verify(offered); err != nil {
			return explainKnownHostsError(err, address, offered)
		}
		return nil
	}
	return nil
}

// knownHostsFiles returns the system's file and the user's, as far as they exist.
func knownHostsFiles() []string {
	files := []string{"/etc/ssh/ssh_known_hosts"}
	if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".ssh", "known_hosts"))
	}
	return slices.DeleteFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, os.ErrNotExist)
	})
}

// acceptedEntries returns the entries of known_hosts that verify would accept. The library has no way
// to list them, except in the error for a wrong key, so this offers a key of all zeros.
func acceptedEntries(verify func(ssh.PublicKey) error) []knownhosts.KnownKey {
	wrongKey, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // Only a wrong size would fail.
	keyErr, ok := errors.AsType[*knownhosts.KeyError](verify(wrongKey))
	if !ok {
		return nil
	}
	return keyErr.Want
}

func explainKnownHostsError(err error, address string, offered ssh.PublicKey) error {
	keyErr, ok := errors.AsType[*knownhosts.KeyError](err)
	if !ok {
		return &hostKeyError{fmt.Sprintf("the host key of %s is refused: %v", address, err)}
	}
	if len(keyErr.Want) == 0 {
		const remedy = "log in once with ssh, which adds it to ~/.ssh/known_hosts, or store it as the credential's hostKey"
		return untrustedKeyError(address, offered, "is not known", remedy)
	}
	entry := keyErr.Want[0]
	problem := fmt.Sprintf("is not the one in %s:%d, so this may be another machine", entry.Filename, entry.Line)
	remedy := fmt.Sprintf("remove the old one with `ssh-keygen -R '%s'` and log in once with ssh", knownhosts.Normalize(address))
	return untrustedKeyError(address, offered, problem, remedy)
}

// isCertificateAuthority reads an entry's line again, because the library does not pass its marker on.
func isCertificateAuthority(entry knownhosts.KnownKey) bool {
	content, _ := os.ReadFile(entry.Filename) // The library has just read this file.
	lines := strings.Split(string(content), "\n")
	if entry.Line > len(lines) {
		return false
	}
	return strings.HasPrefix(strings.TrimSpace(lines[entry.Line-1]), "@cert-authority")
}

// hostKeyAlgorithms lists the algorithms to ask a server for. A server has several keys, and shows
// the first that the client asks for. So certificates come first if an authority is trusted, then
// the algorithms of the keys that are known, and then the rest.
func hostKeyAlgorithms(knownKeys []ssh.PublicKey, hasAuthority bool) []string {
	others := slices.DeleteFunc(ssh.SupportedAlgorithms().HostKeys, func(name string) bool { return name == ssh.KeyAlgoED25519 })
	byPreference := append([]string{ssh.KeyAlgoED25519}, others...)

	var certificates, known, unknown []string
	for _, algorithm := range byPreference {
		fits := func(key ssh.PublicKey) bool { return signsWith(key, algorithm) }
		switch {
		case strings.Contains(algorithm, "-cert-"):
			certificates = append(certificates, algorithm)
		case slices.ContainsFunc(knownKeys, fits):
			known = append(known, algorithm)
		default:
			unknown = append(unknown, algorithm)
		}
	}
	if !hasAuthority {
		return slices.Concat(known, unknown)
	}
	return slices.Concat(certificates, known, unknown)
}

// signsWith reports whether a key can be used with an algorithm. Only RSA keys have several.
func signsWith(key ssh.PublicKey, algorithm string) bool {
	if key.Type() == ssh.KeyAlgoRSA && strings.HasPrefix(algorithm, "rsa-sha2-") {
		return true
	}
	return key.Type() == algorithm
}
