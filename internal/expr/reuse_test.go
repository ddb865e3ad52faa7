package expr

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/expr/js"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// execute evaluates an expression as a whole execution would. It returns the outcome and the realm that was used.
func execute(t *testing.T, limits js.Limits, expression string, json *value.Object) (string, *realm) {
	e := NewEvaluator(limits)
	defer e.Close()
	if err := e.start(t.Context()); err != nil {
		t.Fatal(err)
	}
	used := e.realm
	return outcome(t, e, Compile("={{ "+expression+" }}", false), stepWith(json)), used
}

// ownLimits differ from those of all other tests, whose realms are therefore not taken.
func ownLimits() js.Limits { return js.Limits{Time: roomy.Time + 1, Memory: roomy.Memory} }

func TestARealmIsUsedAgainWithoutTheLastExecutionsData(t *testing.T) {
	const expression = `$json.user.name.trim().toUpperCase() + ($json.n * 2 > 3 ? "!" : "")`
	item := func(name string) *value.Object {
		return value.NewObject("user", value.NewObject("name", name), "n", value.Int(2))
	}
	first, firstRealm := execute(t, ownLimits(), expression, item(" ada "))
	second, secondRealm := execute(t, ownLimits(), expression, item("bo"))
	if first != `"ADA!"` || second != `"BO!"` || firstRealm != secondRealm {
		t.Errorf("got %s and %s; the realm was the same: %t", first, second, firstRealm == secondRealm)
	}
	smaller := js.Limits{Time: ownLimits().Time, Memory: 8 << 20}
	if _, other := execute(t, smaller, expression, item("cy")); other == firstRealm {
		t.Error("a realm with other limits was used")
	}
}

func TestNoExecutionSeesWhatAnotherHasChanged(t *testing.T) {
	const object = "$json.constructor"
	const function = object + ".constructor"
	for _, change := range []string{
		"mark = 1",
		"$json.__proto__.mark = 1",
		"$json.__proto__.mark ??= 1",
		"$json.__proto__.mark++",
		`eval("mark = 1")`,
		function + `("mark = 1")()`,
		function + "`mark = 1```",
		function + `?.("mark = 1")?.()`,
		`["mark = 1"].map(eval)`,
		`({trim: ` + object + `.assign}).trim($json.__proto__, $json)`,
		`$json.__proto__.__defineGetter__("mark", ` + object + `)`,
		`$json.__proto__["__defineGetter__"]("mark", ` + object + `)`,
		"1 /* ' */ + (mark = 1) /* ' */",
		`[/"/, mark = 1, /"/].length`,
	} {
		const look = `"mark" in globalThis`
		item := value.NewObject("mark", value.Int(1))
		if got, _ := execute(t, ownLimits(), "[("+change+"), "+look+"][1]", item); got != "true" {
			t.Errorf("the control for %s gave %s", change, got)
		}
		execute(t, ownLimits(), change, item)
		if got, _ := execute(t, ownLimits(), look, item); got != "false" {
			t.Errorf("after %s, the next execution got %s", change, got)
		}
	}
}

func TestARealmWhoseScriptHasFailedIsNotUsedAgain(t *testing.T) {
	_, failed := execute(t, ownLimits(), `"".padEnd(2 ** 28)`, nil)
	if got, next := execute(t, ownLimits(), "1 + 2", nil); got != "3" || next == failed {
		t.Errorf("got %s; the realm was the same: %t", got, next == failed)
	}
}

func TestAnExpressionCannotBreakOutOfItsFunctionUnnoticed(t *testing.T) {
	if isReadOnly(`1)), (("".constructor.constructor`) || !isReadOnly(`((1), ("".constructor.constructor))`) {
		t.Error("the parentheses are not counted")
	}
}

// buggyStep panics when a script asks for its input. The evaluator itself has asked once by then.
type buggyStep struct {
	Scope
	asked bool
}

func (s *buggyStep) Input() []value.Item {
	if s.asked {
		panic("a bug")
	}
	s.asked = true
	return nil
}

func TestARealmInWhichGoHasPanickedIsNotUsedAgain(t *testing.T) {
	e := NewEvaluator(ownLimits())
	if err := e.start(t.Context()); err != nil {
		t.Fatal(err)
	}
	used := e.realm
	defer func() {
		_ = recover() // The engine does this too.
		e.Close()
		if _, next := execute(t, ownLimits(), "1 + 2", nil); next == used {
			t.Error("the realm was used again")
		}
	}()
	outcome(t, e, Compile("={{ $json.a.b + 1 }}", false), &buggyStep{})
}

func TestReadOnlyExpressionsCallOnlyTheListedMethods(t *testing.T) {
	// Each property of the spy is the spy again, and remembers its name. Any other use is recorded.
	const spy = `(expression, allowed) => {
		let misuse = "";
		const record = (what) => () => { misuse = what; return true };
		const spy = (name) => new Proxy(function () {}, {
			get: (_, key) => (key === Symbol.toPrimitive ? () => 1 : typeof key === "symbol" ? undefined : spy(key)),
			apply: () => { if (!allowed.split(" ").includes(name)) misuse = "a call of " + name; return spy("a result") },
			set: record("an assignment"), deleteProperty: record("a deletion"), construct: record("a construction"),
		});
		try { new Function("$json", "return (" + expression + "\n)")(spy("$json")) } catch {}
		return misuse;
	}`
	pieces := []string{
		"$json", "$json", "$json.a", ".a", ".trim", ".trim(", "?.", ".", "(", ")", "()", "[", "]", `"a"`, `"`, "`", "/", "1", ",", " ",
		"\n", "+", "-", "=", "<", ">", "!", "*", "?", ":", "typeof ", "new ", "delete ", "null",
	}
	r, e := rand.New(rand.NewPCG(5, 5)), newEvaluator(t, roomy)
	if err := e.start(t.Context()); err != nil {
		t.Fatal(err)
	}
	misuse := func(expression string) any {
		found, err := e.realm.call(t.Context(), spy, expression, strings.Join(readOnlyMethods, " "))
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	if misuse("$json.a()") == "" || misuse("$json.a++") == "" {
		t.Fatal("the spy notices nothing")
	}
	for range 3000 {
		chosen := []string{"$json"}
		for range r.IntN(6) {
			chosen = append(chosen, pick(r, pieces...))
		}
		expression := strings.Join(chosen, "")
		if isReadOnly(expression) && misuse(expression) != "" {
			t.Errorf("%q counts as read-only, but makes %s", expression, misuse(expression))
		}
	}
	for _, name := range readOnlyMethods {
		if slices.Contains(extensionMethods, name) {
			t.Errorf("%s is also one of n8n's methods, whose calls are rewritten", name)
		}
	}
}
