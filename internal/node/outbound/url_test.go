package outbound

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

func TestParseURL(t *testing.T) {
	base, _ := url.Parse("https://a.test/x/y?z")
	for text, want := range map[string]string{
		"HTTP://b.test/a b?c\n d#e": "http://b.test/a%20b?c%20d",
		"http://b.test/100%/a%2Fb":  "http://b.test/100%25/a%2Fb",
		"http://[::1]:80/a/../é":    "http://[::1]:80/%C3%A9",
		"?page=2":                   "https://a.test/x/y?page=2",
		"../n//m":                   "https://a.test/n//m",
		"//b.test/{x}":              "https://b.test/%7Bx%7D",
		"file:///a":                 "",
		"http://b.test:x/":          "",
	} {
		if u, err := ParseURL(base, text); (err != nil) != (want == "") || err == nil && u.String() != want {
			t.Errorf("ParseURL(%q) = %v, %v; want %q", text, u, err, want)
		}
	}
}

func TestTextInAPathStaysOnItsHostAndOnOneLine(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 1))
	for range 5000 {
		text := "https://a.test/" + random.Text(r) + "?" + random.Text(r)
		u, err := ParseURL(nil, text)
		if err != nil || u.Host != "a.test" || strings.ContainsFunc(u.RequestURI(), func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("ParseURL(%q) = %v, %v", text, u, err)
		}
		if again, err := ParseURL(nil, u.String()); err != nil || again.String() != u.String() {
			t.Fatalf("%v is read back as %v, %v", u, again, err)
		}
	}
}

func TestSameOrigin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"https://a.test", "https://A.test:443/x"}: true,
		{"http://a.test", "https://a.test"}:        true,
		{"https://a.test", "http://a.test"}:        false,
		{"https://a.test", "http://a.test:443"}:    false,
		{"https://a.test", "https://b.a.test"}:     false,
		{"http://a.test:81", "https://a.test"}:     false,
	} {
		from, _ := url.Parse(pair[0])
		to, _ := url.Parse(pair[1])
		if got := SameOrigin(from, to); got != want {
			t.Errorf("SameOrigin(%v, %v) = %v", from, to, got)
		}
	}
}
