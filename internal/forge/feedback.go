package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// This file has [Forge.Feedback] for each forge.

type hubReview struct {
	hubComment
	State string `json:"state"`
	// Only Gitea has these.
	Dismissed    bool `json:"dismissed"`
	LineComments int  `json:"comments_count"`
}

// counts reports whether a review has been handed in, and has not been dismissed since. The token's own
// account sees its drafts too.
func (r hubReview) counts() bool {
	return r.State != "PENDING" && r.State != "DISMISSED" && !r.Dismissed
}

// textsOf returns what reviews say as a whole. That of an approval asks for nothing.
func textsOf(reviews []hubReview) []Comment {
	var texts []Comment
	for _, review := range reviews {
		if review.counts() && review.State != "APPROVED" && review.Body != "" {
			text := review.comment()
			text.Kind = ReviewComment
			texts = append(texts, text)
		}
	}
	return texts
}

func (c hubComment) onLine(path string, line int) Comment {
	comment := c.comment()
	comment.Kind = LineComment
	comment.Path = path
	comment.Line = line
	return comment
}

func (g gitHub) Feedback(ctx context.Context, pull PullRequest) ([]Comment, error) {
	type lineComment struct {
		hubComment
		Review int64  `json:"pull_request_review_id"`
		Path   string `json:"path"`
		// Line is 0 once a later commit has changed that line.
		Line         int `json:"line"`
		OriginalLine int `json:"original_line"`
	}
	general, err := g.Comments(ctx, pull.Thread())
	if err != nil {
		return nil, err
	}
	reviews, err := list[hubReview](ctx, g.rest, fmt.Sprintf("/pulls/%d/reviews", pull.Number), nil)
	if err != nil {
		return nil, err
	}
	onLines, err := list[lineComment](ctx, g.rest, fmt.Sprintf("/pulls/%d/comments", pull.Number), nil)
	if err != nil {
		return nil, err
	}
	feedback := slices.Concat(general, textsOf(reviews))
	for _, c := range onLines {
		// If its review has come between the two requests, the next call has all of that.
		i := slices.IndexFunc(reviews, func(r hubReview) bool { return r.ID == c.Review })
		if c.Review == 0 || i >= 0 && reviews[i].counts() {
			feedback = append(feedback, c.onLine(c.Path, cmp.Or(c.Line, c.OriginalLine)))
		}
	}
	return feedback, nil
}

func (g gitea) Feedback(ctx context.Context, pull PullRequest) ([]Comment, error) {
	general, err := g.Comments(ctx, pull.Thread())
	if err != nil {
		return nil, err
	}
	reviews, err := g.reviews(ctx, pull.Number)
	if err != nil {
		return nil, err
	}
	feedback := slices.Concat(general, textsOf(reviews))
	for _, review := range reviews {
		if !review.counts() || review.LineComments == 0 {
			continue
		}
		onLines, err := g.lineComments(ctx, pull.Number, review.ID)
		if err != nil {
			return nil, err
		}
		feedback = append(feedback, onLines...)
	}
	return feedback, nil
}

// reviews reads pages until one is empty, since this list has no links to the next one.
func (g gitea) reviews(ctx context.Context, number int) ([]hubReview, error) {
	var all []hubReview
	for page := 1; page <= maxPages; page++ {
		var reviews []hubReview
		err := g.get(ctx, fmt.Sprintf("/pulls/%d/reviews?limit=50&page=%d", number, page), &reviews)
		if err != nil || len(reviews) == 0 {
			return all, err
		}
		all = append(all, reviews...)
	}
	return nil, fmt.Errorf("the reviews of pull request %d fill more than %d pages", number, maxPages)
}

func (g gitea) lineComments(ctx context.Context, number int, review int64) ([]Comment, error) {
	var answer []struct {
		hubComment
		Path string `json:"path"`
		// Despite their names, these are lines of the new file and of the old one. One of them is 0.
		Line     int      `json:"position"`
		OldLine  int      `json:"original_position"`
		Resolver *hubUser `json:"resolver"`
	}
	err := g.get(ctx, fmt.Sprintf("/pulls/%d/reviews/%d/comments", number, review), &answer)
	var comments []Comment
	for _, c := range answer {
		if c.Resolver == nil {
			comments = append(comments, c.onLine(c.Path, cmp.Or(c.Line, c.OldLine)))
		}
	}
	slices.SortFunc(comments, func(a, b Comment) int { return cmp.Compare(a.ID, b.ID) })
	return comments, err
}

func (g gitLab) Feedback(ctx context.Context, pull PullRequest) ([]Comment, error) {
	notes, err := g.notes(ctx, pull.Thread())
	var feedback []Comment
	for _, note := range notes {
		if note.System || note.Resolved {
			continue
		}
		comment := note.comment()
		comment.URL = fmt.Sprintf("%s#note_%d", pull.URL, note.ID)
		feedback = append(feedback, comment)
	}
	return feedback, err
}
