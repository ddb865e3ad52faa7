package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// maxClosingTime is the most of a step's time that is kept back for the closing turn.
const maxClosingTime = 2 * time.Minute

// closingPrompt starts the closing turn. It takes the commands that were stopped.
const closingPrompt = "The time for this task is nearly up, so these background commands were stopped before they ended: %s. " +
	"Start nothing more. Give your complete final answer to the task now, and say so if it depended on one of them."

// backgroundWait returns how long to wait for background commands when a step has the given
// time left.
func backgroundWait(left time.Duration) time.Duration {
	return left - min(left/4, maxClosingTime)
}

// runToTheEnd runs a turn of an agent that may leave commands running in the background.
//
// The turn waits for those, since the agent may need their result. But a development server
// never ends, and only the agent knows whether that matters. So shortly before the timeout the
// commands are stopped, and the agent gives its answer in a closing turn.
func (r *Runner) runToTheEnd(ctx context.Context, a *Adapter, req Request) (*Result, error) {
	first, err := r.runOnce(ctx, a, req)
	if err == nil && rejectedProjectFlag(first) {
		req.warn("this %s is too old to be given the repository's skills, subagents and imports safely; update it", a.Title)
		req.withoutProjectFlag = true
		req.OutputDir = filepath.Join(req.OutputDir, "older")
		first, err = r.runOnce(ctx, a, req)
	}
	if err != nil || len(first.stoppedCommands) == 0 {
		return first, err
	}
	commands := strings.Join(first.stoppedCommands, "; ")
	left := req.Timeout - first.Process.Duration
	if first.SessionID == "" || left <= 0 {
		first.Kind = KindTimeout
		first.Problem = fmt.Sprintf("%s timed out after %v, waiting for its background commands: %s", a.Binary, req.Timeout, commands)
		return first, nil
	}
	req.warn("the agent's background commands were stopped, since its time is nearly up: %s", commands)

	req.SessionID = first.SessionID
	req.Prompt = fmt.Sprintf(closingPrompt, commands)
	req.Timeout = left
	req.OutputDir = filepath.Join(req.OutputDir, "closing")
	req.closing = true
	last, err := r.runOnce(ctx, a, req)
	if err != nil {
		return nil, err
	}
	return last, joinResults(first, last)
}

// joinResults makes the closing turn's result describe the turn before it too. Its usage and
// cost already do.
func joinResults(first, last *Result) error {
	if last.Process == nil {
		last.Process = first.Process
	} else {
		last.Process.Duration += first.Process.Duration
		refused := slices.Concat(first.Process.Refused, last.Process.Refused)
		slices.Sort(refused)
		last.Process.Refused = slices.Compact(refused)
	}
	closingTranscript := last.Transcript
	last.Transcript = first.Transcript
	if closingTranscript == "" {
		return nil
	}
	return appendFile(first.Transcript, closingTranscript)
}

func appendFile(path, morePath string) error {
	more, err := os.Open(morePath)
	if err != nil {
		return err
	}
	defer more.Close()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, more); err != nil {
		file.Close()
		return err
	}
	return file.Close()
}
