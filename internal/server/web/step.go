package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/engine"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/transcript"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/value/blob"
)

// A step's page shows so many items of each list, and so many characters of each item.
const (
	maxItems          = 50
	maxItemCharacters = 20_000
)

type stepPage struct {
	layout
	Execution *executionView
	Step      *engine.Step
	// Previous and Next are nil at the two ends of the execution.
	Previous, Next *engine.Step
	Status         string
	// Run counts the steps of the same node, from 1.
	Run     int
	Input   itemList
	Outputs []itemList
	// SandboxReports has one report for each item that describes its sandbox.
	SandboxReports []sandboxReport
}

// itemList is a step's input, or one of its outputs.
type itemList struct {
	Title string
	Items []itemView
	// Total counts the items that are not shown too.
	Total int
}

type itemView struct {
	JSON  string
	Files []attachment
}

type attachment struct {
	Name, Link string
	IsPicture  bool
}

func (s *Site) showStep(r *request) error {
	e, err := s.loadExecution(r)
	if err != nil {
		return err
	}
	key := r.PathValue("key")
	i := slices.IndexFunc(e.steps, func(step *engine.Step) bool { return step.Key == key })
	if i < 0 {
		return fmt.Errorf("step %q: %w", key, store.ErrNotFound)
	}
	step := e.steps[i]
	page := stepPage{
		layout:         r.layout(step.Node),
		Execution:      e,
		Step:           step,
		Status:         e.outcomeOf(step),
		Run:            step.Run + 1,
		Input:          e.listItems("Input", e.inputOf(step)),
		Outputs:        e.listOutputs(step),
		SandboxReports: e.sandboxReports(step),
	}
	if i > 0 {
		page.Previous = e.steps[i-1]
	}
	if i+1 < len(e.steps) {
		page.Next = e.steps[i+1]
	}
	return r.render(http.StatusOK, "step.html", page)
}

// inputOf returns the items that a step was given. The first step has no source, and gets those of the execution.
func (e *executionView) inputOf(step *engine.Step) []value.Item {
	if step.Sources == nil {
		return e.input
	}
	var items []value.Item
	for _, source := range step.Sources {
		items = append(items, source.Items()...)
	}
	return items
}

// listOutputs leaves out the empty outputs of a node that has several.
func (e *executionView) listOutputs(step *engine.Step) []itemList {
	if len(step.Outputs) == 1 {
		return []itemList{e.listItems("Output", step.Outputs[0])}
	}
	var lists []itemList
	for i, items := range step.Outputs {
		if len(items) > 0 {
			lists = append(lists, e.listItems(fmt.Sprint("Output ", i), items))
		}
	}
	return lists
}

func (e *executionView) listItems(title string, items []value.Item) itemList {
	list := itemList{Title: title, Total: len(items)}
	for _, item := range items[:min(len(items), maxItems)] {
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte(value.JSON(item.JSON)), "", "  ") // The text is valid JSON.
		list.Items = append(list.Items, itemView{JSON: truncate(indented.String(), maxItemCharacters), Files: e.attachments(item)})
	}
	return list
}

// attachments returns an item's binary data, and the execution's files that fields such as patch_file name.
func (e *executionView) attachments(item value.Item) []attachment {
	var files []attachment
	for _, file := range item.Binary {
		files = append(files, attachment{
			Name:      strings.TrimSpace(file.Field + " " + file.Name),
			Link:      e.fileLink(path.Join(blob.Folder, file.ID)),
			IsPicture: transcript.IsPicture(file.MIMEType),
		})
	}
	for field, content := range item.JSON.All() {
		if !strings.HasSuffix(field, "_file") {
			continue
		}
		absolutePath, _ := content.(string)
		if name := e.fileName(absolutePath); name != "" {
			files = append(files, attachment{Name: path.Base(absolutePath), Link: e.fileLink(name)})
		}
	}
	return files
}

// sandboxReports returns nothing for a node that starts no process. Its items may still describe a sandbox,
// but that is then an earlier step's, or made up.
func (e *executionView) sandboxReports(step *engine.Step) []sandboxReport {
	if !e.startsProcess(e.typeOfStep(step)) {
		return nil
	}
	var reports []sandboxReport
	items := step.Items()
	for _, item := range items[:min(len(items), maxItems)] {
		if report := readSandboxReport(node.Args{Object: item.JSON}); report != nil {
			reports = append(reports, report)
		}
	}
	return reports
}
