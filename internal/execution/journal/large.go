package journal

import "context"

// largeBytes is the size from which data is stored at once, and not with the next commit.
const largeBytes = 1 << 20

// storeInTurn calls add, which adds an entry with about so many bytes of data. On its way to the database
// an entry is copied several times, and no limit counts those copies. So the executions of a process take
// turns with large entries, and store each before the next is made. The caller must not hold j.committing.
func (j *Journal) storeInTurn(ctx context.Context, bytes int64, add func() error) error {
	if bytes < largeBytes || j.segment.Abandoned() {
		return add()
	}
	endTurn := j.store.AwaitLargeWrite()
	defer endTurn()
	if err := add(); err != nil {
		return err
	}
	return j.Flush(ctx, nil)
}
