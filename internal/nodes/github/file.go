package github

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// maxFileBytes is the most that GitHub's contents API takes or gives.
const maxFileBytes = 100 << 20

func fileOperations() []operation {
	path := requiredText("filePath", "The file's path in the repository.")
	binaryField := node.Param{Name: "binaryPropertyName", Kind: node.String, Default: "data", Doc: "That binary field."}
	person := func(role string) node.Param {
		return group(role, optionalText("name", "The name of the commit's "+role+"."), optionalText("email", "The address."))
	}
	commit := []node.Param{
		path,
		requiredText("commitMessage", "The commit's message."),
		group("additionalParameters",
			group("branch", optionalText("branch", "The branch, if not the default one.")), person("author"), person("committer")),
	}
	write := append([]node.Param{
		optionalText("fileContent", "The content, as text or in base64."),
		node.Flag("binaryData", "Take the content from a binary field instead."),
		binaryField,
	}, commit...)
	get := []node.Param{
		path,
		{Name: "asBinaryProperty", Kind: node.Boolean, Default: true, Doc: "Pass the item on, with the file in a binary field."},
		binaryField,
		group("additionalParameters", optionalText("reference", "The branch, tag or commit, if not the default branch.")),
	}
	folder := optionalText("filePath", "The folder's path, if not the root.")
	return []operation{
		{resource: "file", name: "create", isDefault: true, summary: "Commits a new file.", params: write, method: http.MethodPut},
		{resource: "file", name: "edit", summary: "Commits new content for a file.", params: write, method: http.MethodPut},
		{resource: "file", name: "delete", summary: "Commits the removal of a file.", params: commit, method: http.MethodDelete},
		{resource: "file", name: "get", summary: "Gets a file.", params: get, method: http.MethodGet},
		{resource: "file", name: "list", summary: "Lists a folder.", params: []node.Param{folder}, method: http.MethodGet},
	}
}

// keepsInput reports whether the parameters choose an operation that passes its input item on.
func keepsInput(args node.Args) bool {
	return args.Has("asBinaryProperty") && args.Get("asBinaryProperty") != false
}

// fileTask is the work of a file operation for one input item.
type fileTask struct {
	*client
	call    *node.Call
	args    node.Args
	input   value.Item
	address *url.URL
}

func (c *client) prepareFile(call *node.Call, op operation, args node.Args, input value.Item) (node.ItemsTask, error) {
	address, err := c.contentsURL(args)
	if err != nil {
		return nil, err
	}
	t := fileTask{client: c, call: call, args: args, input: input, address: address}
	return func(ctx context.Context, _ string) ([]value.Item, error) {
		switch {
		case op.method != http.MethodGet:
			return t.commit(ctx, op)
		case args.Bool("asBinaryProperty"):
			return t.download(ctx)
		}
		return t.describe(ctx, t.reference())
	}, nil
}

// contentsURL refuses a path that leads upwards, so that data cannot choose another part of the API.
func (c *client) contentsURL(args node.Args) (*url.URL, error) {
	address, err := c.repositoryURL(args)
	if err != nil {
		return nil, err
	}
	address = address.JoinPath("contents")
	for segment := range strings.SplitSeq(args.String("filePath"), "/") {
		if segment == ".." {
			return nil, errors.New(`parameters.filePath: it may not have ".." in it`)
		}
		address = address.JoinPath(url.PathEscape(segment))
	}
	return address, nil
}

func (t fileTask) reference() string {
	return t.args.Nested("additionalParameters").String("reference")
}

// at returns the file's address on a branch, tag or commit.
func (t fileTask) at(reference string) *url.URL {
	address := *t.address
	if reference != "" {
		address.RawQuery = url.Values{"ref": {reference}}.Encode()
	}
	return &address
}

// describe gives an item for a file, or one for each entry of a folder.
func (t fileTask) describe(ctx context.Context, reference string) ([]value.Item, error) {
	reply, err := send(ctx, t.api, http.MethodGet, t.at(reference), nil)
	if err != nil {
		return nil, err
	}
	entries, isFolder := reply.JSON.([]any)
	if !isFolder {
		entries = []any{reply.JSON}
	}
	items := make([]value.Item, len(entries))
	for i, entry := range entries {
		json, isObject := entry.(*value.Object)
		if !isObject {
			return nil, errNotGitHub
		}
		items[i].JSON = json
	}
	return items, nil
}

// find returns what GitHub says of the file, which must not be a folder.
func (t fileTask) find(ctx context.Context, reference string) (node.Args, error) {
	reply, err := send(ctx, t.api, http.MethodGet, t.at(reference), nil)
	if err != nil {
		return node.Args{}, err
	}
	file, isFile := reply.JSON.(*value.Object)
	if !isFile {
		return node.Args{}, errors.New("parameters.filePath: it names a folder, and not a file")
	}
	return node.Args{Object: file}, nil
}

func (t fileTask) download(ctx context.Context) ([]value.Item, error) {
	described, err := t.find(ctx, t.reference())
	if err != nil {
		return nil, err
	}
	content := base64.NewDecoder(base64.StdEncoding, strings.NewReader(described.String("content")))
	// Above 1 MB, GitHub leaves the content out of the description.
	if described.String("encoding") != "base64" {
		api := t.api
		api.Header = api.Header.Clone()
		api.Header.Set("Accept", "application/vnd.github.raw")
		reply, err := send(ctx, api, http.MethodGet, t.at(t.reference()), nil)
		if err != nil {
			return nil, err
		}
		content = strings.NewReader(reply.Text)
	}
	file, err := t.call.Blobs.Put(ctx, value.File{Field: t.args.String("binaryPropertyName"), Name: described.String("name")}, content)
	if err != nil {
		return nil, err
	}
	return []value.Item{{JSON: t.input.JSON, Binary: t.input.Binary.With(file)}}, nil
}

func (t fileTask) commit(ctx context.Context, op operation) ([]value.Item, error) {
	more := t.args.Nested("additionalParameters")
	branch := more.Nested("branch").String("branch")
	body := value.NewObject("message", t.args.Get("commitMessage"))
	setUnlessEmpty(body, "branch", branch)
	for _, role := range []string{"author", "committer"} {
		if more.Nested(role).Len() > 0 {
			body.Set(role, more.Get(role))
		}
	}
	if op.name != "delete" {
		content, err := t.encodedContent()
		if err != nil {
			return nil, err
		}
		body.Set("content", content)
	}
	if op.name != "create" {
		old, err := t.find(ctx, branch)
		if err != nil {
			return nil, err
		}
		body.Set("sha", old.Get("sha"))
	}
	reply, err := send(ctx, t.api, op.method, t.address, body)
	if err != nil {
		return nil, err
	}
	result, isObject := reply.JSON.(*value.Object)
	if !isObject {
		return nil, t.api.Unsettled(op.method, errNotGitHub)
	}
	return []value.Item{{JSON: result}}, nil
}

// encodedContent returns the file's new content in base64.
func (t fileTask) encodedContent() (string, error) {
	if t.args.Bool("binaryData") {
		return t.encodedBinary()
	}
	// A file must not be emptied because an expression gave nothing.
	if !t.args.Has("fileContent") {
		return "", errors.New("parameters.fileContent: it has no value")
	}
	text := t.args.String("fileContent")
	if isBase64(text) {
		return text, nil
	}
	return base64.StdEncoding.EncodeToString([]byte(text)), nil
}

func (t fileTask) encodedBinary() (string, error) {
	file, err := t.input.Binary.Find(t.args.String("binaryPropertyName"))
	if err != nil {
		return "", fmt.Errorf("parameters.binaryPropertyName: %w", err)
	}
	if file.Size > maxFileBytes {
		return "", node.Permanent(fmt.Errorf("the file is larger than GitHub's limit of %d MiB", maxFileBytes>>20))
	}
	stored, err := t.call.Blobs.Open(file.ID)
	if err != nil {
		return "", err
	}
	defer stored.Close()
	content, err := io.ReadAll(stored)
	return base64.StdEncoding.EncodeToString(content), err
}

// isBase64 reports whether text is already encoded. A word such as "done", or a commit's id, is valid
// base64 too. So a short text counts only if it is padded, or stands for text.
func isBase64(text string) bool {
	const longestWord = 128
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil || strings.ContainsAny(text, "\r\n") {
		return false
	}
	return len(text) > longestWord || strings.HasSuffix(text, "=") || utf8.Valid(decoded)
}
