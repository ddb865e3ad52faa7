package store

// The history of a removeDuplicates node is a state with a list of hashes, which may be very long. Those
// are kept in rows of their own, so that a step reads and writes only the ones that it has met. Up to
// format 11 they were in the state itself, and the next change moves them out of that.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// hashesMember is the list of hashes in a history.
	hashesMember = "keys"
	selectHashes = `SELECT hash FROM seen_hashes WHERE workflow = $1 AND key = $2`
)

// SeenHistory is [Store.State] for a history. The result has all its hashes.
func (s *Store) SeenHistory(ctx context.Context, workflow, key string) (*value.Object, error) {
	state, _, err := s.State(ctx, workflow, key)
	if err != nil {
		return nil, err
	}
	hashes, err := queryAll(ctx, s.reader, oneColumn[string], selectHashes, text(workflow), text(key))
	return withHashes(state, hashes), err
}

// UpdateSeenHistory is [Tx.UpdateState] for a history. The change sees only those stored hashes that are
// among the given ones. The hashes of its result are added, and a result with no list of them deletes all.
func (tx Tx) UpdateSeenHistory(ctx context.Context, change StateChange, hashes []string) error {
	workflow, key := text(change.Workflow), text(change.Key)
	update := change.Update
	change.Update = func(old *value.Object) (*value.Object, error) {
		found, err := tx.findHashes(ctx, workflow, key, hashes)
		if err != nil {
			return nil, err
		}
		history, err := update(withHashes(old, found))
		if err != nil {
			return nil, err
		}
		if !history.Has(hashesMember) {
			return history, exec(ctx, tx, `DELETE FROM seen_hashes WHERE workflow = $1 AND key = $2`, workflow, key)
		}
		rest := history.Clone()
		rest.Delete(hashesMember)
		return rest, tx.addHashes(ctx, workflow, key, value.Each(history.Get(hashesMember), value.Text))
	}
	return tx.UpdateState(ctx, change)
}

func withHashes(state *value.Object, hashes []string) *value.Object {
	if len(hashes) == 0 {
		return state
	}
	own, _ := state.Get(hashesMember).([]any)
	state = state.Clone()
	state.Set(hashesMember, slices.Concat(own, value.Strings(hashes)))
	return state
}

// findHashes returns those of the hashes that a history has rows for.
func (tx Tx) findHashes(ctx context.Context, workflow, key string, hashes []string) (found []string, _ error) {
	for batch := range slices.Chunk(hashes, batchSize) {
		p := params{workflow, key}
		query := selectHashes + ` AND hash IN ` + p.list(batch)
		some, err := queryAll(ctx, tx, oneColumn[string], query, p...)
		if err != nil {
			return nil, fmt.Errorf("read the history of seen values: %w", err)
		}
		found = append(found, some...)
	}
	return found, nil
}

func (tx Tx) addHashes(ctx context.Context, workflow, key string, hashes []string) error {
	for batch := range slices.Chunk(hashes, batchSize) {
		p := params{workflow, key}
		rows := make([]string, len(batch))
		for i, hash := range batch {
			rows[i] = "($1, $2, " + p.add(hash) + ")"
		}
		statement := `INSERT INTO seen_hashes (workflow, key, hash) VALUES ` + strings.Join(rows, ", ") + ` ON CONFLICT DO NOTHING`
		if err := exec(ctx, tx, statement, p...); err != nil {
			return err
		}
	}
	return nil
}
