package credential

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/nightherd-dev/nightherd/internal/value"
)

func sshTypes() []Type {
	server := []Field{
		{Name: "host", Prompt: "Host", Required: true, check: checkHost},
		{Name: "port", Prompt: "Port (empty for 22)", check: checkPort},
		{Name: "username", Prompt: "User name", Required: true, check: checkOneLine},
	}
	password := Field{Name: "password", Prompt: "Password", Required: true, Secret: true, check: checkOneLine, keepSpaces: true}
	privateKey := Field{Name: "privateKey", Prompt: "File with the private key", Required: true, Secret: true, File: true}
	passphrase := Field{Name: "passphrase", Prompt: "Passphrase (empty for none)", Secret: true, check: checkOneLine, keepSpaces: true}
	hostKey := Field{Name: "hostKey", Prompt: "The server's public key (empty to use known_hosts)", check: checkHostKeys}
	return []Type{
		{Name: SSHPassword, Fields: slices.Concat(server, []Field{password, hostKey})},
		{Name: SSHPrivateKey, Fields: slices.Concat(server, []Field{privateKey, passphrase, hostKey}), checkTogether: checkSigner},
	}
}

func checkHostKeys(text string) error {
	_, err := HostKeys(text)
	return err
}

func checkSigner(fields *value.Object) error {
	_, err := Signer(fields)
	return err
}

func checkHost(host string) error {
	if _, err := netip.ParseAddr(host); err != nil && strings.ContainsAny(host, ":/@[] ") {
		return errors.New("expected only a name or an address; the port and the user have fields of their own")
	}
	return checkOneLine(host)
}

func checkPort(text string) error {
	if port, err := strconv.ParseUint(text, 10, 16); err != nil || port == 0 {
		return errors.New("expected a number from 1 to 65535")
	}
	return nil
}

// HostKeys reads the field hostKey: public keys, one a line, as in a .pub file or
// as ssh-keyscan prints them.
func HostKeys(text string) ([]ssh.PublicKey, error) {
	var keys []ssh.PublicKey
	for rest := []byte(strings.TrimPrefix(text, "\uFEFF")); len(rest) > 0; {
		key, _, _, after, err := ssh.ParseAuthorizedKey(rest)
		if err != nil {
			break
		}
		keys = append(keys, key)
		rest = after
	}
	if keys == nil {
		return nil, errors.New(`expected a public key such as "ssh-ed25519 AAAA…", not its fingerprint`)
	}
	return keys, nil
}

// Signer returns the key of an sshPrivateKey credential.
func Signer(fields *value.Object) (ssh.Signer, error) {
	key := restoreLines(value.Text(fields.Get("privateKey")))
	passphrase := value.Text(fields.Get("passphrase"))
	signer, err := ssh.ParsePrivateKey(key)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if passphrase == "" {
			return nil, errors.New("passphrase: it is required, since the key is encrypted")
		}
		signer, err = ssh.ParsePrivateKeyWithPassphrase(key, []byte(passphrase))
	}
	switch {
	case errors.Is(err, x509.IncorrectPasswordError):
		return nil, errors.New("passphrase: it does not open the key")
	case err != nil:
		return nil, fmt.Errorf("privateKey: expected a private key in OpenSSH's or the PEM format: %w", err)
	}
	return signer, nil
}

// restoreLines mends a key that was pasted into a field of one line, where its line
// breaks became spaces or \n.
func restoreLines(key string) []byte {
	key = strings.ReplaceAll(strings.TrimPrefix(key, "\uFEFF"), `\n`, "\n")
	parts := strings.Split(key, "-----")
	if len(parts) != 5 || strings.Contains(parts[2], ":") { // the headers of an old encrypted key have spaces
		return []byte(key)
	}
	begin, body, end := parts[1], parts[2], parts[3]
	return fmt.Appendf(nil, "-----%s-----\n%s\n-----%s-----\n", begin, strings.Join(strings.Fields(body), "\n"), end)
}
