// Package followup goes on from an earlier execution of fix: with its conversation, its check, its agent and
// its credentials. It only prepares the input. The follow-up itself is an ordinary execution of fix.
package followup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// These follow the task, for an agent that does not have the earlier conversation.
const (
	lostOnBranch = "\n\nThis follows earlier work on this branch, which `git log` describes."
	lostOnChange = "\n\nAn earlier attempt at this task has left a change in the files, which `git diff HEAD` shows."
)

// ErrNoFix is the error for an execution that cannot be followed up.
var ErrNoFix = errors.New("is not a fix that got as far as a workspace, so there is nothing to go on from")

// Earlier is what a follow-up takes from an execution.
type Earlier struct {
	ID string
	// Input is the one that it had, with the repository as an absolute path and with only the agent whose change was the best.
	Input    shipped.FixInput
	Settings shipped.Settings
	// Branch is the one that it has published, or "".
	Branch string
	// Fingerprint is for the follow-up's execution. It is set for a night's task that has not passed yet,
	// so that the report and later nights count the follow-up as that task.
	Fingerprint string
	// SessionID is its agent's conversation, which may be gone by now.
	SessionID string

	// patchFile has the change that it has left, or is "".
	patchFile string
	// baseBranch may be "".
	baseBranch, baseCommit string
}

// Read reads an execution of fix that is no longer under way.
func Read(ctx context.Context, executions *service.Service, id string) (*Earlier, error) {
	report, err := executions.Report(ctx, id)
	if err != nil {
		return nil, err
	}
	if !report.Status.Ended() && report.Status != execution.Interrupted {
		return nil, fmt.Errorf("execution %s is still %s; let it end, or cancel it: %w", id, report.Status, execution.ErrConflict)
	}
	base := report.LastItemWith("base", "left_out").Nested("base")
	items, err := executions.ExactInput(ctx, id)
	if err != nil {
		return nil, err
	}
	if base.Object == nil || len(items) == 0 || !items[0].JSON.Has("task") && !items[0].JSON.Has("issue") {
		return nil, fmt.Errorf("execution %s (%s) %w", id, report.Workflow, ErrNoFix)
	}
	document, err := executions.Document(ctx, report.Execution)
	if err != nil {
		return nil, err
	}
	e := &Earlier{ID: id, Settings: shipped.ReadSettings(document), baseBranch: base.String("branch"), baseCommit: base.String("commit")}
	if e.Input, err = shipped.ReadFixInput(items[0].JSON); err != nil {
		return nil, fmt.Errorf("execution %s: %w", id, err)
	}
	e.Input.Repository = base.String("repository")
	if !workspace.IsURL(e.Input.Repository) {
		e.Input.Repository = filepath.Join(e.Input.Repository, base.String("folder"))
	}
	e.readWork(report, base)
	if e.Branch == "" {
		e.Fingerprint = report.Fingerprint
	}
	return e, nil
}

// readWork reads who has done the work, and what has become of it.
func (e *Earlier) readWork(report execution.Report, base node.Args) {
	e.Branch = report.LastItemWith("branch", "commit", "pushed").String("branch")
	last := report.LastItemWith("verdict", "session_id")
	if last.Object == nil {
		last = report.LastItemWith("workspace", "session_id")
	}
	e.SessionID = last.String("session_id")
	if adapter := agent.Named(last.String("agent")); adapter != nil {
		e.Input.Agents = []string{adapter.Binary}
	}
	e.Input.Agents = e.Input.Agents[:min(1, len(e.Input.Agents))]
	e.Input.BestOf = 1

	judged := report.LastItemWith("verdict", "change")
	e.patchFile = e.Input.FollowUp.PatchFile
	if judged.Object != nil {
		e.patchFile = ""
	}
	if len(judged.Nested("change").List("files")) > 0 {
		e.patchFile = judged.String("patch_file")
	}
	// The check would otherwise be looked for again, in files that the agent has changed.
	if checked := report.LastItemWith("check", "check_folder"); checked.String("check_folder") == cmp.Or(base.String("folder"), ".") {
		e.Input.Verify = cmp.Or(e.Input.Verify, checked.String("check"))
	}
}

// Next returns the input that goes on with a further task, an answer or a hint. It is made from
// [Earlier.Input], which the caller may have changed. Its SessionID is "" if the conversation is gone,
// or is another agent's.
func (e *Earlier) Next(ctx context.Context, agents *agent.Runner, task string) (shipped.FixInput, error) {
	in := e.withConversation(agents)
	if e.Branch != "" {
		return e.onBranch(ctx, in, task)
	}
	if in.FollowUp.AtOrigin && !in.PullRequest {
		return in, errors.New("that was a round of `nightherd follow`, which pushes to a pull request; answer in a comment there, or give --pr")
	}
	return e.onChange(ctx, in, task), nil
}

// withConversation returns the input with the earlier conversation, if its agent still has that.
func (e *Earlier) withConversation(agents *agent.Runner) shipped.FixInput {
	in := e.Input
	in.SessionID = ""
	if len(in.Agents) > 0 {
		if adapter := agent.Named(in.Agents[0]); adapter != nil && agents.Knows(adapter, e.SessionID) {
			in.SessionID = e.SessionID
		}
	}
	return in
}

// onBranch has the follow-up start from the branch as it is now, and add a commit to it.
func (e *Earlier) onBranch(ctx context.Context, in shipped.FixInput, task string) (shipped.FixInput, error) {
	if !workspace.IsURL(in.Repository) && workspace.BranchTip(ctx, in.Repository, e.Branch) == "" {
		return in, errors.New(in.Repository + " no longer has the branch " + e.Branch)
	}
	base := e.baseBranch
	if in.FollowUp.SameBranch {
		base = in.FollowUp.Base
	}
	in.FollowUp = shipped.FollowUp{SameBranch: true, Base: base}
	in.From = e.Branch
	in.Uncommitted = false
	in.Issue = ""
	in.Task = task
	if in.SessionID == "" {
		in.Task += lostOnBranch
	}
	return in, nil
}

// onChange has the follow-up take up the same task again, from the change that was not published.
func (e *Earlier) onChange(ctx context.Context, in shipped.FixInput, task string) shipped.FixInput {
	in.FollowUp.PatchFile = e.patchFile
	in.Task = strings.TrimSpace(in.Task + "\n\n" + task)
	if in.SessionID == "" && e.patchFile != "" {
		in.Task += lostOnChange
	}
	if in.FollowUp.SameBranch || in.Uncommitted {
		return in
	}
	// The change was made for that commit. Its branch is named if possible, for a pull request to go into.
	in.From = e.baseCommit
	if workspace.IsURL(in.Repository) || workspace.BranchTip(ctx, in.Repository, e.baseBranch) == e.baseCommit {
		in.From = e.baseBranch
	}
	return in
}
