package cloudcli

import (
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
		name:         "list",
		summary:      "Lists what is at the top of a project. A folder has its content in `children`.",
		doc:          "The server goes ten deep, leaves out `.git`, dependencies and build output, and refuses more than 10,000 entries.",
		route:        "GET " + project + "/files",
		outputFields: "name path type size modified",
		params:       []param{projectID(), boolean("respectGitignore", "Leave out what git ignores.")},
	}, {
		name:         "read",
		summary:      "Reads a text file.",
		doc:          "Secrets in it are redacted, with a warning. `download` gives a file exactly as it is.",
		route:        "GET " + project + "/file",
		outputFields: "content path",
		params:       []param{projectID(), path.sentAs("filePath")},
		run:          readFile,
	}, {
		name:         "write",
		summary:      "Writes a text file, in place of any that is there.",
		doc:          "Its folder must exist.",
		route:        "PUT " + project + "/file",
		outputFields: "path",
		params: []param{
			projectID(),
			path.sentAs("filePath"),
			text("content", "The text, which may be empty.").required().keepBlank(),
		},
	}, {
		name:         "download",
		summary:      "Fetches a file as binary data.",
		route:        "GET " + project + "/files/content",
		outputFields: downloadFields,
		slow:         true,
		params:       []param{projectID(), path, downloadParam()},
		run:          download,
	}, {
		name:         "upload",
		summary:      "Puts binary data into a project, in place of any files of the same names.",
		route:        "POST " + project + "/files/upload",
		resultField:  "files",
		outputFields: storedFileFields,
		slow:         true,
		params: []param{
			projectID(),
			projectFiles.param(),
			text("targetPath", "The folder of the project to put them in. The default is its top.").guarded(asPath),
			textList("relativePaths", "A path below that folder for each file, in place of its name.").guarded(asPath),
		},
		check: checkFileUpload,
		run:   uploadFiles,
	}, {
		name:         "create",
		summary:      "Creates an empty file or folder.",
		route:        "POST " + project + "/files/create",
		outputFields: "path name type",
		params: []param{
			projectID(),
			text("name", "Its name.").required().guarded(asPath),
			choice("type", "What to create.", "file", "directory").withDefault("file"),
			text("parentPath", "The folder of the project to create it in. The default is its top.").guarded(asPath).sentAs("path"),
		},
	}, {
		name:         "rename",
		summary:      "Renames a file or folder, within its folder.",
		route:        "PUT " + project + "/files/rename",
		outputFields: "oldPath newPath newName",
		params: []param{
			projectID(),
			path.sentAs("oldPath"),
			text("newName", "Its new name.").required().guarded(asPath),
		},
	}, {
		name:         "delete",
		summary:      "Deletes a file or folder.",
		route:        "DELETE " + project + "/files",
		outputFields: "path type",
		params:       []param{projectID(), path.sentIn(inBody)},
		risk:         "deletes for good, and a folder with all that is in it",
	}, {
		name:         "browseFolders",
		summary:      "Lists the folders within one of the server's, to find a place for a project.",
		route:        "GET /api/file-tree/browse-filesystem",
		resultField:  "suggestions",
		outputFields: "path name",
		params:       []param{serverPath("path", "The folder. The default is the server's `WORKSPACES_ROOT`.")},
	}, {
		name:         "createFolder",
		summary:      "Creates a folder on the server, outside any project.",
		route:        "POST /api/file-tree/create-folder",
		outputFields: "path",
		params:       []param{serverPath("path", "The folder, inside the server's `WORKSPACES_ROOT`.").required()},
	}}
}

func readFile(ctx context.Context, s *step) ([]value.Item, error) {
	items, err := sendRequest(ctx, s)
	if errors.Is(err, api.ErrTooLarge) {
		return nil, fmt.Errorf("%w; use download", err)
	}
	if err != nil {
		return nil, err
	}
	const warning = "secrets were redacted from %s, so do not write this content back; download gives the file as it is"
	for _, item := range items {
		content := api.Text(item.JSON, "content")
		if s.scrubber.Text(content) != content {
			s.call.Warn(warning, s.args.String("path"))
		}
	}
	return items, nil
}

func checkFileUpload(s *step) error {
	files, err := s.requiredFiles(projectFiles)
	if err != nil {
		return err
	}
	_, err = destinationPaths(s, files)
	return err
}

// destinationPaths returns the path that each uploaded file gets below the target folder. It
// refuses a path that leads out of the folder, which the server would skip silently, and a path
// that is given twice, which the server would overwrite.
func destinationPaths(s *step, files []value.File) ([]string, error) {
	given := s.args.Strings("relativePaths")
	if given == nil {
		for _, f := range files {
			given = append(given, f.Name)
		}
	}
	if len(given) != len(files) {
		return nil, fmt.Errorf("parameters.relativePaths: there are %d for %d files", len(given), len(files))
	}
	var paths []string
	for _, path := range given {
		cleaned := filepath.Clean(withSlashes(path))
		if !filepath.IsLocal(cleaned) || cleaned == "." {
			return nil, fmt.Errorf("parameters.relativePaths: %q is not a path below the target folder", path)
		}
		if slices.Contains(paths, cleaned) {
			return nil, fmt.Errorf("parameters.relativePaths: two files would both be %q", path)
		}
		paths = append(paths, cleaned)
	}
	return paths, nil
}

func uploadFiles(ctx context.Context, s *step) ([]value.Item, error) {
	files, err := s.filesToUpload(projectFiles)
	if err != nil {
		return nil, err
	}
	paths, err := destinationPaths(s, files)
	if err != nil {
		return nil, err
	}
	r := s.request()
	r.Body.Set("relativePaths", value.Strings(paths))
	reply, err := s.upload(ctx, r, projectFiles.formField, files)
	if err != nil {
		return nil, err
	}
	if written := len(api.List(reply, "files")); written != len(files) {
		return nil, fmt.Errorf("the server wrote only %d of the %d files, and passed over the rest", written, len(files))
	}
	return s.items(reply)
}
