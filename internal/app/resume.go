package app

import (
	"context"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

// resumeURLs returns the function that makes $execution.resumeUrl, below a server's address.
func (a *App) resumeURLs(server string) func(ctx context.Context, executionID string) (string, error) {
	return func(ctx context.Context, executionID string) (string, error) {
		db, err := a.OpenStore()
		if err != nil {
			return "", err
		}
		token, err := db.ResumeToken(ctx, executionID)
		if err != nil {
			return "", err
		}
		return strings.TrimRight(server, "/") + execution.ResumePrefix + token, nil
	}
}
