package shell

import "strings"

// QuoteIfNeeded is [Quote] for a command that a person reads. It leaves a word alone that no shell would change.
func QuoteIfNeeded(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:,+@="
	if text != "" && text[0] != '=' && strings.Trim(text, plain) == "" {
		return text
	}
	return Quote(text)
}
