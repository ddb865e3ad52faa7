package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/capture"
)

const versionTimeout = 20 * time.Second

// Version asks the CLI for its version, at the given level of isolation.
func (r *Runner) Version(ctx context.Context, a *Adapter, level sandbox.Level) (string, error) {
	stdout := capture.New("", r.redactor, nil)
	spec := sandbox.Spec{
		Args:    []string{a.Binary, "--version"},
		Stdout:  stdout,
		Level:   level,
		Network: sandbox.Isolated,
		Timeout: versionTimeout,
	}
	if level == sandbox.None {
		spec.Network = sandbox.Host // Only a sandbox can cut off the network.
	}
	process, err := r.sandbox.Run(ctx, spec)
	if err != nil {
		return "", err
	}
	printed, err := stdout.Finish()
	if version := findVersion(printed.Text); version != "" {
		return version, nil
	}
	return "", errors.Join(err, fmt.Errorf("`%s --version` gave no version (exit code %d)", a.Binary, process.ExitCode))
}

// findVersion returns the first word of a text that looks like a version, or "".
func findVersion(text string) string {
	for word := range strings.FieldsSeq(text) {
		word = strings.TrimPrefix(word, "v")
		if strings.Contains(word, ".") && word[0] >= '0' && word[0] <= '9' {
			return strings.TrimSuffix(word, ".")
		}
	}
	return ""
}
