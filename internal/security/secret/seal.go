// Package secret keeps secrets from where they do not belong, in two ways.
//
// A [Redactor] masks them in what is shown to people or sent to a model. That cannot be undone, so
// it is never applied to the data that passes between steps. A [Key] seals, that is encrypts, what
// has to be stored exactly: credentials, and the data that a resumed execution needs.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Key seals and opens secrets with AES-256-GCM.
type Key struct {
	// ID names the key without revealing it. Stored beside each sealed value,
	// it tells a wrong key from a damaged value.
	ID   string
	aead cipher.AEAD
}

// ParseKey reads a key written as 64 hexadecimal digits.
func ParseKey(text string) (*Key, error) {
	raw, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != 32 {
		return nil, errors.New("an encryption key is 64 hexadecimal digits")
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(raw)
	return &Key{ID: hex.EncodeToString(sum[:6]), aead: aead}, nil
}

// LoadKey reads the key file at path.
func LoadKey(path string) (*Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the encryption key: %w", err)
	}
	key, err := ParseKey(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// CreateKey writes a new key file at path, unless there is one. The file
// appears whole or not at all, so racing processes agree on one key.
func CreateKey(path string) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	raw := make([]byte, 32)
	rand.Read(raw)
	_, err = fmt.Fprintf(f, "%x\n", raw)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Seal encrypts plain. The result opens only with the same label, so a sealed
// value cannot be moved to another row.
func (k *Key) Seal(plain []byte, label string) []byte {
	return k.aead.Seal(nil, nil, plain, []byte(label))
}

// Open decrypts what [Key.Seal] returned.
func (k *Key) Open(sealed []byte, label string) ([]byte, error) {
	return k.aead.Open(nil, nil, sealed, []byte(label))
}
