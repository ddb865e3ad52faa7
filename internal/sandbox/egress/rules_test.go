package egress

import (
	"slices"
	"strings"
	"testing"
)

func parseRules(t *testing.T, texts string) (rules Rules) {
	t.Helper()
	for text := range strings.FieldsSeq(texts) {
		rule, err := ParseRule(text)
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	return rules
}

func TestRulesCoverOnlyNarrowerOnesWithTheSamePorts(t *testing.T) {
	granted := parseRules(t, "10.1.0.0/16 192.168.0.5:80")
	for text, want := range map[string]bool{
		"10.1.2.3":       true,
		"10.1.2.0/24":    true,
		"192.168.0.5:80": true,
		"10.1.0.0/15":    false,
		"10.1.2.3:22":    false,
		"192.168.0.5":    false,
		"example.com":    false,
	} {
		if got := granted.Cover(parseRules(t, text)[0]); got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestOnlyTheLoopbackItselfIsForwarded(t *testing.T) {
	got := parseRules(t, "localhost:8080 127.0.0.1:9090 127.0.0.0/8:1 example.com:2").LoopbackPorts()
	if want := []int{8080, 9090}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
