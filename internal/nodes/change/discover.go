package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/workspace"
)

// FindCheck returns the check of the project in a folder. It reads the starting commit, and never the change.
func FindCheck(ctx context.Context, w *workspace.Workspace, folder string) (discover.Check, error) {
	texts := &changeTexts{}
	repository, err := texts.startingFiles(ctx, w)
	if err != nil {
		return discover.Check{}, err
	}
	found, err := discover.Find(repository, folder)
	return found, cmp.Or(texts.err, err)
}

func (c *changeTexts) startingFiles(ctx context.Context, w *workspace.Workspace) (discover.Repository, error) {
	files, err := w.Texts(ctx, w.WorkingBase, nil)
	if err != nil {
		return discover.Repository{}, err
	}
	return discover.Repository{
		Paths: files.Paths(), Read: c.reader(ctx, files), VirtualEnvs: w.VirtualEnvs(), EnvManagers: w.EnvManagers(),
	}, nil
}

// useProjectsCheck fills in the check that the workflow has left out.
func (v *verification) useProjectsCheck(ctx context.Context) error {
	found, err := FindCheck(ctx, v.workspace, v.params.check.Folder)
	if errors.Is(err, discover.ErrNoCheck) {
		return node.Permanent(fmt.Errorf("%w in the starting commit; give the one that you use in parameters.command", err))
	}
	if err != nil {
		return err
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
