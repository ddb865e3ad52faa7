package n8nstep

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// maxRequest bounds what a request holds besides the content of files, which is never in memory.
const maxRequest = 256 << 20

// line is one line of a request or of an answer. It has one member.
type line struct {
	Step *header `json:"step,omitempty"`
	Item *item   `json:"item,omitempty"`
	// File belongs to the item before it. Its content is in the Data lines that follow.
	File    *file  `json:"file,omitempty"`
	Data    []byte `json:"data,omitempty"`
	Warning string `json:"warning,omitempty"`
	End     *end   `json:"end,omitempty"`
}

// header opens a request.
type header struct {
	Workflow string `json:"workflow"`
	// Node is as in a workflow file, with its expressions.
	Node value.Box `json:"node"`
	// Credentials holds the fields of each credential that the node names, by type.
	Credentials map[string]value.Box `json:"credentials"`
	Logins      map[string]string    `json:"logins"`
}

type item struct {
	JSON value.Box `json:"json"`
	// Expressions holds, in a request, what each of the node's expressions gave for this item.
	Expressions map[string][]part `json:"expressions,omitempty"`
	From        []int             `json:"from,omitempty"`
	Failed      bool              `json:"failed,omitempty"`
}

// part is a piece of an expression's text, or what the code between two braces gave or threw.
type part struct {
	Text  string    `json:"text"`
	Value value.Box `json:"value"`
	Error string    `json:"error"`
}

type file struct {
	Field     string `json:"field"`
	MIMEType  string `json:"mimeType,omitempty"`
	Name      string `json:"fileName,omitempty"`
	Extension string `json:"fileExtension,omitempty"`
	Directory string `json:"directory,omitempty"`
}

// end closes a request, in which it is empty, or an answer.
type end struct {
	Execution string            `json:"execution,omitempty"`
	Status    string            `json:"status"`
	Error     string            `json:"error,omitempty"`
	Logins    map[string]string `json:"logins,omitempty"`
}

// request is a step that n8n has asked for.
type request struct {
	header
	input []value.Item
	// expressions holds, for each input item, what each of the node's expressions gave.
	expressions []map[string][]part
}

// lineReader reads the lines of a request. As an [io.Reader], it gives the content of the file that
// it has come to.
type lineReader struct {
	scanner *bufio.Scanner
	current line
	// number is that of the current line, and size counts the bytes so far that are not file content.
	number, size int
}

// next makes the following line the current one.
func (l *lineReader) next() error {
	l.number++
	l.current = line{}
	if !l.scanner.Scan() {
		return errors.Join(errors.New(`the request stops before its "end"`), l.scanner.Err())
	}
	err := json.Unmarshal(l.scanner.Bytes(), &l.current)
	if l.current.Data == nil {
		l.size += len(l.scanner.Bytes())
	}
	if l.size > maxRequest {
		return fmt.Errorf("the request, without its files, is larger than the limit of %d MiB", maxRequest>>20)
	}
	return err
}

// Read gives the data of the current line and of those after it. It stops at the first line of another kind.
func (l *lineReader) Read(p []byte) (int, error) {
	for l.current.Data != nil && len(l.current.Data) == 0 {
		if err := l.next(); err != nil {
			return 0, err
		}
	}
	if l.current.Data == nil {
		return 0, io.EOF
	}
	n := copy(p, l.current.Data)
	l.current.Data = l.current.Data[n:]
	return n, nil
}

// readRequest reads all of r, and puts the files in blobs.
func readRequest(ctx context.Context, r io.Reader, blobs blob.Store) (*request, error) {
	lines := &lineReader{scanner: bufio.NewScanner(r)}
	lines.scanner.Buffer(nil, maxRequest)
	req := &request{}
	if err := req.read(ctx, lines, blobs); err != nil {
		return nil, fmt.Errorf("line %d: %w", lines.number, err)
	}
	return req, nil
}

var errMisplacedStep = errors.New(`expected "step" in the first line, and in no other`)

func (r *request) read(ctx context.Context, lines *lineReader, blobs blob.Store) error {
	if err := lines.next(); err != nil {
		return err
	}
	if lines.current.Step == nil {
		return errMisplacedStep
	}
	r.header = *lines.current.Step
	err := lines.next()
	for err == nil {
		switch current := lines.current; {
		case current.Step != nil:
			return errMisplacedStep
		case current.Item != nil:
			r.addItem(current.Item)
			err = lines.next()
		case r.input == nil:
			return errors.New(`expected an "item"`)
		case current.File != nil:
			err = r.readFile(ctx, lines, blobs)
		case current.End != nil:
			return lines.expectNoMore()
		default:
			return errors.New(`expected "item", "file" or "end"`)
		}
	}
	return err
}

func (l *lineReader) expectNoMore() error {
	if l.scanner.Scan() {
		return errors.New(`something follows the "end"`)
	}
	return nil
}

func (r *request) addItem(given *item) {
	fields, _ := given.JSON.Value.(*value.Object)
	r.input = append(r.input, value.Item{JSON: fields.Clone()})
	r.expressions = append(r.expressions, given.Expressions)
}

// readFile adds the file of the current line to the last item. The line after its data is then the current one.
func (r *request) readFile(ctx context.Context, lines *lineReader, blobs blob.Store) error {
	given := lines.current.File
	if err := lines.next(); err != nil {
		return err
	}
	f := value.File{Field: given.Field, MIMEType: given.MIMEType, Name: given.Name, Extension: given.Extension, Directory: given.Directory}
	stored, err := blobs.Put(ctx, f, lines)
	if err != nil {
		return err
	}
	last := &r.input[len(r.input)-1]
	last.Binary = last.Binary.With(stored)
	return nil
}

// evaluated returns what n8n has made of an expression for one item. It is a [node.Type.Evaluated].
func (r *request) evaluated(index int, expression string) (parts expr.Parts, _ error) {
	given, found := r.expressions[index][expression]
	if !found {
		return nil, errors.New("the request does not say what this expression gave")
	}
	for _, p := range given {
		switch {
		case p.Error != "":
			return nil, errors.New(p.Error)
		case p.Text != "":
			parts = append(parts, expr.Part{Value: p.Text})
		default:
			parts = append(parts, expr.Part{Value: p.Value.Value, Evaluated: true})
		}
	}
	return parts, nil
}

// credentials returns those that the node names. It is given their names by type.
func (r *request) credentials(names map[string]string) (credential.Set, error) {
	var set credential.Set
	for typeName, name := range names {
		fields, err := r.credentialFields(typeName)
		if err != nil {
			return nil, fmt.Errorf("credential %q: %w", name, err)
		}
		set = append(set, credential.Credential{Name: name, Type: typeName, Fields: fields})
	}
	return set, nil
}

// credentialFields checks the credential of a type. n8n's have further fields, which are left out.
func (r *request) credentialFields(typeName string) (*value.Object, error) {
	typ, err := credential.FindType(typeName)
	if err != nil {
		return nil, err
	}
	given, _ := r.Credentials[typeName].Value.(*value.Object)
	known := &value.Object{}
	for _, f := range typ.Fields {
		known.Set(f.Name, given.Get(f.Name))
	}
	return typ.Check(known)
}
