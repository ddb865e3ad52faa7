package store

// The history of a removeDuplicates node is a state with a list of hashes, which may be very long. Those
// are kept in buckets of their own, so that a step reads and writes only the buckets of the values that it
// has met. Up to format 11 they were in the state itself, and the next change moves them out of that.

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// hashesMember is the list of hashes in a history.
	hashesMember = "keys"
	// bucketLength characters of base64 make 4,096 buckets. So a step with few values reads little, and one
	// with very many does not hold up the other writers for long.
	bucketLength = 2

	selectBuckets = `SELECT hashes FROM seen_hashes WHERE workflow = $1 AND key = $2`
)

// SeenHistory is [Store.State] for a history. The result has all its hashes.
func (s *Store) SeenHistory(ctx context.Context, workflow, key string) (*value.Object, error) {
	state, _, err := s.State(ctx, workflow, key)
	if err != nil {
		return nil, err
	}
	buckets, err := queryAll(ctx, s.reader, oneColumn[string], selectBuckets, text(workflow), text(key))
	return withBuckets(state, buckets), err
}

// UpdateSeenHistory is [Tx.UpdateState] for a history. The change sees only the buckets of the given hashes,
// and may add any of those hashes. A result with no list of hashes deletes all.
func (tx Tx) UpdateSeenHistory(ctx context.Context, change StateChange, hashes []string) error {
	workflow, key := text(change.Workflow), text(change.Key)
	update := change.Update
	change.Update = func(old *value.Object) (*value.Object, error) {
		stored, err := tx.readBuckets(ctx, workflow, key, slices.Collect(maps.Keys(byBucket(hashes))))
		if err != nil {
			return nil, err
		}
		history, err := update(withBuckets(old, stored))
		if err != nil {
			return nil, err
		}
		if !history.Has(hashesMember) {
			return history, exec(ctx, tx, `DELETE FROM seen_hashes WHERE workflow = $1 AND key = $2`, workflow, key)
		}
		rest := history.Clone()
		rest.Delete(hashesMember)
		return rest, tx.writeBuckets(ctx, workflow, key, byBucket(value.Each(history.Get(hashesMember), value.Text)))
	}
	return tx.UpdateState(ctx, change)
}

func byBucket(hashes []string) map[string][]string {
	buckets := map[string][]string{}
	for _, hash := range hashes {
		name := hash[:min(len(hash), bucketLength)]
		buckets[name] = append(buckets[name], hash)
	}
	return buckets
}

// withBuckets returns a state with the hashes of some stored buckets added.
func withBuckets(state *value.Object, buckets []string) *value.Object {
	if len(buckets) == 0 {
		return state
	}
	own, _ := state.Get(hashesMember).([]any)
	state = state.Clone()
	state.Set(hashesMember, slices.Concat(own, value.Strings(strings.Fields(strings.Join(buckets, " ")))))
	return state
}

func (tx Tx) readBuckets(ctx context.Context, workflow, key string, names []string) (buckets []string, _ error) {
	for batch := range slices.Chunk(names, batchSize) {
		p := params{workflow, key}
		query := selectBuckets + ` AND bucket IN ` + p.list(batch)
		some, err := queryAll(ctx, tx, oneColumn[string], query, p...)
		if err != nil {
			return nil, fmt.Errorf("read the history of seen values: %w", err)
		}
		buckets = append(buckets, some...)
	}
	return buckets, nil
}

func (tx Tx) writeBuckets(ctx context.Context, workflow, key string, buckets map[string][]string) error {
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(buckets)), batchSize/2) {
		p := params{workflow, key}
		rows := make([]string, len(batch))
		for i, name := range batch {
			rows[i] = fmt.Sprintf("($1, $2, %s, %s)", p.add(name), p.add(strings.Join(buckets[name], " ")))
		}
		statement := `INSERT INTO seen_hashes (workflow, key, bucket, hashes) VALUES ` + strings.Join(rows, ", ") + `
			ON CONFLICT (workflow, key, bucket) DO UPDATE SET hashes = excluded.hashes WHERE seen_hashes.hashes <> excluded.hashes`
		if err := exec(ctx, tx, statement, p...); err != nil {
			return err
		}
	}
	return nil
}
