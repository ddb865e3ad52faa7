package web

import (
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

// workflowName is how every page names a workflow: by its name, and then by its id if that differs. The id
// is what the command line and the API know it by.
type workflowName struct{ ID, Name string }

// nameOfWorkflow has the id for a name, if the server has no such workflow.
func (s *Site) nameOfWorkflow(id string) workflowName {
	entry, err := s.Registry.Get(id)
	if err != nil {
		return workflowName{ID: id, Name: id}
	}
	return workflowName{ID: id, Name: entry.Name()}
}

// workflowOf names the workflow of an execution. That of a local one is none of the server's, whatever it is called.
func (s *Site) workflowOf(e execution.Execution) workflowName {
	if e.Origin.Local() {
		return workflowName{ID: e.Workflow, Name: e.Workflow}
	}
	return s.nameOfWorkflow(e.Workflow)
}

// executionRow is an execution in a list.
type executionRow struct {
	execution.Execution
	Of workflowName
	// At is the time that the row shows.
	At time.Time
}

func (s *Site) listRows(list []execution.Execution) []executionRow {
	rows := make([]executionRow, len(list))
	for i, e := range list {
		rows[i] = executionRow{Execution: e, Of: s.workflowOf(e), At: e.Created}
	}
	return rows
}
