package standin

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"strings"

	"golang.org/x/crypto/ssh"
)

// sshKey is a key pair.
type sshKey struct {
	signer ssh.Signer
	// private and public are the two keys as OpenSSH keeps them in files.
	private, public string
}

// newEd25519Key returns a new key, whose private half is encrypted unless the passphrase is empty.
func newEd25519Key(passphrase string) (*sshKey, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	return encodeKey(key, passphrase)
}

func newECDSAKey() (*sshKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	return encodeKey(key, "")
}

func encodeKey(key crypto.PrivateKey, passphrase string) (*sshKey, error) {
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, err
	}
	var block *pem.Block
	if passphrase == "" {
		block, err = ssh.MarshalPrivateKey(key, "")
	} else {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	if err != nil {
		return nil, err
	}
	return &sshKey{
		signer:  signer,
		private: string(pem.EncodeToMemory(block)),
		public:  strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))),
	}, nil
}

// certifyHost returns a certificate, signed with k, which says that hostKey belongs to host.
func (k *sshKey) certifyHost(hostKey *sshKey, host string) (string, error) {
	certificate := &ssh.Certificate{
		Key:             hostKey.signer.PublicKey(),
		CertType:        ssh.HostCert,
		ValidPrincipals: []string{host},
		ValidBefore:     ssh.CertTimeInfinity,
	}
	if err := certificate.SignCert(rand.Reader, k.signer); err != nil {
		return "", err
	}
	return string(ssh.MarshalAuthorizedKey(certificate)), nil
}
