package service

import (
	"context"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

// QuestionsToResume is [store.Store.QuestionsToResume]. [Service.Decide] answers one.
func (s *Service) QuestionsToResume(ctx context.Context, token, key string) ([]execution.Approval, error) {
	return s.store.QuestionsToResume(ctx, token, key)
}
