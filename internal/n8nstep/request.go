package n8nstep

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/nightherd-dev/nightherd/internal/execution/service"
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
	// File belongs to the item before it. Its content is in the Data that follow.
	File    *file  `json:"file,omitempty"`
	Data    []byte `json:"data,omitempty"`
	Warning string `json:"warning,omitempty"`
	End     *end   `json:"end,omitempty"`
}

type header struct {
	Workflow string `json:"workflow"`
	// Node is as in a workflow file, with its expressions.
	Node service.JSON `json:"node"`
	// Credentials holds the fields of each that the node names, by type.
	Credentials map[string]service.JSON `json:"credentials"`
	Logins      map[string]string       `json:"logins"`
}

type item struct {
	JSON service.JSON `json:"json"`
	// Expressions holds, in a request, what each of the node's gave for this item.
	Expressions map[string][]part `json:"expressions,omitempty"`
	From        []int             `json:"from,omitempty"`
	Failed      bool              `json:"failed,omitempty"`
}

// part is a piece of an expression's text, or what the code between two braces gave or threw.
type part struct {
	Text  string       `json:"text"`
	Value service.JSON `json:"value"`
	Error string       `json:"error"`
}

type file struct {
	Field     string `json:"field"`
	MIMEType  string `json:"mimeType,omitempty"`
	Name      string `json:"fileName,omitempty"`
	Extension string `json:"fileExtension,omitempty"`
	Directory string `json:"directory,omitempty"`
}

type end struct {
	Execution string            `json:"execution,omitempty"`
	Status    string            `json:"status"`
	Error     string            `json:"error,omitempty"`
	Logins    map[string]string `json:"logins,omitempty"`
}

// request is a step that has been asked for.
type request struct {
	header
	input       []value.Item
	expressions []map[string][]part
}

// lines reads a request. As an [io.Reader] it gives the content of the file that it has come to.
type lines struct {
	scanner      *bufio.Scanner
	number, size int
	current      line
	err          error
}

func (l *lines) advance() {
	l.number, l.current = l.number+1, line{}
	if !l.scanner.Scan() {
		l.err = errors.Join(errors.New(`the request stops before its "end"`), l.scanner.Err())
	} else if l.err = json.Unmarshal(l.scanner.Bytes(), &l.current); l.current.Data == nil {
		if l.size += len(l.scanner.Bytes()); l.size > maxRequest {
			l.err = fmt.Errorf("the request, without its files, is larger than the limit of %d MiB", maxRequest>>20)
		}
	}
}

func (l *lines) Read(p []byte) (int, error) {
	for l.err == nil && l.current.Data != nil && len(l.current.Data) == 0 {
		l.advance()
	}
	if l.err != nil {
		return 0, l.err
	} else if l.current.Data == nil {
		return 0, io.EOF
	}
	n := copy(p, l.current.Data)
	l.current.Data = l.current.Data[n:]
	return n, nil
}

// readRequest reads all of r, and puts the files in blobs.
func readRequest(ctx context.Context, r io.Reader, blobs blob.Store) (*request, error) {
	l, req := &lines{scanner: bufio.NewScanner(r)}, &request{}
	l.scanner.Buffer(nil, maxRequest)
	for l.advance(); l.err == nil; {
		switch now := l.current; {
		case (now.Step != nil) != (l.number == 1):
			l.err = errors.New(`expected "step" in the first line, and in no other`)
		case now.Step != nil:
			req.header = *now.Step
			l.advance()
		case now.Item != nil:
			fields, _ := now.Item.JSON.Value.(*value.Object)
			req.input, req.expressions = append(req.input, value.Item{JSON: fields.Clone()}), append(req.expressions, now.Item.Expressions)
			l.advance()
		case req.input == nil:
			l.err = errors.New(`expected an "item"`)
		case now.File != nil:
			l.advance()
			f, last := now.File, &req.input[len(req.input)-1]
			stored, err := blobs.Put(ctx, value.File{Field: f.Field, MIMEType: f.MIMEType, Name: f.Name, Extension: f.Extension, Directory: f.Directory}, l)
			last.Binary, l.err = last.Binary.With(stored), err
		case now.End == nil:
			l.err = errors.New(`expected "item", "file" or "end"`)
		case l.scanner.Scan():
			l.err = errors.New(`something follows the "end"`)
		default:
			return req, nil
		}
	}
	return nil, fmt.Errorf("line %d: %w", l.number, l.err)
}

// evaluated is a [node.Type.Evaluated].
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

// credentials checks those that the node names. n8n's have further fields, which are left out.
func (r *request) credentials(names map[string]string) (set credential.Set, _ error) {
	for typ, name := range names {
		t, err := credential.FindType(typ)
		given, _ := r.Credentials[typ].Value.(*value.Object)
		known := &value.Object{}
		for _, f := range t.Fields {
			known.Set(f.Name, given.Get(f.Name))
		}
		if err == nil {
			known, err = t.Check(known)
		}
		if err != nil {
			return nil, fmt.Errorf("credential %q: %w", name, err)
		}
		set = append(set, credential.Credential{Name: name, Type: typ, Fields: known})
	}
	return set, nil
}
