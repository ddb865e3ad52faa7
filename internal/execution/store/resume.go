package store

import (
	"context"
	"encoding/base64"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

// resumeLabel keeps any other sealed text from passing for a token.
const resumeLabel = "resume"

// ResumeToken returns the secret part of the address that resumes an execution. An execution's id would not
// do, since it is shown to those who start one. The token is the id, encrypted, and so need not be stored.
func (s *Store) ResumeToken(ctx context.Context, executionID string) (string, error) {
	key, err := s.SharedKey(ctx)
	if err != nil {
		return "", fmt.Errorf("make the address that resumes the execution: %w", err)
	}
	return base64.RawURLEncoding.EncodeToString(key.Seal([]byte(executionID), resumeLabel)), nil
}

// QuestionsToResume lists the open questions that the execution with a token has asked under a key. The
// error is [ErrNotFound] if the token is not one of ours.
func (s *Store) QuestionsToResume(ctx context.Context, token, key string) ([]execution.Approval, error) {
	sealed, _ := base64.RawURLEncoding.DecodeString(token) // Opening finds any damage.
	executionID, err := s.open(sealed, resumeLabel)
	if err != nil {
		return nil, ErrNotFound
	}
	// The stored key begins with that of the step.
	const condition = approvalIsOpen + ` AND a.execution = $1 AND a.key LIKE $2 ORDER BY a.id`
	return queryApprovals(ctx, s.reader, condition, string(executionID), "% "+key)
}
