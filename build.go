package nightherd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/execution/definition"
)

// Build checks a graph as `nightherd validate` does a file. The error lists all its problems.
// The graph is copied, and may be changed afterwards.
func (r *Runner) Build(ctx context.Context, g Graph) (*Workflow, error) {
	return r.build(ctx, g, wordingOf(g))
}

func (r *Runner) build(ctx context.Context, g Graph, words wording) (*Workflow, error) {
	ctx, endCall, err := r.beginCall(ctx)
	if err != nil {
		return nil, err
	}
	defer endCall()
	stored, err := r.loader.Credentials(ctx)
	if err != nil {
		return nil, err
	}

	var errs []error
	document, mistakes := g.document(stored)
	for _, mistake := range mistakes {
		errs = append(errs, errors.New(words.problem(words.graphFile, mistake.Error())))
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}

	loaded := r.loader.Load(definition.Source{File: words.graphFile, Document: document})
	loaded.Validate(ctx)
	for _, problem := range loaded.Problems {
		if !problem.Warning {
			errs = append(errs, errors.New(words.problem(problem.File, problem.Text)))
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return &Workflow{runner: r, loaded: loaded, wording: words}, nil
}

// wording puts the engine's messages, which speak of files and parameters, in the terms in which a
// graph was written. The zero value is for a workflow file, and changes nothing.
type wording struct {
	// graphFile is the file name that the graph goes by. It has no folder, so the workflows that the
	// graph calls are found from the current one.
	graphFile string
	// replacements has the [Node.replacements] of each node.
	replacements map[string][]string
	// singleNode is set for one agent or command, whose caller knows of no graph and no node.
	singleNode bool
}

func wordingOf(g Graph) wording {
	w := wording{
		graphFile:    fmt.Sprintf("graph %q", strings.ReplaceAll(g.name(), "/", "-")),
		replacements: map[string][]string{},
	}
	for _, n := range g.Nodes {
		w.replacements[n.name()] = n.replacements
	}
	return w
}

// problem returns the message for a problem in a file, which may be the graph or a workflow that it calls.
func (w wording) problem(file, text string) string {
	if w.singleNode {
		return w.reword(text)
	}
	if file == w.graphFile {
		text = w.reword(text)
	}
	return file + ": " + text
}

// reword applies a node's replacements to a message that is about that node.
func (w wording) reword(message string) string {
	for name, replacements := range w.replacements {
		prefix := fmt.Sprintf("node %q: ", name)
		rest, isAboutNode := strings.CutPrefix(message, prefix)
		if !isAboutNode {
			continue
		}
		rest = strings.NewReplacer(replacements...).Replace(rest)
		if w.singleNode {
			return rest
		}
		return prefix + rest
	}
	return message
}
