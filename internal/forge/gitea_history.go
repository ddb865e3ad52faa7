package forge

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"time"
)

// Gitea's API does not have the history of an issue's body. This file reads it where the web page does,
// which works for public repositories: those on which a stranger can write.

// giteaMaxRevisions is how many versions Gitea keeps. From then on it drops some from the middle.
const giteaMaxRevisions = 20

type giteaRevision struct {
	ID int64 `json:"value"`
	// Caption is HTML that has the author and the time.
	Caption string `json:"name"`
	at      time.Time
}

// bodyAt returns the body that an issue had just before a time.
func (g gitea) bodyAt(ctx context.Context, issue Issue, at time.Time) (string, error) {
	history := fmt.Sprintf("%s/%s/issues/%d/content-history", g.server.Web, g.path, issue.Number)
	revisions, readable := g.revisions(ctx, history)
	if !readable {
		// All that is known then is whether anything at all has happened since, if only a comment.
		if issue.UpdatedAt.After(at) {
			return "", ErrEdited
		}
		return issue.Body, context.Cause(ctx)
	}
	revision, outdated := revisionAt(revisions, at, func(r giteaRevision) time.Time { return r.at })
	if !outdated {
		return issue.Body, nil
	}
	if len(revisions) >= giteaMaxRevisions {
		return "", ErrEdited
	}
	var detail struct {
		Diff string `json:"diffHtml"`
	}
	address := fmt.Sprintf("%s/detail?comment_id=0&history_id=%d", history, revision.ID)
	if _, err := g.read(ctx, http.MethodGet, address, nil, &detail); err != nil {
		return "", err
	}
	body := newTextOfDiff(detail.Diff)
	if body == "" {
		return "", ErrEdited // Its author may have deleted this version.
	}
	return body, nil
}

// revisions lists the versions of an issue's body, oldest first.
func (g gitea) revisions(ctx context.Context, history string) (_ []giteaRevision, readable bool) {
	var answer struct {
		Results []giteaRevision `json:"results"`
	}
	if _, err := g.read(ctx, http.MethodGet, history+"/list?comment_id=0", nil, &answer); err != nil {
		return nil, false
	}
	revisions := answer.Results
	timeAttribute := regexp.MustCompile(`<relative-time [^>]*\bdatetime="([^"]+)"`)
	for i, revision := range revisions {
		match := timeAttribute.FindStringSubmatch(revision.Caption)
		if match == nil {
			return nil, false
		}
		at, err := time.Parse(time.RFC3339, html.UnescapeString(match[1]))
		if err != nil {
			return nil, false
		}
		revisions[i].at = at
	}
	// Gitea sorts them by their time, which leaves those of one second in any order.
	slices.SortFunc(revisions, func(a, b giteaRevision) int { return cmp.Compare(a.ID, b.ID) })
	return revisions, true
}

// newTextOfDiff returns the newer of the two texts that Gitea has drawn as one, with the deleted parts in
// spans of the class "gd".
func newTextOfDiff(diff string) string {
	deletionOrTag := regexp.MustCompile(`<span class=['"]gd['"]>[^<]*</span>|<[^>]*>`)
	return html.UnescapeString(deletionOrTag.ReplaceAllString(diff, ""))
}
