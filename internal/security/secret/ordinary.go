package secret

import "strings"

const (
	maxWordLength   = 14
	maxNumberLength = 8
	// maxConsonants is how many consonants a word has in a row at most, as in "postgres".
	maxConsonants = 4
)

// IsOrdinary reports whether a secret is likely to turn up in text that has nothing to do with it.
// That is so for a single word such as "ollama", for a short number, and for the dummy keys that
// the manuals of local model servers suggest.
func IsOrdinary(secret string) bool {
	return isWord(secret) || isShortNumber(secret) || isDummyKey(secret)
}

func isShortNumber(text string) bool {
	return len(text) <= maxNumberLength && strings.Trim(text, "0123456789") == ""
}

func isDummyKey(text string) bool {
	switch strings.ReplaceAll(strings.ToLower(text), "_", "-") {
	case "api-key", "dummy-key", "fake-key", "test-key", "no-key", "not-needed", "not-required", "not-used",
		"lm-studio", "llama.cpp", "sk-dummy", "sk-no-key-required":
		return true
	}
	return false
}

// isWord reports whether text is spelled as a word is, and can be pronounced. Generated passwords
// mix their cases, or are longer, or nearly always have a long run of consonants.
func isWord(text string) bool {
	if text == "" || len(text) > maxWordLength {
		return false
	}
	lower := strings.ToLower(text)
	if !strings.HasSuffix(lower, text[1:]) && text != strings.ToUpper(text) {
		return false
	}
	consonants := 0
	for _, letter := range lower {
		if letter < 'a' || letter > 'z' {
			return false
		}
		consonants++
		if strings.ContainsRune("aeiouy", letter) {
			consonants = 0
		}
		if consonants > maxConsonants {
			return false
		}
	}
	return true
}
