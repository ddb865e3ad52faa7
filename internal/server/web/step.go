package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"net/url"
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

// How many items of a list are shown, and how many characters of each.
const (
	maxItems    = 50
	maxItemText = 20_000
)

type shownItem struct {
	JSON  string
	Files []attachment
}

type attachment struct {
	Name, Link string
	Picture    bool
}

// itemList is a step's input, or one of its outputs.
type itemList struct {
	Title string
	Items []shownItem
	All   int
}

func (r *record) fileLink(name string) string {
	return r.Path() + "/file?name=" + url.QueryEscape(name)
}

// fileName returns the name of the execution's file at a path on some machine, or "".
func (r *record) fileName(path string) string {
	_, name, _ := strings.Cut(path, "/"+r.ID+"/")
	return name
}

func (r *record) list(title string, items []value.Item) itemList {
	l := itemList{Title: title, All: len(items)}
	for _, item := range items[:min(len(items), maxItems)] {
		var text bytes.Buffer
		_ = json.Indent(&text, []byte(value.JSON(item.JSON)), "", "  ") // it is JSON
		shown := shownItem{JSON: clip(text.String(), maxItemText)}
		for _, f := range item.Binary {
			shown.Files = append(shown.Files, attachment{strings.TrimSpace(f.Field + " " + f.Name), r.fileLink(path.Join(blob.Folder, f.ID)), transcript.IsPicture(f.MIMEType)})
		}
		for field, v := range item.JSON.All() {
			if text, _ := v.(string); strings.HasSuffix(field, "_file") && r.fileName(text) != "" {
				shown.Files = append(shown.Files, attachment{Name: path.Base(text), Link: r.fileLink(r.fileName(text))})
			}
		}
		l.Items = append(l.Items, shown)
	}
	return l
}

type fact struct{ Name, Text string }

// facts returns what held for a process and what it used, from the item that reports on it.
func facts(item node.Args) (list []fact) {
	add := func(name, text string) {
		if text != "" {
			list = append(list, fact{name, text})
		}
	}
	if item.Has("after") { // a verify node's, which also has the fields of the agent before it
		item = item.Nested("after")
	} else if item.Has("before") {
		item = item.Nested("before")
	}
	if !item.Has("sandbox") {
		return nil
	}
	text := func(of node.Args, names ...string) string {
		var words []string
		for _, name := range names {
			words = append(words, value.Each(of.Get(name), value.Text)...)
		}
		return strings.Join(words, ", ")
	}
	box := item.Nested("sandbox")
	add("Sandbox", box.String("level"))
	add("Network", box.String("network"))
	add("Hosts refused", cmp.Or(text(item, "refused_hosts", "refusedHosts"), "none"))
	add("User", box.String("user"))
	add("Namespaces", text(box, "namespaces"))
	add("System call filter", box.String("seccomp"))
	add("Landlock", text(box, "landlock"))
	for name := range box.Nested("limits").All() {
		limit := box.Nested("limits").Nested(name)
		most := limit.String("max")
		if name == "memory" {
			most = mebibytes(limit.Float("max"))
		}
		add("Limit on "+name, most+", by "+limit.String("mechanism"))
	}
	if item.Has("maxMemory") {
		add("Memory used", mebibytes(item.Float("maxMemory")))
		add("CPU used", fmt.Sprintf("%.0f ms", item.Float("cpuTime")))
	}
	if item.Has("usage") {
		add("Model use", count(item.Nested("usage").Int("total_tokens"), "token"))
	}
	if item.Has("cost_usd") {
		add("Cost", dollars(item.Float("cost_usd")))
	}
	return list
}

func mebibytes(bytes float64) string { return fmt.Sprintf("%.0f MiB", bytes/(1<<20)) }

func (v *visit) step() error {
	r, err := v.load()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(r.steps, func(s *engine.Step) bool { return s.Key == v.r.PathValue("key") })
	if i < 0 {
		return fmt.Errorf("step %q: %w", v.r.PathValue("key"), store.ErrNotFound)
	}
	step, input := r.steps[i], r.history.Input
	if step.Sources != nil {
		input = nil
	}
	for _, source := range step.Sources {
		input = append(input, source.Items()...)
	}
	var outputs []itemList
	for n, items := range step.Outputs {
		if len(step.Outputs) == 1 {
			outputs = append(outputs, r.list("Output", items))
		} else if len(items) > 0 {
			outputs = append(outputs, r.list(fmt.Sprint("Output ", n), items))
		}
	}
	// Fields that an item only carries along say nothing about this step.
	var reports [][]fact
	if items := step.Items(); r.is(step.Node, v.ReportsSandbox) {
		for _, item := range items[:min(len(items), maxItems)] {
			if found := facts(node.Args{Object: item.JSON}); found != nil {
				reports = append(reports, found)
			}
		}
	}
	d := data{"E": r, "Step": step, "Status": stepStatus(step), "Run": step.Run + 1, "Input": r.list("Input", input), "Outputs": outputs, "Reports": reports}
	if i > 0 {
		d["Previous"] = r.steps[i-1]
	}
	if i+1 < len(r.steps) {
		d["Next"] = r.steps[i+1]
	}
	return v.show("step", step.Node, d)
}

// download is a response that chooses its headers by its first bytes. Only a picture is shown in
// the browser; all else is saved.
type download struct {
	http.ResponseWriter
	name  string
	begun bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.begun {
		media := http.DetectContentType(p)
		if !transcript.IsPicture(media) {
			media = "application/octet-stream"
			d.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
		}
		d.Header().Set("Content-Type", media)
		d.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
		d.begun = true
	}
	return d.ResponseWriter.Write(p)
}

func (v *visit) file() error {
	e, err := v.find()
	if err != nil {
		return err
	}
	name := v.r.FormValue("name")
	d := &download{ResponseWriter: v.w, name: path.Base(name)}
	if err = v.Executions.File(v.ctx, d, e.ID, name); err != nil && d.begun {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	} else if err == nil && !d.begun {
		_, err = d.Write(nil)
	}
	return err
}
