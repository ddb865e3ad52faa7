package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func key(digit string) *secret.Key { return must(secret.ParseKey(strings.Repeat(digit, 64))) }

// restore builds a database from a dump of one that a release wrote.
func restore(t *testing.T, dump string, changes ...string) string {
	path := filepath.Join(t.TempDir(), "nightherd.db")
	db := must(sql.Open("sqlite", path+"?_pragma=journal_mode(WAL)"))
	defer db.Close()
	must(db.Exec(string(must(os.ReadFile(dump))) + strings.Join(changes, ";")))
	return path
}

func TestEveryStoredFormatOpens(t *testing.T) {
	dumps := must(filepath.Glob("testdata/format-*.sql"))
	if migrations := must(filepath.Glob("migrations/*.sql")); len(dumps) != len(migrations) {
		t.Fatalf("%d formats, but dumps of %d", len(migrations), len(dumps))
	}
	for _, dump := range dumps {
		s := must(store.Open(t.Context(), restore(t, dump), store.Options{}))
		defer s.Close()
		c := must(must(s.Credentials(t.Context()))[0].Open(key("1")))
		const want = `work anthropicApi {"apiKey":"sk-test-stored","url":"http://127.0.0.1:9"}`
		if got := c.Name + " " + c.Type + " " + value.JSON(c.Fields); got != want {
			t.Errorf("%s: got %s, want %s", dump, got, want)
		}
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	path := restore(t, "testdata/format-1.sql", "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")
	before := must(os.ReadFile(path))
	if _, err := store.Open(t.Context(), path, store.Options{}); err == nil || !strings.Contains(err.Error(), "upgrade nightherd") {
		t.Errorf("got %v", err)
	}
	if !bytes.Equal(before, must(os.ReadFile(path))) {
		t.Error("the file changed")
	}
}

func TestACredentialThatWillNotOpenSaysWhy(t *testing.T) {
	s := must(store.Open(t.Context(), restore(t, "testdata/format-1.sql", "UPDATE credentials SET name = 'renamed'"), store.Options{}))
	defer s.Close()
	sealed := must(s.Credentials(t.Context()))[0]
	for digit, want := range map[string]string{"1": "is damaged", "2": "another encryption key"} {
		if _, err := sealed.Open(key(digit)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFirstUsesMayRace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	var users sync.WaitGroup
	for name := range strings.SplitSeq("abcdefgh", "") {
		users.Go(func() {
			s := must(store.Open(t.Context(), path, store.Options{}))
			defer s.Close()
			v := vault.Vault{
				OpenStore: func() (vault.Store, error) { return s, nil },
				Key:       func(bool) (*secret.Key, error) { return key("1"), nil },
				Redactor:  &secret.Redactor{},
			}
			c := credential.Credential{Name: name, Type: credential.OpenAI, Fields: value.NewObject("apiKey", "sk-plain")}
			if err := v.Set(t.Context(), c); err != nil {
				t.Error(err)
			}
		})
	}
	users.Wait()
	s := must(store.Open(t.Context(), path, store.Options{}))
	defer s.Close()
	if n := len(must(s.Credentials(t.Context()))); n != 8 || bytes.Contains(must(os.ReadFile(path)), []byte("sk-plain")) {
		t.Errorf("%d of 8 credentials were stored, or one is in the clear", n)
	}
}

func TestAStateChangesWholeOrNotAtAll(t *testing.T) {
	path := restore(t, "testdata/format-2.sql")
	var users sync.WaitGroup
	for i := range 8 {
		users.Go(func() {
			s := must(store.Open(t.Context(), path, store.Options{}))
			defer s.Close()
			var refusal error
			if i%2 == 1 {
				refusal = errors.New("no")
			}
			err := s.Write(t.Context(), func(tx store.Tx) error {
				return tx.UpdateState(t.Context(), store.StateChange{
					Workflow: "id:w1", Key: "global", Untrusted: map[int]string{4: "a webhook"}[i],
					Update: func(old *value.Object) (*value.Object, error) {
						return value.NewObject("runs", value.Float(old.Get("runs").(value.Number).Float()+1)), refusal
					},
				})
			})
			if !errors.Is(err, refusal) {
				t.Errorf("got %v, want %v", err, refusal)
			}
		})
	}
	users.Wait()
	s := must(store.Open(t.Context(), path, store.Options{}))
	defer s.Close()
	got, untrusted, err := s.State(t.Context(), "id:w1", "global")
	if value.JSON(got) != `{"runs":5}` || untrusted != "a webhook" || err != nil {
		t.Errorf("got %s from %q, %v", value.JSON(got), untrusted, err)
	}
	if other, _, err := s.State(t.Context(), "id:w2", "global"); other != nil || err != nil {
		t.Errorf("another workflow has %s", value.JSON(other))
	}
}
