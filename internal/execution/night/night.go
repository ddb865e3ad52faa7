// Package night works through a list of tasks, and reports on that.
//
// A night is an execution whose workflow has the night node. That node's step runs the shipped workflow
// fix for each task, as an execution of its own, and notes which execution has which task. All else
// follows from those notes and those executions:
//
//   - begin.go starts the night of `nightherd fix --tasks`, or finds that it has been started before.
//   - run.go is the node's step. schedule.go decides when a task starts, and task.go does one.
//   - earlier.go finds what earlier nights have made of a task.
//   - combine.go makes one branch of several, which choose.go selects.
//   - record.go has the notes, and result.go reads an execution of fix or verify.
//   - report.go puts those together as a [Report]. sections.go words it, and text.go and markdown.go print it.
package night

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/execution/definition"
	"github.com/nightherd-dev/nightherd/internal/execution/service"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/security/budget"
	"github.com/nightherd-dev/nightherd/internal/workflow/shipped"
)

// Reader reads the reports of nights. It is safe for concurrent use.
type Reader struct {
	Executions *service.Service
	Budget     *budget.Keeper
}

// Service starts and runs nights, besides reading them. It is safe for concurrent use.
type Service struct {
	Reader
	Dir config.Dir
	// Loader and Sandbox are for the access that the nights have. Their tasks get the same.
	Loader  *definition.Loader
	Sandbox *sandbox.Runner
}

// load loads a shipped workflow.
func (s *Service) load(name string, settings shipped.Settings) (*definition.Workflow, error) {
	content, err := shipped.Document(name, settings)
	if err != nil {
		return nil, err
	}
	w := s.Loader.Load(definition.Source{File: filepath.Join(string(s.Dir), "shipped", name+".json"), Document: content})
	return w, w.Err()
}

// fingerprint returns a digest of some values that have a JSON form.
func fingerprint(parts ...any) string {
	text, _ := json.Marshal(parts) // The callers give only strings, numbers and structs of those.
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}
