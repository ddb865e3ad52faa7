package docgen

import (
	"cmp"
	"html"
	"regexp"
	"strings"
)

// label turns a name such as maxMemoryMB or session_id into a title.
func label(name string) string {
	if special := specialLabel(name); special != "" {
		return special
	}
	if name == strings.ToUpper(name) {
		return name
	}
	words := regexp.MustCompile(`[A-Z]?[a-z0-9]+|[A-Z]+`).FindAllString(name, -1)
	for i, word := range words {
		capitalised := strings.ToUpper(word[:1]) + word[1:]
		words[i] = cmp.Or(specialLabel(strings.ToLower(word)), capitalised)
	}
	return strings.Join(words, " ")
}

// specialLabel returns the label of a name or word that capitalising would get wrong, and "" for any other.
func specialLabel(name string) string {
	return map[string]string{
		// Products.
		"anthropicApi": "Anthropic", "openAiApi": "OpenAI", "googlePalmApi": "Google Gemini", "github": "GitHub",
		"opencode":   "OpenCode",
		"taskMaster": "TaskMaster", "getTaskMasterStatus": "Get TaskMaster Status",
		// Acronyms.
		"api": "API", "cpus": "CPUs", "http": "HTTP", "id": "ID", "json": "JSON", "mcp": "MCP", "mime": "MIME",
		"prd": "PRD", "prds": "PRDs", "rpc": "RPC", "sse": "SSE", "url": "URL", "usd": "USD", "utf8": "UTF-8",
		// Abbreviations that are written out.
		"args": "Arguments", "cwd": "Working Directory", "dir": "Directory", "env": "Environment", "xhigh": "Extra High",
		// Units.
		"mb": "(MB)", "ms": "(ms)", "seconds": "(Seconds)",
		// Words that stay in lower case in a title.
		"and": "and", "for": "for", "on": "on",
	}[name]
}

// toHTML turns a description into the HTML that n8n shows. A link becomes plain text, because
// n8n has no copy of the docs to link to.
func toHTML(markdown string) string {
	text := html.EscapeString(markdownLink().ReplaceAllString(markdown, "$1"))
	text = regexp.MustCompile("`(.*?)`").ReplaceAllString(text, "<code>$1</code>")
	return strings.NewReplacer("&#39;", "'", "&#34;", `"`, "**", "").Replace(text)
}
