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

// conversation is the folder that lets a later step resume this one, from any
// directory and in a new sandbox. A step sees only the history of its own.
type conversation struct {
	dir    string
	unlock func()
	// known is set if an earlier turn was run by nightherd.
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

// openConversation continues the conversation id, after any other step that is
// doing so, or starts one.
func openConversation(ctx context.Context, root, id, dir string) (*conversation, error) {
	c := &conversation{dir: filepath.Join(root, id)}
	err := os.MkdirAll(c.dir, 0o700)
	if id == "" && err == nil {
		c.before = totals{Usage: &budget.Usage{}, Cost: new(0.0), Dir: dir}
		c.dir, err = os.MkdirTemp(root, ".new-")
	}
	if err == nil {
		err = os.MkdirAll(c.history(), 0o700)
	}
	if err == nil {
		c.unlock, err = filelock.Lock(ctx, filepath.Join(c.dir, "lock"))
	}
	if err != nil {
		return nil, fmt.Errorf("open the conversation: %w", err)
	}
	text, err := os.ReadFile(filepath.Join(c.dir, "totals.json"))
	c.known = err == nil && json.Unmarshal(text, &c.before) == nil
	return c, nil
}

// What an agent's folder holds besides conversations.
const (
	latestPrefix  = ".latest-"
	sharedHistory = ".commands"
)

// latestFile holds the id of the last conversation that was noted for a folder.
func (r *Runner) latestFile(a *Adapter, dir string) string {
	return filepath.Join(r.conversations, a.Binary, fmt.Sprintf("%s%x", latestPrefix, sha256.Sum256([]byte(realPath("/", dir)))))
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

// ownShare returns this turn's part of what the CLI reported, and notes the new
// totals.
func (c *conversation) ownShare(a *Adapter, t *turn) (usage *budget.Usage, cost *float64) {
	usage, cost = t.usage, t.cost
	// A turn that reports nothing may have spent something, so the next one's share
	// cannot be told either.
	if before := c.before.Usage; a.cumulativeUsage {
		usage, c.before.Usage = nil, t.usage
		if before != nil && t.usage != nil && t.usage.Total() >= before.Total() {
			usage = new(t.usage.Plus(budget.Usage{Input: -before.Input, CacheRead: -before.CacheRead, CacheWrite: -before.CacheWrite, Output: -before.Output}))
		}
	}
	if before := c.before.Cost; a.cumulativeCost {
		cost, c.before.Cost = nil, t.cost
		if before != nil && t.cost != nil && *t.cost >= *before {
			cost = new(math.Round((*t.cost-*before)*1e9) / 1e9)
		}
	}
	return usage, cost
}

// file puts a conversation under its id while its turn is still running, so that it can be
// continued after a crash. The sandbox's mount and the lock move with the folder. Until the
// turn has ended, its totals are unknown.
func (c *conversation) file(id string) bool {
	if CheckSessionID(id) != nil {
		return false
	}
	if named := filepath.Join(filepath.Dir(c.dir), id); named != c.dir {
		if _, err := os.Lstat(named); err == nil || c.known || os.Rename(c.dir, named) != nil {
			return false
		}
		c.dir = named
	}
	c.known = c.save(totals{Dir: c.before.Dir}) == nil || c.known
	return c.known
}

// save replaces the totals in one step: their file is what makes a conversation known.
func (c *conversation) save(t totals) error {
	text, err := json.Marshal(t)
	path := filepath.Join(c.dir, "totals.json")
	if err == nil {
		err = os.WriteFile(path+".new", text, 0o600)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	return err
}

// Knows reports whether a conversation is one that a's CLI had in an earlier step.
func (r *Runner) Knows(a *Adapter, id string) bool {
	_, err := os.Stat(filepath.Join(r.conversations, a.Binary, id, "totals.json"))
	return CheckSessionID(id) == nil && err == nil
}

// close files the conversation under the id that the CLI gave it. Without one
// there is nothing to resume.
func (c *conversation) close(id string) error {
	defer c.unlock()
	if CheckSessionID(id) != nil {
		if !c.known {
			return os.RemoveAll(c.dir)
		}
		id = filepath.Base(c.dir)
	}
	if err := c.save(c.before); err != nil || id == filepath.Base(c.dir) {
		return err
	}
	// The id comes from inside the sandbox, so it never replaces another
	// conversation. A fork of a known one is reached through a link.
	named := filepath.Join(filepath.Dir(c.dir), id)
	switch _, err := os.Lstat(named); {
	case err == nil && c.known:
		return nil
	case err == nil:
		return os.RemoveAll(c.dir)
	case c.known:
		return os.Symlink(filepath.Base(c.dir), named)
	}
	return os.Rename(c.dir, named)
}
