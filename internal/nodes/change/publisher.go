package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof/testedits"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// publisher publishes one workspace's change. Each of its steps may be repeated.
type publisher struct {
	runner    *sandbox.Runner
	connector forge.Connector
	call      *node.Call
	workspace *workspace.Workspace
	params    publishParams
	turn      turn

	// remote is set by prepare, if the change is to be pushed.
	remote *remote
}

// prepare checks all that can be checked before anything is changed.
func (p *publisher) prepare(ctx context.Context) error {
	if p.params.branch != "" {
		if err := workspace.CheckBranch(ctx, p.params.branch); err != nil {
			return fmt.Errorf("parameters.branch: %w", err)
		}
	}
	if !p.params.push {
		return nil
	}
	var err error
	p.remote, err = findRemote(ctx, p.connector, p.workspace.Source, p.params.remote)
	if err != nil || !p.params.pullRequest {
		return err
	}
	f, err := p.remote.openForge(ctx)
	if err != nil {
		return err
	}
	f.Close()
	return nil
}

func (p *publisher) publish(ctx context.Context) (publication, error) {
	w := p.workspace
	unlock, err := w.Lock(ctx)
	if err != nil {
		return publication{}, err
	}
	defer unlock()
	change, err := w.Snapshot(ctx, p.runner)
	if err != nil {
		return publication{}, err
	}
	leftOut, err := p.admit(change)
	if err != nil {
		return publication{}, err
	}
	if err := p.refuseSecrets(ctx, change, leftOut); err != nil {
		return publication{}, err
	}
	text, err := p.message(ctx, change)
	if err != nil {
		return publication{}, err
	}
	commitMessage, err := p.commitMessage(ctx, change, text)
	if err != nil {
		return publication{}, err
	}
	commit, err := w.Commit(ctx, change, leftOut, commitMessage)
	if err != nil {
		return publication{}, err
	}
	result := publication{branch: cmp.Or(p.params.branch, "nightherd/"+text.slug()+w.ID), commit: commit, pushed: p.params.push}
	if err := p.makeBranch(ctx, &result); err != nil {
		return publication{}, err
	}
	if !p.params.pullRequest {
		return result, nil
	}
	return p.openPullRequest(ctx, result, text)
}

// admit refuses a change that must not be published. It returns the untracked files to leave out of one that may.
func (p *publisher) admit(change *workspace.Change) (leftOut []string, err error) {
	w := p.workspace
	proof, proved := w.Proved(change)
	switch {
	case len(change.Refusals) > 0:
		return nil, guard.Refusef("the change in %s cannot be committed: %s", w.PatchFile(), change.Refusals[0])
	case w.IsEmpty(change):
		return nil, node.Permanent(errors.New("there is no change to publish"))
	case p.params.requireVerified && !proved:
		return nil, guard.Refusef("the change in %s has not passed a verify node as it is now; "+
			"set require_verified: false to publish it all the same", w.PatchFile())
	}
	if proved {
		return proof.LeftOut, nil
	}
	// No check has shown that any of them is needed.
	leftOut = w.StrayFiles(change, testedits.Patterns())
	if len(leftOut) > 0 {
		p.call.Warn("untracked files are left out: %s", strings.Join(leftOut, ", "))
	}
	return leftOut, nil
}

// message returns the title and the body, without what must not be published: the last text of an
// agent that was cut off, which is usually an error's, and whatever could come from an encrypted file.
func (p *publisher) message(ctx context.Context, change *workspace.Change) (message, error) {
	secrets, err := p.workspace.Secrets(ctx, change)
	if err != nil {
		return message{}, err
	}
	text := p.params.draftMessage
	// The stored secrets in the parameters have been masked, so the answer is there in its masked form.
	answer := p.call.Redactor.Parent().Text(p.turn.output)
	switch {
	case p.turn.interruption != nil:
		text = text.withoutAnswer(answer, cutOffNotice)
	case secrets.Exist():
		text = text.withoutAnswer(answer, encryptedNotice)
	}
	return text.edited(secrets.Mask).inert(answer).shortened(), nil
}

// makeBranch adds the branch to the user's repository, to the remote, or to both.
func (p *publisher) makeBranch(ctx context.Context, result *publication) error {
	w := p.workspace
	if w.FollowUp.AtOrigin && result.branch == w.Branch && p.params.remote == "origin" {
		return p.pushToOriginsBranch(ctx, result.commit)
	}
	keptIn := w.PatchFile()
	if !workspace.IsURL(w.Repository) {
		branch, err := p.storeInRepository(ctx, result.branch, result.commit)
		if err != nil {
			return err
		}
		result.branch = branch
		keptIn = "the branch " + result.branch
	}
	if !p.params.push {
		return nil
	}
	if err := p.push(ctx, *result); err != nil {
		return fmt.Errorf("%w\nThe change is in %s", err, keptIn)
	}
	return nil
}

func (p *publisher) push(ctx context.Context, result publication) error {
	login, err := p.remote.loginForPush(ctx)
	if err != nil {
		return err
	}
	if p.params.pullRequest {
		if err := p.workspace.CheckPullRequest(ctx, p.params.remote, p.params.base, login); err != nil {
			return guard.Refusef("%w", err)
		}
	}
	return p.remote.push(ctx, p.workspace, result.branch, result.commit, login)
}

func (p *publisher) openPullRequest(ctx context.Context, result publication, text message) (publication, error) {
	opened, err := p.remote.openPullRequest(ctx, forge.NewPullRequest{
		Base:   p.params.base,
		Branch: result.branch,
		Commit: result.commit,
		Title:  text.title,
		Body:   text.body,
		Draft:  p.params.draft,
	})
	if err != nil {
		return result, fmt.Errorf("the branch %s is pushed, but it may have no pull request: %w", result.branch, err)
	}
	result.pullRequest = &opened
	link, err := forge.ParseLink(opened.URL)
	if err == nil {
		err = p.workspace.NotePullRequest(link.Key())
	}
	if err != nil {
		p.call.Warn("`nightherd follow` will not know this pull request: %v", err)
	}
	return result, nil
}
