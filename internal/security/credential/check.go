package credential

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Check returns the fields as they are to be stored. Its errors quote no value.
func (t Type) Check(given *value.Object) (*value.Object, error) {
	fields := &value.Object{}
	var names []string
	var errs []error
	for _, f := range t.Fields {
		names = append(names, f.Name)
		text, err := f.read(given.Get(f.Name))
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", f.Name, err))
		}
		if text != "" {
			fields.Set(f.Name, text)
		}
	}
	for key := range given.All() {
		if !slices.Contains(names, key) {
			errs = append(errs, fmt.Errorf("%s: unknown field%s", key, suggest.Hint(key, names)))
		}
	}
	if errs != nil || t.checkTogether == nil {
		return fields, errors.Join(errs...)
	}
	return fields, t.checkTogether(fields)
}

// read returns the text to store for a field, or "" if the field is left out.
func (f Field) read(v any) (string, error) {
	if o, isObject := v.(*value.Object); isObject && f.takesObject {
		v = value.JSON(o)
	}
	text, err := value.AsText(v)
	if err != nil && v != nil {
		return "", errors.New("expected text")
	}
	if !f.keepSpaces {
		text = strings.TrimSpace(text)
	}
	if text == "" && f.Required {
		return "", errors.New("it is required")
	}
	if text == "" || f.check == nil {
		return text, nil
	}
	return text, f.check(text)
}

func checkOneLine(text string) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("it holds a line break or another control character")
	}
	return nil
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("expected an address that starts with https:// or http://")
	}
	if u.User != nil {
		return errors.New("it must not hold a user name or password")
	}
	return nil
}

func checkAnthropicURL(text string) error {
	if strings.HasSuffix(strings.TrimRight(text, "/"), "/v1") {
		return errors.New("leave out the /v1 at the end, as with Anthropic's SDKs")
	}
	return checkURL(text)
}

func checkRootURL(text string) error {
	if strings.ContainsAny(text, "?#") {
		return errors.New("expected the server's root, with no ? or # part")
	}
	return checkURL(text)
}
