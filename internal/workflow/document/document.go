// Package document reads the files that people write: workflows, input,
// credentials and configuration, as JSON or YAML.
package document

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// MaxBytes is the size of the largest document.
const MaxBytes = 64 << 20

// ReadFile reads the document at path. Its errors do not repeat the path.
func ReadFile(path string) (any, error) {
	text, err := readFileText(path)
	if err != nil {
		return nil, err
	}
	return parseFile(path, text)
}

func readFileText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer f.Close()
	return ReadText(f)
}

// parseFile reads text as what the extension of its file says that it is.
func parseFile(path, text string) (any, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml":
		return ParseYAML(text)
	case ".json":
		return parseJSON(text)
	}
	return parseEither(text)
}

// Read reads one JSON or YAML document from r.
func Read(r io.Reader) (any, error) {
	text, err := ReadText(r)
	if err != nil {
		return nil, err
	}
	return parseEither(text)
}

// parseEither reads text as JSON if it starts with a bracket, and otherwise as YAML.
func parseEither(text string) (any, error) {
	if startsWithBracket(text) {
		return parseJSON(text)
	}
	return ParseYAML(text)
}

func startsWithBracket(text string) bool {
	start := strings.TrimSpace(text)
	return strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")
}

// ReadJSON reads one JSON document from r.
func ReadJSON(r io.Reader) (any, error) {
	text, err := ReadText(r)
	if err != nil {
		return nil, err
	}
	return parseJSON(text)
}

// ReadText reads UTF-8 text. It drops a byte order mark, and decodes UTF-16 that has one.
func ReadText(r io.Reader) (string, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, MaxBytes+1))
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		return "", pathError.Err
	}
	if err != nil {
		return "", err
	}
	if len(data) > MaxBytes {
		return "", fmt.Errorf("it is larger than the limit of %d MiB", MaxBytes>>20)
	}
	if !utf8.Valid(data) {
		return "", errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	return string(data), nil
}

func parseJSON(text string) (any, error) {
	v, err := value.ParseStrict(text)
	if err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return v, nil
}
