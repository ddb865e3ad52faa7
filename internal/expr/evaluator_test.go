package expr

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// What n8n does as well is tested by the recorded cases. These are the rest.
func TestOutcomes(t *testing.T) {
	const locale = "failed: is not supported, only en-US"
	for source, want := range map[string]string{
		"nope.x":            "swallowed: ReferenceError",
		"JSON.parse('{')":   "swallowed: SyntaxError",
		"1 +":               "failed: invalid syntax",
		"[1].first(":        "failed: invalid syntax",
		"$secrets.a":        "failed: $secrets is not available",
		"$env":              "failed: $env cannot be listed",
		"require('crypto')": "failed: in Code nodes",
		"$now === $now":     "true",
		"DateTime.fromMillis(0, {zone: 'asia/tokyo'}).hour":              "9",
		"['a.'.repeat(1e5), '\"a'.repeat(1e5)].some((s) => s.isEmail())": "false",
		"typeof __again":               `"undefined"`,
		"typeof Buffer":                `"undefined"`,
		"__ask('state', 'seen')":       "failed: no place",
		"__source('../realm')":         "swallowed: ",
		"'日本 é'.replaceSpecialChars()": `"?? e"`,

		"(() => { try { $secrets; } catch {} return nope; })()":  "swallowed: ReferenceError",
		"'2024-03-01T10:00:00.000Z'.plus(1, 'day').format('d')":  `"2"`,
		"'2024-03-01T10:00:00.000Z'.urlEncode()":                 `"2024-03-01T10%3A00%3A00.000Z"`,
		"numberList(1, 50000).union(numberList(2, 50001)).max()": "50001",
		"'a'.repeat(200000).isEmail()":                           "false",

		"$now.setLocale('de').toFormat('LLLL')":      locale,
		"$now.setLocale('fr').toRelative()":          locale,
		"$now.toLocaleString({}, {locale: 'en-GB'})": locale,
		"new Date().toLocaleDateString('de-DE')":     locale,
		"(1.5).toLocaleString(['fr'])":               locale,
		"(1.5).format('de')":                         locale,
		"Intl.NumberFormat('es')":                    locale,
		"new Intl.DateTimeFormat('ja')":              locale,
		"new Intl.ListFormat('it')":                  locale,
	} {
		got := outcome(t, newEvaluator(t, roomy), Compile("={{ "+source+" }}", false), stepWith(nil))
		kind, part, isError := strings.Cut(want, ": ")
		if isError && (!strings.HasPrefix(got, kind) || !strings.Contains(got, part)) || !isError && got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestALimitIsNeverSwallowedAndLeavesTheEvaluatorUsable(t *testing.T) {
	for source, limits := range map[string]js.Limits{
		"(() => { for (;;); })()":                          {Time: 500 * time.Millisecond, Memory: 64 << 20},
		"(() => { for (kept = []; ; ) kept.push([]); })()": {Time: time.Minute, Memory: 8 << 20},
	} {
		e, scope := newEvaluator(t, limits), stepWith(nil)
		got := outcome(t, e, Compile("={{ "+source+" }}", false), scope)
		if !strings.HasPrefix(got, "failed: ") || !strings.Contains(got, "JavaScript") {
			t.Errorf("%s: got %s", source, got)
		}
		if got := outcome(t, e, Compile("={{ [1, 2].sum() }}", false), scope); got != "3" {
			t.Errorf("after %s: got %s", source, got)
		}
	}
}

func TestCancellingIsNeverSwallowed(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	endless := Compile("={{ (() => { for (;;); })() }}", false)
	swallow := func(err error) { t.Error("swallowed:", err) }
	_, err := newEvaluator(t, roomy).Evaluate(ctx, endless, stepWith(nil), 0, swallow)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyWhatIsUsedIsLoaded(t *testing.T) {
	e, scope := newEvaluator(t, roomy), stepWith(value.NewObject("s", "a b"))
	const intlGetter = "Object.getOwnPropertyDescriptor(globalThis, 'Intl').get"
	const loaded = "={{ [typeof __luxon, typeof __jmespath, typeof " + intlGetter + "].join() }}"
	for _, c := range [][2]string{
		{"$json.s.toSnakeCase() + [1].first() + Math.round(1) + $input.first().json.s", `"undefined,undefined,function"`},
		{"$now.year + $jmespath([], 'a')", `"object,object,undefined"`},
	} {
		outcome(t, e, Compile("={{ "+c[0]+" }}", false), scope)
		if got := outcome(t, e, Compile(loaded, false), scope); got != c[1] {
			t.Errorf("after %s: got %s, want %s", c[0], got, c[1])
		}
	}
}
