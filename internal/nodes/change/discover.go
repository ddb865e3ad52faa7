package change

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// useProjectsCheck fills in the check that the workflow has left out. It reads the starting commit, and never the change.
func (v *verification) useProjectsCheck(ctx context.Context) error {
	w := v.workspace
	files, err := w.Texts(ctx, w.WorkingBase, nil)
	if err != nil {
		return err
	}
	texts := &changeTexts{}
	repository := discover.Repository{Paths: files.Paths(), Read: texts.reader(ctx, files), VirtualEnvs: w.VirtualEnvs()}
	found, err := discover.Find(repository, v.params.check.Folder)
	if texts.err != nil {
		return texts.err
	}
	if errors.Is(err, discover.ErrNoCheck) {
		return node.Permanent(fmt.Errorf("%w in the starting commit; give the one that you use in parameters.command", err))
	}
	script, err := shell.Build([]shell.Piece{{Text: found.Line}}, false)
	if err != nil {
		return err
	}
	v.params.check.Line = found.Line
	v.params.check.Programs = script.Programs
	v.params.check.Folder = found.Folder
	v.params.foundIn = found.FoundIn
	return nil
}
