package follow

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/forge"
	"github.com/nightherd-dev/nightherd/internal/proof"
)

const (
	// roundWord is among the hidden words of a reply whose round counts against the limit.
	roundWord = "round"
	// The lengths, in characters, of the agent's answer and of the evidence in a reply.
	maxAnswerLength   = 3000
	maxEvidenceLength = 20_000
)

// comment posts a comment, unless there is one with the same key. It hides the words in it.
func (s *sight) comment(ctx context.Context, key, text string, words []string) error {
	if len(words) > 0 {
		text = forge.WithHiddenWords(text, words)
	}
	return forge.Retry(ctx, s.connector.Warn, func() error {
		_, err := forge.CommentOnce(ctx, s.forge, s.pull.Thread(), "follow "+key, text)
		return err
	})
}

// headline says in a sentence, without its full stop, what has become of a round. It has no error's text,
// since that may name things on this machine.
func (r result) headline() string {
	switch {
	case r.commit != "":
		return fmt.Sprintf("Pushed %.12s", r.commit)
	case r.Status == execution.Cancelled:
		return "Nothing was pushed, because the round was cancelled"
	case !hasVerdict(r.Execution):
		return "Nothing was pushed, because of an error that `nightherd logs " + execution.ShortID(r.ID) + "` shows"
	case r.errorKind != "":
		return fmt.Sprintf("Nothing was pushed, because the agent was cut off (%s)", r.errorKind)
	case r.verdict == string(proof.Unchanged):
		return "The agent has changed nothing"
	case r.verdict == string(proof.Blocked):
		return "The agent has a question"
	}
	return fmt.Sprintf("Nothing was pushed, because the change did not pass (%s)", r.verdict)
}

// reply words the comment that ends a round.
func (r result) reply(subject string) string {
	paragraphs := []string{"On " + subject + ":", "**" + r.headline() + ".**"}
	if !hasVerdict(r.Execution) {
		return strings.Join(paragraphs, "\n\n")
	}
	// An agent whose change has not passed may well say that all is done.
	isTalk := r.verdict == string(proof.Unchanged) || r.verdict == string(proof.Blocked)
	if r.answer != "" && (isTalk || r.commit != "") {
		paragraphs = append(paragraphs, quoted(forge.Inert(shortened(r.answer, maxAnswerLength))))
	}
	if !isTalk {
		evidence := forge.Inert(shortened(r.evidence, maxEvidenceLength))
		paragraphs = append(paragraphs, "<details><summary>The evidence</summary>", evidence, "</details>")
	}
	return strings.Join(paragraphs, "\n\n")
}

// codeSpan returns Markdown that shows an untrusted name as it is.
func codeSpan(name string) string {
	name = strings.Join(strings.Fields(strings.ReplaceAll(name, "`", "'")), " ")
	return "`" + forge.Inert(shortened(name, maxLineLength)) + "`"
}

// markdownLink returns a link, or only its text if the address is none for the web. Both may be untrusted.
func markdownLink(text, address string) string {
	parsed, err := url.Parse(address)
	isForWeb := err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http")
	if !isForWeb || strings.ContainsAny(address, " <>()\\`") {
		return codeSpan(text)
	}
	return "[" + codeSpan(text) + "](" + address + ")"
}
