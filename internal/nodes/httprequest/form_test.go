package httprequest

import (
	"io"
	"math/rand/v2"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestTextInAQueryStaysText(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 2))
	for range 5000 {
		name, text := "n"+random.Text(r), random.Text(r)+"+"
		fields := value.NewObject(name, text)
		encoded := encodeForm(fields, "indices")
		if query, err := url.ParseQuery(encoded); err != nil || len(query) != 1 || query.Get(name) != text {
			t.Fatalf("%q=%q is read back as %v, %v", name, text, query, err)
		}
		if got := value.JSON(parseForm(encoded)); got != value.JSON(fields) {
			t.Fatalf("parseForm(%q) = %s", encoded, got)
		}
	}
}

func TestTextInAMultipartBodyStaysText(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 3))
	for range 2000 {
		name, text := random.Text(r), random.Text(r)
		chunks, contentType := encodeMultipart([]formPart{{name, text}})
		_, parameters, _ := mime.ParseMediaType(contentType)
		parts := multipart.NewReader(strings.NewReader(chunks[0].text), parameters["boundary"])
		p, err := parts.NextRawPart()
		if err != nil {
			t.Fatalf("%q=%q: %v", name, text, err)
		}
		content, _ := io.ReadAll(p)
		if _, err := parts.NextRawPart(); string(content) != text || len(p.Header) != 1 || err == nil {
			t.Fatalf("%q=%q is read back as %q with %v", name, text, content, p.Header)
		}
	}
}
