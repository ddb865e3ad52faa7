package web

import (
	"bytes"
	"embed"
	"fmt"
	"hash/crc32"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

//go:embed pages static
var files embed.FS

// templates parses them on first use, so that only a server with a visitor pays.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"ago": ago, "span": span, "dollars": dollars, "count": count, "sentence": sentence, "short": short,
		"state": describeState, "segment": url.PathEscape, "visible": visibleLines,
	}).ParseFS(files, "pages/*.html"))
})

// data is what a template is given.
type data map[string]any

// rights is what the visitor is offered. The routes enforce it.
type rights struct{ Operate, Write, Monitor, Administer bool }

func (v *visit) show(name, title string, d data) error {
	return v.render(http.StatusOK, name, title, d)
}

func (v *visit) render(status int, name, title string, d data) error {
	c := v.caller
	section, _, _ := strings.Cut(strings.TrimPrefix(v.r.URL.Path, "/ui/"), "/")
	d["Title"], d["Section"], d["Caller"] = title, section, c
	d["May"] = rights{c.May(auth.Operate), c.May(auth.Write), c.May(auth.Monitor), c.May(auth.Administer)}
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name+".html", d); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // the visitor may have gone
	return nil
}

func sendStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// state is how a status is shown: always with a sign and a word, besides its colour.
type state struct{ Tone, Sign, Word string }

func describeState(status any) state {
	switch word := fmt.Sprint(status); word {
	case "success":
		return state{"good", "✓", "Succeeded"}
	case "error", "FAIL":
		return state{"bad", "✕", "Failed"}
	case "ok":
		return state{"good", "✓", "OK"}
	case "passed", "approved", "active":
		return state{"good", "✓", sentence(word)}
	case "failed", "rejected", "broken", "protected":
		return state{"bad", "✕", sentence(word)}
	case "running":
		return state{"busy", "●", "Running"}
	case "waiting":
		return state{"wary", "◔", "Waiting"}
	case "interrupted", "stale", "note", "warning", "tests_edited", "unchanged", "timed out":
		return state{"wary", "!", sentence(strings.ReplaceAll(word, "_", " "))}
	case "queued":
		return state{"idle", "○", "Queued"}
	default:
		return state{"idle", "–", sentence(word)}
	}
}

func sentence(text string) string {
	for _, first := range text {
		return string(unicode.ToUpper(first)) + strings.TrimPrefix(text, string(first))
	}
	return ""
}

// short returns the random end of an id. Its start is the time.
func short(id string) string { return id[max(0, len(id)-8):] }

func ago(t time.Time) string {
	d, form := time.Since(t), "%s ago"
	if d < 0 {
		d, form = -d, "in %s"
	}
	switch {
	case d < time.Minute && form == "%s ago":
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf(form, fmt.Sprint(max(1, int(d.Minutes())), " min"))
	case d < 48*time.Hour:
		return fmt.Sprintf(form, fmt.Sprint(int(d.Hours()), " h"))
	}
	return fmt.Sprintf(form, fmt.Sprint(int(d.Hours()/24), " days"))
}

// span puts the time between two moments in words. The second is now, if it is zero.
func span(from, to time.Time) string {
	if to.IsZero() {
		to = time.Now()
	}
	switch d := max(0, to.Sub(from)); {
	case d < time.Second:
		return fmt.Sprint(d.Milliseconds(), " ms")
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", int(d.Minutes()), int(d.Seconds())%60)
	default:
		return fmt.Sprintf("%d h %d min", int(d.Hours()), int(d.Minutes())%60)
	}
}

func dollars(usd float64) string {
	if usd > 0 && usd < 0.1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

func count(n any, noun string) string {
	digits := fmt.Sprint(n)
	if digits != "1" {
		noun += "s"
	}
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits + " " + noun
}

// clip shortens a text to so many characters.
func clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
