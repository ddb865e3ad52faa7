// Package vault keeps the stored credentials. It encrypts them on their way into the database,
// decrypts them for workflows, and tells the redactor of every secret that passes.
package vault

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Sealed is a stored credential whose fields are still encrypted.
type Sealed struct {
	Name, Type string
	Updated    time.Time
	// KeyID names the key that encrypted Content, which is the fields as JSON.
	KeyID   string
	Content []byte
}

// label binds the content to the credential's type and name. It is part of the stored format.
func (s Sealed) label() string { return "credential\x00" + s.Type + "\x00" + s.Name }

// Open decrypts the credential.
func (s Sealed) Open(key *secret.Key) (credential.Credential, error) {
	if s.KeyID != key.ID {
		const message = "the credential %q was stored with another encryption key; restore that key, or delete the credential"
		return credential.Credential{}, fmt.Errorf(message, s.Name)
	}
	var fields *value.Object
	plain, err := key.Open(s.Content, s.label())
	if err == nil {
		fields, err = value.AsObject(string(plain))
	}
	if err != nil {
		return credential.Credential{}, fmt.Errorf("the credential %q is damaged; set or delete it", s.Name)
	}
	return credential.Credential{Name: s.Name, Type: s.Type, Fields: fields}, nil
}

// Store is the database, as far as a vault needs it.
type Store interface {
	// Credentials lists the stored credentials by name.
	Credentials(ctx context.Context) ([]Sealed, error)
	// PutCredential stores a credential, in place of any other of its name.
	PutCredential(ctx context.Context, s Sealed) error
	// DeleteCredential removes a credential, and reports whether it was there.
	DeleteCredential(ctx context.Context, name string) (bool, error)
}

// Vault is safe for concurrent use.
type Vault struct {
	// HasStore reports whether there may be a database. Reading does not create one.
	HasStore func() bool
	// OpenStore returns the database, which it may create.
	OpenStore func() (Store, error)
	// Key returns the encryption key. With create, it makes one if there is none.
	Key func(create bool) (*secret.Key, error)
	// Redactor learns the secrets of every credential that is read or set.
	Redactor *secret.Redactor

	// last saves decrypting the credentials again while they stay the same.
	last atomic.Pointer[decrypted]
}

type decrypted struct {
	from []Sealed
	set  credential.Set
}

// List returns the stored credentials by name, without decrypting them.
func (v *Vault) List(ctx context.Context) ([]Sealed, error) {
	if v.last.Load() == nil && !v.HasStore() {
		return nil, nil
	}
	store, err := v.OpenStore()
	if err != nil {
		return nil, err
	}
	return store.Credentials(ctx)
}

// Read returns the credentials as they are stored now. The caller must not change the result.
//
// A credential that will not open is an error even if nothing uses it, since its secret could not be masked.
func (v *Vault) Read(ctx context.Context) (credential.Set, error) {
	sealed, err := v.List(ctx)
	if err != nil || sealed == nil {
		return nil, err
	}
	if last := v.last.Load(); last != nil && reflect.DeepEqual(sealed, last.from) {
		return last.set, nil
	}
	set, err := v.decrypt(sealed)
	if err != nil {
		return nil, err
	}
	for _, c := range set {
		c.AddTo(v.Redactor)
	}
	v.last.Store(&decrypted{sealed, set})
	return set, nil
}

func (v *Vault) decrypt(sealed []Sealed) (credential.Set, error) {
	if len(sealed) == 0 {
		return nil, nil
	}
	key, err := v.Key(false)
	if err != nil {
		return nil, fmt.Errorf("%w; restore the key or set NIGHTHERD_KEY, or else delete the stored credentials", err)
	}
	set := make(credential.Set, len(sealed))
	for i, s := range sealed {
		set[i], err = s.Open(key)
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

// CurrentRedactor returns the redactor, once it has learned the credentials that are stored now.
func (v *Vault) CurrentRedactor(ctx context.Context) (*secret.Redactor, error) {
	_, err := v.Read(ctx)
	return v.Redactor, err
}

// Set stores a credential, in place of any other of its name.
func (v *Vault) Set(ctx context.Context, c credential.Credential) error {
	store, err := v.OpenStore()
	if err != nil {
		return err
	}
	key, err := v.Key(true)
	if err != nil {
		return err
	}
	c.AddTo(v.Redactor)
	sealed := Sealed{Name: c.Name, Type: c.Type, Updated: time.Now(), KeyID: key.ID}
	sealed.Content = key.Seal([]byte(value.JSON(c.Fields)), sealed.label())
	return store.PutCredential(ctx, sealed)
}

// Delete removes a credential, and reports whether it was there.
func (v *Vault) Delete(ctx context.Context, name string) (bool, error) {
	store, err := v.OpenStore()
	if err != nil {
		return false, err
	}
	return store.DeleteCredential(ctx, name)
}
