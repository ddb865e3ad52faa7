package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// Approval is a question that a step has put to a person.
type Approval struct {
	ID        string `json:"id"`
	Execution string `json:"execution"`
	Workflow  string `json:"workflow"`
	Node      string `json:"node"`
	Message   string `json:"message"`
	Details   string `json:"details,omitempty"`
	// Live means that the step is running meanwhile.
	Live     bool           `json:"live,omitempty"`
	Created  time.Time      `json:"createdAt"`
	Deadline time.Time      `json:"deadline,omitzero"`
	Decision *node.Decision `json:"decision,omitempty"`
	// Key is what the step knows it by.
	Key string `json:"-"`

	sealedComment string
}

// storedDecision is the column decision. A comment that holds a secret is masked in the
// decision, and sealed beside it.
type storedDecision struct {
	node.Decision
	SealedComment string `json:"sealedComment,omitempty"`
}

func commentLabel(approval string) string { return "comment\x00" + approval }

// ExactDecision returns the decision of an approval that has one, with its comment as it was written.
func (s *Store) ExactDecision(a *Approval) (node.Decision, error) {
	decision := *a.Decision
	if a.sealedComment == "" {
		return decision, nil
	}
	comment, err := s.Unseal(a.sealedComment, commentLabel(a.ID))
	if err != nil {
		return node.Decision{}, fmt.Errorf("read the approval's comment: %w", err)
	}
	decision.Comment = comment
	return decision, nil
}

// storeDecision stores the decision of an approval, and sets that to the masked one.
func (tx Tx) storeDecision(ctx context.Context, a *Approval, d node.Decision, redactor *secret.Redactor) (err error) {
	stored := storedDecision{Decision: d}
	stored.By = redactor.Text(d.By)
	stored.Comment = redactor.Text(d.Comment)
	if stored.Comment != d.Comment {
		if stored.SealedComment, err = tx.seal(ctx, d.Comment, commentLabel(a.ID)); err != nil {
			return fmt.Errorf("store the comment, which holds a secret: %w", err)
		}
	}
	a.Decision = &stored.Decision
	encoded, _ := json.Marshal(stored) // nothing in it can fail
	_, err = tx.ExecContext(ctx, `UPDATE approvals SET decision = $2 WHERE id = $1`, a.ID, string(encoded))
	return err
}

// ErrDecided is wrapped by the error for a decision that comes too late.
var ErrDecided = errors.New("it is no longer open")

func approvals(ctx context.Context, q querier, where string, args ...any) ([]Approval, error) {
	list, err := all(ctx, q, func(rows *sql.Rows, a *Approval) error {
		var decision []byte
		err := rows.Scan(&a.ID, &a.Execution, &a.Workflow, &a.Key, &a.Node, &a.Message, &a.Details, &a.Live, instant{&a.Created}, instant{&a.Deadline}, &decision)
		if err == nil && decision != nil {
			var stored storedDecision
			err = json.Unmarshal(decision, &stored)
			a.Decision, a.sealedComment = &stored.Decision, stored.SealedComment
		}
		return err
	}, `SELECT a.id, a.execution, e.workflow, a.key, a.node, a.message, a.details, a.live, a.created_at, a.deadline, a.decision
		FROM approvals a JOIN executions e ON e.id = a.execution WHERE `+where, args...)
	if err != nil {
		return nil, fmt.Errorf("read the approvals: %w", err)
	}
	return list, nil
}

const isOpen = `a.decision IS NULL AND e.status IN ('queued', 'running', 'waiting')`

// OpenApprovals lists the oldest thousand questions that await a decision.
func (s *Store) OpenApprovals(ctx context.Context) ([]Approval, error) {
	return approvals(ctx, s.read, isOpen+` AND (a.deadline IS NULL OR a.deadline > $1) ORDER BY a.id LIMIT 1000`, time.Now().UnixMilli())
}

// Approvals lists all the questions of one execution, oldest first.
func (s *Store) Approvals(ctx context.Context, execution string) ([]Approval, error) {
	return approvals(ctx, s.read, `a.execution = $1 ORDER BY a.id`, text(execution))
}

// Approval returns the question that a step has put under a key, or nil.
func (s *Store) Approval(ctx context.Context, execution, key string) (*Approval, error) {
	list, err := approvals(ctx, s.read, `a.execution = $1 AND a.key = $2`, execution, text(key))
	if len(list) == 0 {
		return nil, err
	}
	return &list[0], nil
}

// Ask stores a question.
func (tx Tx) Ask(ctx context.Context, a Approval) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO approvals (id, execution, key, node, live, created_at, deadline, message, details) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		a.ID, a.Execution, text(a.Key), text(a.Node), a.Live, millis(a.Created), millis(a.Deadline), text(a.Message), text(a.Details))
	return err
}

// Retract forgets a question that has not been decided.
func (s *Store) Retract(ctx context.Context, id string) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM approvals WHERE id = $1 AND decision IS NULL`, id)
	return err
}

// Decide settles a question, given its id or that of an execution with only one open, and
// makes the execution due. Of two decisions, the first counts. The redactor finds the secrets
// in the comment.
func (s *Store) Decide(ctx context.Context, id string, d node.Decision, redactor *secret.Redactor) (decided Approval, err error) {
	err = s.Write(ctx, func(tx Tx) error {
		execution := text(id)
		if err := tx.QueryRowContext(ctx, `SELECT execution FROM approvals WHERE id = $1`, execution).Scan(&execution); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		e, err := tx.Hold(ctx, execution)
		if err != nil {
			return err
		}
		open, err := approvals(ctx, tx, `a.execution = $1 AND $2 IN (a.id, a.execution) AND `+isOpen+` ORDER BY a.id`, e.ID, id)
		switch {
		case err != nil:
			return err
		case e.Status == Interrupted:
			return fmt.Errorf("execution %s is interrupted, and asks again once it is resumed; until then %w", e.ID, ErrDecided)
		case len(open) == 0:
			return fmt.Errorf("execution %s has the status %s, and no such approval to decide, or %w", e.ID, e.Status, ErrDecided)
		case len(open) > 1:
			return fmt.Errorf("execution %s has %d approvals open; give the id of one, such as %s: %w", e.ID, len(open), open[0].ID, ErrAmbiguous)
		case !d.TimedOut && !open[0].Deadline.IsZero() && d.At.After(open[0].Deadline):
			return fmt.Errorf("the approval timed out at %s, so %w", open[0].Deadline.Format(time.RFC3339), ErrDecided)
		}
		decided = open[0]
		if err = tx.storeDecision(ctx, &decided, d, redactor); err == nil && !decided.Live && !d.TimedOut {
			err = tx.MakeDue(ctx, e.ID)
		}
		return err
	})
	return decided, err
}

// ErrAmbiguous is wrapped by the error for an id that could mean several approvals.
var ErrAmbiguous = errors.New("the id is ambiguous")
