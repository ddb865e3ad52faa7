package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// approvalRow is an approval as it is read. The Approval has no Decision until [approvalRow.masked].
type approvalRow struct {
	execution.Approval
	stored *storedDecision
}

// storedDecision is the column decision. A comment that holds a secret is masked in the decision,
// and sealed beside it.
type storedDecision struct {
	node.Decision
	SealedComment string `json:"sealedComment,omitempty"`
}

func commentLabel(approvalID string) string { return "comment\x00" + approvalID }

func approvalFields(a *approvalRow) []any {
	return []any{
		&a.ID, &a.Execution, &a.Workflow, &a.Title, &a.Node, &a.Message, &a.Details,
		&a.Live, timeColumn{&a.Created}, timeColumn{&a.Deadline}, jsonColumn{&a.stored},
	}
}

const (
	selectApprovals = `SELECT a.id, a.execution, e.workflow, e.title, a.node, a.message, a.details,
		a.live, a.created_at, a.deadline, a.decision
		FROM approvals a JOIN executions e ON e.id = a.execution WHERE `
	approvalIsOpen = `a.decision IS NULL AND e.status IN ('queued', 'running', 'waiting')`
)

// masked returns the approval as people may see it.
func (a approvalRow) masked() execution.Approval {
	if a.stored != nil {
		a.Decision = &a.stored.Decision
	}
	return a.Approval
}

func queryApprovals(ctx context.Context, db database, condition string, args ...any) ([]execution.Approval, error) {
	rows, err := queryAll(ctx, db, approvalFields, selectApprovals+condition, args...)
	if err != nil {
		return nil, fmt.Errorf("read the approvals: %w", err)
	}
	approvals := make([]execution.Approval, len(rows))
	for i, row := range rows {
		approvals[i] = row.masked()
	}
	return approvals, nil
}

// OpenApprovals lists the oldest thousand questions that await a decision.
func (s *Store) OpenApprovals(ctx context.Context) ([]execution.Approval, error) {
	const condition = approvalIsOpen + ` AND (a.deadline IS NULL OR a.deadline > $1) ORDER BY a.id LIMIT 1000`
	return queryApprovals(ctx, s.reader, condition, millis(time.Now()))
}

// Approvals lists all the questions of one execution, oldest first.
func (s *Store) Approvals(ctx context.Context, executionID string) ([]execution.Approval, error) {
	return queryApprovals(ctx, s.reader, `a.execution = $1 ORDER BY a.id`, text(executionID))
}

// ExactApproval returns the question that a step has put under a key, or nil. It is for that step,
// so the decision's comment is as it was written, secrets included.
func (s *Store) ExactApproval(ctx context.Context, executionID, key string) (*execution.Approval, error) {
	row, err := queryOne(ctx, s.reader, approvalFields, selectApprovals+`a.execution = $1 AND a.key = $2`, executionID, text(key))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the approvals: %w", err)
	}
	approval := row.masked()
	if row.stored == nil || row.stored.SealedComment == "" {
		return &approval, nil
	}
	approval.Decision.Comment, err = s.Unseal(row.stored.SealedComment, commentLabel(row.ID))
	if err != nil {
		return nil, fmt.Errorf("read the approval's comment: %w", err)
	}
	return &approval, nil
}

// AddApproval stores a question under the key by which its step knows it.
func (tx Tx) AddApproval(ctx context.Context, key string, a execution.Approval) error {
	return exec(ctx, tx, `
		INSERT INTO approvals (id, execution, key, node, live, created_at, deadline, message, details)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		a.ID, a.Execution, text(key), text(a.Node), a.Live, millis(a.Created), millis(a.Deadline), text(a.Message), text(a.Details))
}

// WithdrawApproval forgets a question, unless it has been decided.
func (s *Store) WithdrawApproval(ctx context.Context, id string) error {
	return exec(ctx, s.writer, `DELETE FROM approvals WHERE id = $1 AND decision IS NULL`, id)
}

// Decide settles a question, given its id or that of an execution with only one open, and makes the
// execution due. Of two decisions, the first counts. The redactor finds the secrets in the comment.
func (s *Store) Decide(ctx context.Context, id string, d node.Decision, redactor *secret.Redactor) (execution.Approval, error) {
	var approval execution.Approval
	err := s.Write(ctx, func(tx Tx) (err error) {
		approval, err = tx.lockOpenApproval(ctx, text(id))
		if err != nil {
			return err
		}
		if !d.TimedOut && !approval.Deadline.IsZero() && d.At.After(approval.Deadline) {
			return fmt.Errorf("the approval timed out at %s, so %w", approval.Deadline.Format(time.RFC3339), execution.ErrDecided)
		}
		approval.Decision, err = tx.putDecision(ctx, approval.ID, d, redactor)
		if err != nil {
			return err
		}
		if approval.Live || d.TimedOut {
			return nil // Its step is running, and needs no waking.
		}
		return tx.MakeDue(ctx, approval.Execution)
	})
	return approval, err
}

// lockOpenApproval finds the one open question that an id stands for, and locks its execution.
func (tx Tx) lockOpenApproval(ctx context.Context, id string) (none execution.Approval, err error) {
	executionID, err := queryOne(ctx, tx, oneColumn[string], `SELECT execution FROM approvals WHERE id = $1`, id)
	if errors.Is(err, ErrNotFound) {
		executionID, err = id, nil
	}
	if err != nil {
		return none, err
	}
	e, err := tx.LockRow(ctx, executionID)
	if err != nil {
		return none, err
	}
	if e.Status == execution.Interrupted {
		return none, fmt.Errorf("execution %s is interrupted, and asks again once it is resumed; until then %w", e.ID, execution.ErrDecided)
	}
	open, err := queryApprovals(ctx, tx, `a.execution = $1 AND $2 IN (a.id, a.execution) AND `+approvalIsOpen+` ORDER BY a.id`, e.ID, id)
	if err != nil {
		return none, err
	}
	if len(open) == 0 {
		const message = "execution %s has the status %s, and no such approval to decide, or %w"
		return none, fmt.Errorf(message, e.ID, e.Status, execution.ErrDecided)
	}
	if len(open) > 1 {
		const message = "execution %s has %d approvals open; give the id of one, such as %s: %w"
		return none, fmt.Errorf(message, e.ID, len(open), open[0].ID, execution.ErrAmbiguous)
	}
	return open[0], nil
}

// putDecision stores a decision, and returns it with its secrets masked.
func (tx Tx) putDecision(ctx context.Context, approvalID string, d node.Decision, redactor *secret.Redactor) (*node.Decision, error) {
	stored := storedDecision{Decision: d}
	stored.By = redactor.Text(d.By)
	stored.Comment = redactor.Text(d.Comment)
	if stored.Comment != d.Comment {
		sealed, err := tx.seal(ctx, d.Comment, commentLabel(approvalID))
		if err != nil {
			return nil, fmt.Errorf("store the comment, which holds a secret: %w", err)
		}
		stored.SealedComment = sealed
	}
	encoded, _ := json.Marshal(stored) // Nothing in it can fail.
	return &stored.Decision, exec(ctx, tx, `UPDATE approvals SET decision = $2 WHERE id = $1`, approvalID, string(encoded))
}
