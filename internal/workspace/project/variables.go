package project

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// minTokenLength is the length from which a value is taken for a secret, whatever its variable is called.
const minTokenLength = 20

// CheckPassed fails if a variable that the execution began with is missing, as when it is resumed from another shell.
func (p Project) CheckPassed() error {
	for _, name := range p.Passed {
		if _, isSet := os.LookupEnv(name); !isSet {
			return fmt.Errorf("%s was passed on when this execution began, and is not set now; set it again", name)
		}
	}
	return nil
}

// Secrets returns those values of the passed variables that may be secret. It leaves out such as a
// region or a folder, since a commit that holds a secret is refused.
func (p Project) Secrets() []string {
	var secrets []string
	for _, name := range p.Passed {
		text := os.Getenv(name)
		if _, err := os.Stat(text); err == nil && filepath.IsAbs(text) {
			continue
		}
		if login := regexp.MustCompile(`://[^/:@]*:([^/@]+)@`).FindStringSubmatch(text); login != nil {
			secrets = append(secrets, text, login[1])
			continue
		}
		if len(text) >= minTokenLength || regexp.MustCompile(`(?i)key|token|secret|pass|pwd|auth|credential`).MatchString(name) {
			secrets = append(secrets, text)
		}
	}
	return secrets
}
