package agent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/filelock"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
)

// conversation is the folder that lets a later step resume this one, from any directory and in
// a new sandbox. A step sees only the history of its own conversation. The folders are:
//
//	conversations/CLI/ID/history/      what the CLI itself stores
//	conversations/CLI/ID/totals.json   what the CLI has counted so far
//	conversations/CLI/ID/lock          held while a turn runs
//	conversations/CLI/.new-*/          a conversation that has no id yet
type conversation struct {
	dir    string
	unlock func()
	// known is set once the folder has its totals, and so can be resumed.
	known bool
	// before holds what the CLI had counted when this turn began.
	before totals
}

// totals is stored as totals.json. A figure is nil if it is unknown.
type totals struct {
	Usage *budget.Usage
	Cost  *float64
	// Dir is where the conversation began.
	Dir string
}

// CheckSessionID refuses what could not be a conversation's id.
func CheckSessionID(id string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if id == "" || len(id) > 128 || id[0] == '-' || strings.Trim(id, allowed) != "" {
		return errors.New("expected the session_id of an earlier step")
	}
	return nil
}

// openConversation starts a conversation in dir if id is empty. Otherwise it continues that one,
// as soon as no other step is doing so.
func openConversation(ctx context.Context, root, id, dir string) (*conversation, error) {
	c := &conversation{dir: filepath.Join(root, id)}
	if err := c.createAndLock(ctx, id == ""); err != nil {
		return nil, fmt.Errorf("open the conversation: %w", err)
	}
	if id == "" {
		c.before = totals{Usage: &budget.Usage{}, Cost: new(0.0), Dir: dir}
		return c, nil
	}
	text, err := os.ReadFile(filepath.Join(c.dir, "totals.json"))
	if err == nil {
		c.known = json.Unmarshal(text, &c.before) == nil
	}
	return c, nil
}

func (c *conversation) createAndLock(ctx context.Context, isNew bool) error {
	err := os.MkdirAll(c.dir, 0o700)
	if err != nil {
		return err
	}
	if isNew {
		c.dir, err = os.MkdirTemp(c.dir, ".new-")
		if err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.history(), 0o700); err != nil {
		return err
	}
	c.unlock, err = filelock.Lock(ctx, filepath.Join(c.dir, "lock"))
	return err
}

// A CLI's folder holds these besides conversations.
const (
	// latestPrefix starts the name of a file that holds the id of a folder's last conversation.
	latestPrefix = ".latest-"
	// sharedHistory is the history of all the shell lines that run the CLI.
	sharedHistory = ".commands"
)

func (r *Runner) latestFile(a *Adapter, dir string) string {
	hash := sha256.Sum256([]byte(realPath("/", dir)))
	return filepath.Join(r.conversations, a.Binary, fmt.Sprintf("%s%x", latestPrefix, hash))
}

// Latest returns the id that [Runner.SetLatest] was last given for a folder, or "".
func (r *Runner) Latest(a *Adapter, dir string) string {
	id, _ := os.ReadFile(r.latestFile(a, dir))
	return string(id)
}

// SetLatest notes a conversation, if there was one, as the last in a folder.
func (r *Runner) SetLatest(a *Adapter, dir, id string) error {
	if CheckSessionID(id) != nil {
		return nil
	}
	return os.WriteFile(r.latestFile(a, dir), []byte(id), 0o600)
}

func (c *conversation) history() string { return filepath.Join(c.dir, "history") }

// ownShare returns this turn's part of the usage and cost that the CLI reported, and notes the
// new totals.
//
// A turn that reports nothing may still have spent something. So its totals become unknown, and
// the next turn's share is unknown too.
func (c *conversation) ownShare(a *Adapter, t *turn) (*budget.Usage, *float64) {
	usage, cost := t.usage, t.cost
	if a.cumulativeUsage {
		usage = usageSince(c.before.Usage, t.usage)
		c.before.Usage = t.usage
	}
	if a.cumulativeCost {
		cost = costSince(c.before.Cost, t.cost)
		c.before.Cost = t.cost
	}
	return usage, cost
}

func usageSince(before, now *budget.Usage) *budget.Usage {
	if before == nil || now == nil || now.Total() < before.Total() {
		return nil
	}
	negative := budget.Usage{Input: -before.Input, CacheRead: -before.CacheRead, CacheWrite: -before.CacheWrite, Output: -before.Output}
	return new(now.Plus(negative))
}

func costSince(before, now *float64) *float64 {
	if before == nil || now == nil || *now < *before {
		return nil
	}
	// Rounding removes the noise that subtracting leaves in the last digits.
	return new(math.Round((*now-*before)*1e9) / 1e9)
}

// file moves a conversation under its id while its turn is still running, so that it can be
// continued after a crash. It reports whether that worked. The sandbox's mount and the lock move
// with the folder. Until the turn has ended, the totals are unknown.
func (c *conversation) file(id string) bool {
	if CheckSessionID(id) != nil {
		return false
	}
	named := filepath.Join(filepath.Dir(c.dir), id)
	if named != c.dir {
		if c.known || pathExists(named) {
			return false
		}
		if err := os.Rename(c.dir, named); err != nil {
			return false
		}
		c.dir = named
	}
	if err := c.save(totals{Dir: c.before.Dir}); err == nil {
		c.known = true
	}
	return c.known
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// save replaces the totals atomically, since their file is what makes a conversation known.
func (c *conversation) save(t totals) error {
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	path := filepath.Join(c.dir, "totals.json")
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Knows reports whether a conversation is one that the CLI had in an earlier step.
func (r *Runner) Knows(a *Adapter, id string) bool {
	return CheckSessionID(id) == nil && pathExists(filepath.Join(r.conversations, a.Binary, id, "totals.json"))
}

// close stores the conversation under the id that the CLI gave it, and unlocks it. A new
// conversation that has no id cannot be resumed, and is deleted.
func (c *conversation) close(id string) error {
	defer c.unlock()
	if CheckSessionID(id) != nil {
		if !c.known {
			return os.RemoveAll(c.dir)
		}
		id = filepath.Base(c.dir)
	}
	if err := c.save(c.before); err != nil {
		return err
	}
	named := filepath.Join(filepath.Dir(c.dir), id)
	if named == c.dir {
		return nil
	}

	// The id comes from inside the sandbox, so it must never replace another conversation.
	taken := pathExists(named)
	switch {
	case taken && c.known:
		return nil
	case taken:
		return os.RemoveAll(c.dir)
	case c.known:
		// The CLI has forked the conversation. Both ids lead to the same history.
		return os.Symlink(filepath.Base(c.dir), named)
	}
	return os.Rename(c.dir, named)
}
