package markdown

import (
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/testenv/nodetest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The case e2e/testdata/n8n/markdown compares the usual elements with n8n. These are the edges.
func TestConversions(t *testing.T) {
	runner := nodetest.Runner{Type: Node(js.Limits{Time: time.Minute, Memory: 64 << 20})}
	for parameters, want := range map[string]string{
		`"mode": "markdownToHtml", "markdown": "~~a~~", "options": {"strikethrough": true}`: "<p><del>a</del></p>",

		`"html": ""`: "",
		`"html": "<p>a<b> b </b>c<script>d</script>"`:                           "a **b** c",
		`"html": "<p># a</p><p>2. b_c</p>"`:                                     "\\# a\n\n2\\. b\\_c",
		"\"html\": \"<code>a`b</code>\"":                                        "`` a`b ``",
		`"html": "<table><tr><td>a<tr><td>b|<td>c"`:                             "| a   |   |\n| --- | - |\n| b\\| | c |",
		`"html": "<nav>a</nav><img src=data:x>b", "options": {"ignore": "NAV"}`: "b",
	} {
		result := runner.Run(t, parameters)
		if got := result.JSON() + result.Error; got != `[{"data":`+value.JSON(want)+`}]` {
			t.Errorf("%s\n got %s\nwant %q", parameters, got, want)
		}
	}
}

func TestDeeplyNestedHTMLIsRefused(t *testing.T) {
	result := nodetest.Runner{Type: Node(js.Limits{})}.Run(t, `"html": "`+strings.Repeat("<blockquote>", 5000)+`"`)
	if !strings.Contains(result.Error, "parameters.html") {
		t.Errorf("got %.100s %s", result.JSON(), result.Error)
	}
}
