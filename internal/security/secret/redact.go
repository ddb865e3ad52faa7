package secret

import (
	"slices"
	"strings"
	"sync"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// Mask stands where a secret was.
	Mask = "[redacted]"

	// MinLength is the length of the shortest secret that is masked. Shorter ones are the dummy
	// keys of local model servers, and masking "x" would ruin all output.
	MinLength = 6
)

// Redactor replaces the secrets that it knows with [Mask]. It is safe for concurrent use. The zero
// value knows no secret, and a nil Redactor can be read as one that knows none.
//
// Redactors form a tree. The process has one for the stored credentials, each execution has a
// child of that, and each step has a child of its execution's. What a child learns ends with it.
type Redactor struct {
	parent *Redactor

	mu sync.RWMutex
	// patterns is replaced and never changed, so that a reader can keep it without the lock.
	patterns []pattern
}

// pattern is a secret in one of the forms in which it can turn up.
type pattern struct {
	form   []byte
	text   string // the same as form
	secret string
}

// Child returns a redactor that knows all that r does, now and later. What the child is told does
// not reach r.
func (r *Redactor) Child() *Redactor { return &Redactor{parent: r} }

// Parent returns the redactor that r is a child of, or nil.
func (r *Redactor) Parent() *Redactor { return r.parent }

// Add makes a secret known, together with the forms that it takes in JSON, in a URL and in base64.
//
// It passes over an ordinary word such as "postgres", since most text that holds such a word has
// nothing to do with the secret. Use [Redactor.Give] for a step that has received one.
func (r *Redactor) Add(secret string) {
	if !IsOrdinary(secret) {
		r.Give(secret)
	}
}

// Give is [Redactor.Add] for the redactor of a step that has been given the secrets. They are
// masked even if they are ordinary words.
func (r *Redactor) Give(secrets ...string) {
	for _, secret := range secrets {
		if len(secret) >= MinLength {
			r.learn(secret, slices.Concat(textForms(secret), base64Forms(secret), keyLines(secret)))
		}
	}
}

// AddEncoded makes only the base64 forms of a text known. It is for "user:password" as HTTP's Basic
// authentication sends it, where the password alone may be too short or too ordinary to mask.
func (r *Redactor) AddEncoded(text string) {
	for _, form := range base64Forms(text) {
		r.learn(form, []string{form})
	}
}

func (r *Redactor) learn(secret string, forms []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, form := range forms {
		isForm := func(p pattern) bool { return p.text == form }
		if slices.ContainsFunc(r.patterns, isForm) || slices.ContainsFunc(r.parent.allPatterns(), isForm) {
			continue
		}
		r.patterns = append(slices.Clip(r.patterns), pattern{form: []byte(form), text: form, secret: secret})
	}
}

func (r *Redactor) ownPatterns() []pattern {
	if r == nil {
		return nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.patterns
}

func (r *Redactor) allPatterns() []pattern {
	if r == nil {
		return nil
	}
	inherited := r.parent.allPatterns()
	own := r.ownPatterns()
	if len(own) == 0 {
		return inherited
	}
	if len(inherited) == 0 {
		return own
	}
	return slices.Concat(inherited, own)
}

// Empty reports whether the redactor knows no secret.
func (r *Redactor) Empty() bool { return len(r.allPatterns()) == 0 }

// Own returns the secrets that the redactor knows and its parent does not.
func (r *Redactor) Own() []string {
	var secrets []string
	for _, p := range r.ownPatterns() {
		secrets = append(secrets, p.secret)
	}
	return slices.Compact(secrets)
}

// Find returns the secrets that the JSON value v holds in any form, or nil.
func (r *Redactor) Find(v any) []string {
	patterns := r.allPatterns()
	if len(patterns) == 0 {
		return nil
	}
	var found []string
	value.MapStrings(v, func(text string) string {
		for _, p := range patterns {
			if strings.Contains(text, p.text) && !slices.Contains(found, p.secret) {
				found = append(found, p.secret)
			}
		}
		return text
	})
	return found
}

// Text returns text with its secrets masked.
func (r *Redactor) Text(text string) string { return maskText(text, r.allPatterns()) }

func maskText(text string, patterns []pattern) string {
	if !slices.ContainsFunc(patterns, func(p pattern) bool { return strings.Contains(text, p.text) }) {
		return text
	}
	data := []byte(text)
	masked, _ := mask(data, 0, len(data), patterns)
	return string(masked)
}

// Value returns the JSON value v with its secrets masked, also in keys and numbers. It does not
// change v.
func (r *Redactor) Value(v any) any {
	patterns := r.allPatterns()
	if len(patterns) == 0 {
		return v
	}
	return value.MapStrings(v, func(text string) string { return maskText(text, patterns) })
}

// Object is [Redactor.Value] for an object, which may be nil.
func (r *Redactor) Object(o *value.Object) *value.Object {
	if o == nil {
		return nil
	}
	return r.Value(o).(*value.Object)
}

// Item returns an item with its secrets masked. It leaves the content of files alone, since
// changing it would break them.
func (r *Redactor) Item(item value.Item) value.Item {
	item.JSON = r.Object(item.JSON)
	item.Binary = slices.Clone(item.Binary)
	for i := range item.Binary {
		file := &item.Binary[i]
		for _, text := range []*string{&file.Field, &file.MIMEType, &file.Name, &file.Extension, &file.Directory} {
			*text = r.Text(*text)
		}
	}
	return item
}
