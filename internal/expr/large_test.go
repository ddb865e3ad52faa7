package expr

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// largeStep is a step on a later pass of a loop. Any other node has given items, and state is the static data.
type largeStep struct {
	Scope
	items []value.Item
	state *value.Object
}

func (s *largeStep) Input() []value.Item                          { return s.items[:1] }
func (s *largeStep) Runs(string) (int, error)                     { return 1, nil }
func (s *largeStep) Items(string, int, int) ([]value.Item, error) { return s.items, nil }
func (s *largeStep) Ancestor(string, int) (value.Item, error)     { return value.Item{JSON: s.state}, nil }
func (s *largeStep) Facts() *value.Object                         { return value.NewObject("$runIndex", value.Int(1)) }

func (s *largeStep) State(context.Context, Place) (*value.Object, error) { return s.state, nil }

func (s *largeStep) SaveState(_ context.Context, _ Place, _, after *value.Object) error {
	s.state = after
	return nil
}

// newLargeStep returns a step whose items, list and map each have count members.
func newLargeStep(count int) *largeStep {
	s := &largeStep{}
	list, byName := []any{}, &value.Object{}
	for i := range count {
		element := value.NewObject("i", value.Int(i))
		s.items = append(s.items, value.Item{JSON: element})
		list = append(list, element)
		byName.Set(fmt.Sprint("k", i), value.Int(i))
	}
	s.state = value.NewObject("id", "seven", "list", list, "map", byName)
	return s
}

// runSaved runs code and saves its static data. It returns the result as JSON, and how many bytes have crossed.
func runSaved(t *testing.T, s *largeStep, body string) (result string, sent int) {
	t.Helper()
	code, err := NewCode(t.Context(), `const data = $getWorkflowStaticData("global"); `+body, s, roomy)
	if err != nil {
		t.Fatal(err)
	}
	defer code.Close()
	_, err = code.realm.call(t.Context(), `() => {
		const ask = __ask;
		globalThis.sent = 0;
		globalThis.__ask = (...request) => { const answer = ask(...request); sent += request.join().length + answer.length; return answer };
	}`)
	if err != nil {
		t.Fatal(err)
	}
	v, err := code.Run(t.Context(), AllItems)
	if err == nil {
		err = code.Save(t.Context())
	}
	if err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	count, _ := code.realm.call(t.Context(), "() => sent")
	return value.JSON(v), count.(int)
}

func TestAScriptPaysOnlyForWhatItTouchesOfLargeData(t *testing.T) {
	for body, want := range map[string]string{
		`return $("A").first().json.i`:                             `0`,
		`return $("A").last().json.i`:                              `9999`,
		`return [$("A").all().length, $("A").all()[5]]`:            `[10000,{"json":{"i":5}}]`,
		`return $node["A"].json.i`:                                 `0`,
		`return $items("A")[3].json.i`:                             `3`,
		`return $("A").item.json.id`:                               `"seven"`,
		`return $("A").item.json.list[9000].i`:                     `9000`,
		`return data.list.push(1)`:                                 `10001`,
		`return data.map.fresh ??= data.map.k7`:                    `7`,
		`return ["k1" in data.map, data.map.hasOwnProperty("no")]`: `[true,false]`,
	} {
		if got, sent := runSaved(t, newLargeStep(10_000), body); got != want || sent > 1000 {
			t.Errorf("%s gave %s for %d bytes, want %s", body, got, sent, want)
		}
	}
	if _, sent := runSaved(t, newLargeStep(10_000), `return data.list.map((e) => e.i).length`); sent < 100_000 {
		t.Errorf("the whole list took only %d bytes", sent)
	}
}

func TestLargeDataBehavesAsACopyOfItWould(t *testing.T) {
	// Each # stands for a small number.
	statements := []string{
		`d.list.push(#, {i: #})`, `d.list[#] = undefined`, `d.list[d.list.length + 2] = #`, `d.list[#] && (d.list[#].i = "x")`,
		`d.list.pop()`, `d.list.shift()`, `d.list.length -= 1`, `d.list.splice(#, 1, "s")`, `d.list.reverse()`, `d.list.at(-1)`,
		`d.list.findIndex((e) => e?.i === #)`, `Array.isArray(d.list)`, `[...d.list].length`, `[].concat(d.list).length`, `# in d.list`,
		`d.list = d.list.slice(1)`, `d.other = d.list`, `d.list[#] === d.list[#]`, `Object.hasOwn(d.list, "length")`,
		`d.map.k#++`, `d.map.new# = null`, `d.map.k# = undefined`, `delete d.map.k#`, `d.map.date# = new Date(0)`, `d.map.k#`,
		`Object.keys(d.map).length`, `d.map.hasOwnProperty("k#")`, `"toString" in d.map`, `String(d.map)`, `d.map = {...d.map}`,
		`d.nested = {inner: d.map}`, `d.id += #`, `delete d.id`, `Object.keys(d)`, `JSON.stringify(d).length`,
		`Array.from({length: 80}, (_, i) => d.map["k" + i])`,
	}
	r := rand.New(rand.NewPCG(20, 20))
	for range 60 {
		var steps []string
		for range 1 + r.IntN(6) {
			steps = append(steps, "JSON.stringify("+strings.ReplaceAll(pick(r, statements...), "#", fmt.Sprint(r.IntN(5)))+")")
		}
		script := "const seen = [" + strings.Join(steps, ", ") + "];"
		viewed, copied := newLargeStep(400), newLargeStep(400)
		got, _ := runSaved(t, viewed, "const d = data; "+script+" return seen")
		want, _ := runSaved(t, copied, "const d = JSON.parse(JSON.stringify(data)); "+script+" return [seen, d]")
		if "["+got+","+value.JSON(viewed.state)+"]" != want {
			t.Fatalf("%s gave %.300s, want %.300s", script, got, want)
		}
	}
}
