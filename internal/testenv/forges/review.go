package forges

import "slices"

// Review is what a person hands in about a pull request. GitLab has no such thing, and gets a note for each part.
type Review struct {
	// Event is "COMMENT", "APPROVED", or "PENDING" for a draft.
	Event string
	Body  string
	Lines []LineComment
}

// LineComment is a comment on a line of the new file.
type LineComment struct {
	Path string
	Line int
	Body string
}

// review is a [Review] on a stand-in.
type review struct {
	comment
	event string
	lines []lineComment
}

type lineComment struct {
	comment
	path string
	line int
}

// pull returns nil if there is no such pull request.
func (r *repository) pull(number int) *pull {
	i := slices.IndexFunc(r.pulls, func(p *pull) bool { return p.Number == number })
	if i < 0 {
		return nil
	}
	return r.pulls[i]
}

// thread returns an issue, or what a pull request has in common with one.
func (r *repository) thread(number int) *issue {
	if p := r.pull(number); p != nil {
		return &p.thread
	}
	return r.issue(number)
}

func (r *repository) Review(by User, number int, given Review) {
	defer r.lock()()
	newComment := func(body string) comment { return comment{id: r.nextID(), body: body, by: by, at: r.now} }
	added := review{comment: newComment(given.Body), event: given.Event}
	for _, c := range given.Lines {
		added.lines = append(added.lines, lineComment{comment: newComment(c.Body), path: c.Path, line: c.Line})
	}
	p := r.pull(number)
	p.reviews = append(p.reviews, added)
}

func (m *model) nextID() int {
	m.lastID++
	return m.lastID
}

// MergePullRequest only says that it is merged, and leaves the base as it is.
func (r *repository) MergePullRequest(number int) {
	defer r.lock()()
	p := r.pull(number)
	p.closed = true
	p.merged = true
}

// commitOf returns the tip of a pull request's branch. That of a closed one no longer moves.
func (r *repository) commitOf(p *pull) string {
	if !p.closed {
		p.commit = r.tipOf(p.Branch)
	}
	return p.commit
}

// mayConflict is all that a stand-in finds out: whether the base has moved on.
func (r *repository) mayConflict(p *pull) bool {
	return r.git("rev-list", "--count", "refs/heads/"+p.Branch+"..refs/heads/"+p.Base) != "0"
}
