package secret_test

import (
	"encoding/base64"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// A small alphabet makes secrets overlap each other and their own beginnings.
func letters(r *rand.Rand, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = "xwz"[r.IntN(3)]
	}
	return string(b)
}

func TestNoSecretSurvivesAnySplitOfWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		var redactor secret.Redactor
		secrets := []string{letters(r, 6+r.IntN(3)), letters(r, 6+r.IntN(10))}
		redactor.Add(secrets[0])
		redactor.Add(secrets[1])
		text := letters(r, r.IntN(9)) + secrets[r.IntN(2)] + letters(r, r.IntN(30)) + secrets[r.IntN(2)][r.IntN(3):]

		var out strings.Builder
		w := redactor.Writer(&out)
		for rest := text; rest != ""; {
			n := 1 + r.IntN(min(len(rest), 9))
			if _, err := w.Write([]byte(rest[:n])); err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		got := out.String()
		if strings.Contains(got, secrets[0]) || strings.Contains(got, secrets[1]) || got != redactor.Text(text) {
			t.Fatalf("secrets %q in %q: streamed %q, whole %q", secrets, text, got, redactor.Text(text))
		}
	}
}

func TestOtherTextIsUntouched(t *testing.T) {
	var redactor secret.Redactor
	redactor.Add("sk-test-secret")
	redactor.Add("x") // a local server's dummy key
	if got, want := redactor.Text("x sk-test-secret! sk-test-secre"), "x [redacted]! sk-test-secre"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEncodedSecretsAreRedacted(t *testing.T) {
	const key = `sk-"quoted"/and+long enough`
	var redactor secret.Redactor
	redactor.Add(key)
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	for _, form := range []string{value.JSON(key), url.QueryEscape(key), encode(key), encode("a" + key + "b"), encode("a:" + key)} {
		if got := redactor.Text(form); !strings.Contains(got, secret.Mask) {
			t.Errorf("%q was left as %q", form, got)
		}
	}
	item := value.NewObject(key, []any{"Bearer " + key})
	if got, want := value.JSON(redactor.Value(item)), `{"[redacted]":["Bearer [redacted]"]}`; got != want || !item.Has(key) {
		t.Errorf("got %s, want %s and the original unchanged", got, want)
	}
}

func TestSealedValuesOpenOnlyWithTheirKeyAndLabel(t *testing.T) {
	load := func(path string) *secret.Key {
		if err := secret.CreateKey(path); err != nil {
			t.Fatal(err)
		}
		key, err := secret.LoadKey(path)
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	path := filepath.Join(t.TempDir(), "key")
	sealed := load(path).Seal([]byte("plain"), "row 1")

	if plain, err := load(path).Open(sealed, "row 1"); string(plain) != "plain" || err != nil {
		t.Errorf("a second CreateKey changed the key: %q, %v", plain, err)
	}
	if _, err := load(path).Open(sealed, "row 2"); err == nil {
		t.Error("it opened under another label")
	}
	if _, err := load(path+"2").Open(sealed, "row 1"); err == nil {
		t.Error("it opened with another key")
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key file is %v, %v; want mode 0600", info, err)
	}
}

func TestALoginInBase64IsMaskedAtEveryAlignment(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	printable := func(n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = byte('!' + r.IntN(94))
		}
		return string(b)
	}
	for range 2000 {
		login := printable(3+r.IntN(5)) + ":" + printable(2+r.IntN(9))
		var redactor secret.Redactor
		redactor.AddEncoded(login)
		before, after := printable(r.IntN(7)), printable(r.IntN(7))
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			masked := redactor.Text(encoding.EncodeToString([]byte(before + login + after)))
			// What stays is the text around the login, and the one character on each side that it shares.
			left, right, found := strings.Cut(masked, secret.Mask)
			if !found || len(left) > (8*len(before)+5)/6 || len(strings.TrimRight(right, "=")) > (8*len(after)+5)/6+1 {
				t.Fatalf("%q between %q and %q gives %q", login, before, after, masked)
			}
		}
		if redactor.Text(login) != login {
			t.Fatalf("the plain text %q is masked", login)
		}
	}
}

func TestOrdinaryWordsAreToldFromRealSecrets(t *testing.T) {
	for _, word := range []string{"ollama", "postgres", "Password", "CHANGEME", "minioadmin", "123456", "not-needed", "lm-studio"} {
		if !secret.IsOrdinary(word) {
			t.Errorf("%q counts as a real secret", word)
		}
	}
	for strong := range strings.FieldsSeq("Xk4!pQ9z hunter22 pAssWord xkqzvbnm abcdefghijklmnop correct-horse 4829103755 pässword") {
		if secret.IsOrdinary(strong) {
			t.Errorf("%q counts as an ordinary word", strong)
		}
	}
}

func TestWhatAChildLearnsStaysWithIt(t *testing.T) {
	var process secret.Redactor
	process.Add("postgres")
	step := process.Child()
	step.Give("postgres")
	step.Add("request-key-1")
	process.Add("stored-key-1")

	const text = "postgres request-key-1 stored-key-1"
	if got, want := step.Text(text), "[redacted] [redacted] [redacted]"; got != want {
		t.Errorf("the child gives %q, want %q", got, want)
	}
	if got, want := process.Text(text), "postgres request-key-1 [redacted]"; got != want {
		t.Errorf("the parent gives %q, want %q", got, want)
	}
	if got, want := step.Own(), []string{"postgres", "request-key-1"}; !slices.Equal(got, want) {
		t.Errorf("the child's own secrets are %q, want %q", got, want)
	}
}

func TestSecretsAreFoundInValuesAndStreams(t *testing.T) {
	const key = "sk-test-secret"
	var redactor secret.Redactor
	redactor.Add(key)
	encoded := base64.StdEncoding.EncodeToString([]byte("a" + key))
	if got := redactor.Find(value.NewObject("a", []any{encoded})); !slices.Equal(got, []string{key}) {
		t.Errorf("found %q", got)
	}
	for text, want := range map[string]bool{"a " + key: true, key + " b": true, key[1:] + key[:9]: false} {
		if got, err := redactor.FindsIn(iotest.OneByteReader(strings.NewReader(text))); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestNoCutLeavesAPartOfASecret(t *testing.T) {
	const key, mark = "sk-8Hq2Lm9Xs", "<cut>" // It ends as it starts.
	var redactor secret.Redactor
	redactor.Give(key)
	text := "." + key + "." + key + "."
	for end := range len(text) {
		for start := end; start < len(text); start++ {
			got := redactor.Text(redactor.TrimCuts(text[:end]+mark+text[start:], mark))
			if rest := strings.NewReplacer(secret.Mask, "", mark, "", ".", "").Replace(got); rest != "" {
				t.Fatalf("cut from %d to %d: got %q", end, start, got)
			}
		}
	}
}

func TestAPrivateKeyIsMaskedInADiff(t *testing.T) {
	const header = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ"
	line := base64.StdEncoding.EncodeToString([]byte("the part of the key that is its own"))
	var redactor secret.Redactor
	redactor.Add("-----BEGIN KEY-----\n" + header + "\n" + line + "\n-----END KEY-----\n")
	if got, want := redactor.Text("+"+header+"\n+"+line+"\n"), "+"+header+"\n+[redacted]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSecretsAreFoundAcrossReads(t *testing.T) {
	var redactor secret.Redactor
	redactor.Give("sk-first-8Hq2", "sk-second-Lm9X", "sk-absent-4Tz1")
	found, err := redactor.FindInStream(iotest.OneByteReader(strings.NewReader("\x00sk-sk-first-8Hq2\x00sk-second-Lm9X")))
	if want := []string{"sk-first-8Hq2", "sk-second-Lm9X"}; !slices.Equal(found, want) || err != nil {
		t.Errorf("got %q (%v), want %q", found, err, want)
	}
}
