package web

import (
	"bytes"
	"embed"
	"fmt"
	"hash/crc32"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

//go:embed pages static
var files embed.FS

// templates parses the templates on first use, so that only a server with a visitor spends the time.
var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{
		"badge":         badgeFor,
		"capitalize":    capitalize,
		"count":         formatCount,
		"dollars":       formatDollars,
		"duration":      formatDuration,
		"mergeCommand":  mergeCommand,
		"number":        formatNumber,
		"origin":        formatOrigin,
		"relativeTime":  formatRelativeTime,
		"shortID":       execution.ShortID,
		"showInvisible": showInvisibleInLines,
	}
	return template.Must(template.New("").Funcs(functions).ParseFS(files, "pages/*.html"))
})

// layout is what pages/layout.html needs. The struct of every page embeds it.
type layout struct {
	Title string
	// Section is the first segment of the path below /ui/. Its link in the navigation bar is marked.
	Section string
	Caller  auth.Caller
	May     permissions
	// Preload is a URL that the page's script is going to fetch, or empty.
	Preload string
}

// permissions decide only which links and buttons a page offers. It is the routes that enforce the roles.
type permissions struct{ Operate, Write, Monitor, Administer bool }

func (r *request) layout(title string) layout {
	section, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, homePath), "/")
	return layout{Title: title, Section: section, Caller: r.caller, May: r.permissions()}
}

func (r *request) permissions() permissions {
	return permissions{
		Operate:    r.caller.May(auth.Operate),
		Write:      r.caller.May(auth.Write),
		Monitor:    r.caller.May(auth.Monitor),
		Administer: r.caller.May(auth.Administer),
	}
}

// render answers with a template. If it fails, it has written nothing.
func (r *request) render(status int, templateName string, page any) error {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, templateName, page); err != nil {
		return err
	}
	r.response.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.response.WriteHeader(status)
	_, _ = html.WriteTo(r.response) // The visitor may have gone.
	return nil
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	// A browser may keep the file, but has to ask whether it is still current.
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
