package cloudcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func fileOperations() []operation {
	const project = "/api/file-tree/projects/{projectId}"
	path := text("path", "Relative to the project, or absolute within it.").required().guarded(asPath)
	return []operation{{
		name: "list", summary: "Lists what is at the top of a project. A folder has its content in `children`.",
		doc:   "The server goes ten deep, leaves out `.git`, dependencies and build output, and refuses more than 10,000 entries.",
		route: "GET " + project + "/files", gives: "name path type size modified",
		params: []param{projectID(), flag("respectGitignore", "Leave out what git ignores.")},
	}, {
		name: "read", summary: "Reads a text file.", doc: "Secrets in it are redacted, with a warning. `download` gives a file exactly as it is.",
		route: "GET " + project + "/file", gives: "content path",
		params: []param{projectID(), path.as("filePath")},
		run:    readFile,
	}, {
		name: "write", summary: "Writes a text file, in place of any that is there.", doc: "Its folder must exist.",
		route: "PUT " + project + "/file", gives: "path",
		params: []param{projectID(), path.as("filePath"), text("content", "The text, which may be empty.").required().keepBlank()},
	}, {
		name: "download", summary: "Fetches a file as binary data.",
		route: "GET " + project + "/files/content", gives: downloadFields, slow: true,
		params: []param{projectID(), path, downloadParam()},
		run:    download("path"),
	}, {
		name: "upload", summary: "Puts binary data into a project, in place of any files of the same names.",
		route: "POST " + project + "/files/upload", take: "files", gives: descriptorFields, slow: true,
		params: []param{
			projectID(), projectFiles.param(),
			text("targetPath", "The folder of the project to put them in. The default is its top.").guarded(asPath),
			texts("relativePaths", "A path below that folder for each file, in place of its name.").guarded(asPath),
		},
		check: func(s *step) error {
			_, _, err := destinations(s)
			return cmp.Or(projectFiles.check(s), err)
		},
		run: uploadFiles,
	}, {
		name: "create", summary: "Creates an empty file or folder.",
		route: "POST " + project + "/files/create", gives: "path name type",
		params: []param{
			projectID(), text("name", "Its name.").required().guarded(asPath), choice("type", "What to create.", "file", "directory").or("file"),
			text("parentPath", "The folder of the project to create it in. The default is its top.").guarded(asPath).as("path"),
		},
	}, {
		name: "rename", summary: "Renames a file or folder, within its folder.",
		route: "PUT " + project + "/files/rename", gives: "oldPath newPath newName",
		params: []param{projectID(), path.as("oldPath"), text("newName", "Its new name.").required().guarded(asPath)},
	}, {
		name: "delete", summary: "Deletes a file or folder.",
		route: "DELETE " + project + "/files", gives: "path type",
		params: []param{projectID(), path.in(inBody)},
		risk:   "deletes for good, and a folder with all that is in it",
	}, {
		name: "browseFolders", summary: "Lists the folders within one of the server's, to find a place for a project.",
		route: "GET /api/file-tree/browse-filesystem", take: "suggestions", gives: "path name",
		params: []param{serverPath("path", "The folder. The default is the server's `WORKSPACES_ROOT`.")},
	}, {
		name: "createFolder", summary: "Creates a folder on the server, outside any project.",
		route: "POST /api/file-tree/create-folder", gives: "path",
		params: []param{serverPath("path", "The folder, inside the server's `WORKSPACES_ROOT`.").required()},
	}}
}

func readFile(ctx context.Context, s *step) ([]value.Item, error) {
	items, err := plain(ctx, s)
	if errors.Is(err, api.ErrTooLarge) {
		return nil, fmt.Errorf("%w; use download", err)
	}
	for _, item := range items {
		if content := api.Text(item.JSON, "content"); s.scrubber.Text(content) != content {
			s.call.Warn("secrets were redacted from %s, so do not write this content back; download gives the file as it is", s.args.String("path"))
		}
	}
	return items, err
}

// destinations returns the files of an upload, and the path that each is to have.
func destinations(s *step) (files []value.File, paths []string, err error) {
	if files, err = s.uploads(projectFiles); err != nil {
		return nil, nil, err
	}
	if paths = s.args.Strings("relativePaths"); paths == nil {
		for _, f := range files {
			paths = append(paths, f.Name)
		}
	} else if len(paths) != len(files) {
		return nil, nil, fmt.Errorf("parameters.relativePaths: there are %d for %d files", len(paths), len(files))
	}
	for i, path := range paths {
		// The server would pass over the first, and write the second twice.
		if paths[i] = filepath.Clean(slashed(path)); !filepath.IsLocal(paths[i]) || paths[i] == "." {
			return nil, nil, fmt.Errorf("parameters.relativePaths: %q is not a path below the target folder", path)
		} else if slices.Contains(paths[:i], paths[i]) {
			return nil, nil, fmt.Errorf("parameters.relativePaths: two files would both be %q", path)
		}
	}
	return files, paths, nil
}

func uploadFiles(ctx context.Context, s *step) ([]value.Item, error) {
	files, paths, err := destinations(s)
	if err != nil {
		return nil, err
	}
	r := s.request()
	r.Body.Set("relativePaths", value.Strings(paths))
	reply, err := s.upload(ctx, r, projectFiles, files)
	if err != nil {
		return nil, err
	}
	if written := len(api.List(reply, "files")); written != len(files) {
		return nil, fmt.Errorf("the server wrote only %d of the %d files, and passed over the rest", written, len(files))
	}
	return s.items(reply)
}
