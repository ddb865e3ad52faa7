package check

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/filelock"
)

// recorded calls run with the outcome that is on record under a path, or with nil, and records any other
// outcome that run returns. It waits while another caller has that path.
func recorded(ctx context.Context, path string, run func(earlier *Outcome) (*Outcome, error)) (*Outcome, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	unlock, err := filelock.Lock(ctx, path+".lock")
	if err != nil {
		return nil, err
	}
	defer unlock()

	earlier := &Outcome{}
	// A record that a crash has cut short does not parse, and the run is made again.
	if content, err := os.ReadFile(path + ".json"); err != nil || json.Unmarshal(content, earlier) != nil {
		earlier = nil
	}
	outcome, err := run(earlier)
	if err != nil || outcome == earlier {
		return outcome, err
	}
	content, err := json.Marshal(outcome)
	if err != nil {
		return nil, err
	}
	return outcome, os.WriteFile(path+".json", content, 0o600)
}
