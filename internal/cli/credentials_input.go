package cli

// This file reads a credential from the user. No message here may quote what was read, since any of
// it could be the secret.

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// readCredential checks a credential's name and type, and reads its fields from stdin.
func readCredential(name, typeName string) (credential.Credential, error) {
	if err := credential.CheckName(name); err != nil {
		return credential.Credential{}, badInput(err)
	}
	t, err := findCredentialType(typeName)
	if err != nil {
		return credential.Credential{}, badInput(err)
	}
	given, err := readFields(t)
	if err != nil {
		return credential.Credential{}, err
	}
	fields, err := t.Check(given)
	if err != nil {
		return credential.Credential{}, badInput(err)
	}
	return credential.Credential{Name: name, Type: t.Name, Fields: fields}, nil
}

func findCredentialType(name string) (credential.Type, error) {
	if name == "" {
		return credential.Type{}, fmt.Errorf("--type is required: one of %s", strings.Join(credential.TypeNames(), ", "))
	}
	return credential.FindType(name)
}

func readFields(t credential.Type) (*value.Object, error) {
	if isTerminal(os.Stdin) {
		return askForFields(t)
	}
	content, err := document.ReadJSON(os.Stdin)
	fields, isObject := content.(*value.Object)
	if !isObject {
		expected := errors.New(`stdin: expected a JSON object such as {"apiKey": "…"}`)
		return nil, badInput(errors.Join(expected, err))
	}
	return fields, nil
}

// askForFields asks the person at the terminal for each field of a type.
func askForFields(t credential.Type) (*value.Object, error) {
	// In raw mode Ctrl-C is a key rather than a signal, so the terminal is always restored.
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	defer term.Restore(fd, state) //nolint:errcheck // Nothing more could be done.

	type readWriter struct {
		io.Reader
		io.Writer
	}
	console := term.NewTerminal(readWriter{os.Stdin, os.Stderr}, "")
	fields := &value.Object{}
	for _, field := range t.Fields {
		text, err := askForField(console, field)
		if err != nil {
			return nil, err
		}
		fields.Set(field.Name, text)
	}
	return fields, nil
}

// askForField returns what the person types. For a field such as a private key, that is the name of
// a file, and the file's content is returned.
func askForField(console *term.Terminal, field credential.Field) (string, error) {
	hidden := field.Secret && !field.File
	answer, err := readAnswer(console, field.Prompt+": ", hidden)
	if err != nil {
		return "", exitSilently(exitCancelled) // The person has pressed Ctrl-C or Ctrl-D.
	}
	if !field.File || answer == "" {
		return answer, nil
	}
	content, err := readSecretFile(strings.TrimSpace(answer))
	if err != nil {
		return "", badInput(fmt.Errorf("%s: %w", field.Name, err))
	}
	return content, nil
}

func readAnswer(console *term.Terminal, prompt string, hidden bool) (string, error) {
	if hidden {
		return console.ReadPassword(prompt)
	}
	console.SetPrompt(prompt)
	return console.ReadLine()
}

func readSecretFile(name string) (string, error) {
	path, err := isolation.HostPath(name)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		// Unwrapping drops the name from the error, because the secret itself may have been pasted there.
		return "", fmt.Errorf("expected the name of a file: %w", errors.Unwrap(err))
	}
	return string(content), nil
}
