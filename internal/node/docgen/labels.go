package docgen

import (
	"cmp"
	"html"
	"regexp"
	"strings"
)

// label turns a name such as maxMemoryMB or session_id into a title.
func label(name string) string {
	spelled := map[string]string{
		"anthropicApi": "Anthropic", "openAiApi": "OpenAI", "googlePalmApi": "Google Gemini", "taskMaster": "TaskMaster",
		"getTaskMasterStatus": "Get TaskMaster Status", "agy": "Antigravity", "cn": "Continue", "xhigh": "Extra High", "and": "and", "for": "for", "on": "on",
		"api": "API", "args": "Arguments", "cpus": "CPUs", "cwd": "Working Directory", "dir": "Directory", "env": "Environment", "github": "GitHub",
		"http": "HTTP", "id": "ID", "json": "JSON", "mb": "(MB)", "mcp": "MCP", "mime": "MIME", "ms": "(ms)", "opencode": "OpenCode", "prd": "PRD",
		"prds": "PRDs", "rpc": "RPC", "seconds": "(Seconds)", "sse": "SSE", "url": "URL", "usd": "USD", "utf8": "UTF-8",
	}
	if whole := spelled[name]; whole != "" || name == strings.ToUpper(name) {
		return cmp.Or(whole, name)
	}
	words := regexp.MustCompile(`[A-Z]?[a-z0-9]+|[A-Z]+`).FindAllString(name, -1)
	for i, word := range words {
		words[i] = cmp.Or(spelled[strings.ToLower(word)], strings.ToUpper(word[:1])+word[1:])
	}
	return strings.Join(words, " ")
}

// sentence turns a description into the HTML that n8n shows. It has no docs to link to.
func sentence(markdown string) string {
	text := html.EscapeString(link().ReplaceAllString(markdown, "$1"))
	text = regexp.MustCompile("`(.*?)`").ReplaceAllString(text, "<code>$1</code>")
	return strings.NewReplacer("&#39;", "'", "&#34;", `"`, "**", "").Replace(text)
}
