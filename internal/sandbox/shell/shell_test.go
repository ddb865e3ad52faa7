package shell_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
	"github.com/nightherd-dev/nightherd/internal/testenv/random"
)

// pieces puts value wherever line has a §.
func pieces(line, value string) []shell.Piece {
	var list []shell.Piece
	for i, text := range strings.Split(line, "§") {
		if i > 0 {
			list = append(list, shell.Piece{Text: value, Value: true})
		}
		list = append(list, shell.Piece{Text: text})
	}
	return list
}

// run runs a line in a real shell, and fails the test if it leaves a file.
func run(t *testing.T, program, line, value string, args ...string) string {
	t.Helper()
	script, err := shell.Build(pieces(line, value), len(args) > 0)
	if err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	if program == "remote" {
		program, script = "sh", shell.Script{Line: script.Inline()}
	}
	cmd := exec.Command(program, append([]string{"-c", script.Line, "sh"}, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=/usr/bin:/bin"}
	for name, v := range script.Env {
		cmd.Env = append(cmd.Env, name+"="+v)
	}
	out, err := cmd.CombinedOutput()
	if made, _ := os.ReadDir(cmd.Dir); err != nil || len(made) > 0 {
		t.Fatalf("%s ran %q with %q as %q: %v, files %v\n%s", program, line, value, script.Line, err, made, out)
	}
	return string(out)
}

func TestValuesStayDataInEveryPlace(t *testing.T) {
	places := map[string]string{ // the line, and what it prints
		`printf '[%s]' §`:                                       "[§]",
		`printf '[%s]' a§b§`:                                    "[a§b§]",
		`printf '[%s]' "a § b"`:                                 "[a § b]",
		`printf '[%s]' 'a § $b'`:                                "[a § $b]",
		`printf '[%s]' "it's §" '"§"'`:                          `[it's §]["§"]`,
		`printf '[%s]' "$§" $§`:                                 "[$§][$§]",
		`printf '[%s]' "\§"`:                                    `[\§]`,
		`x=§; printf '[%s]' "$x"`:                               "[§]",
		`printf '[%s]' "${unset:-§}"`:                           "[§]",
		`printf '[%s]' "$(printf '<%s>' '§')"`:                  "[<§>]",
		"printf '[%s]' \"`printf '<%s>' §`\"":                   "[<§>]",
		"cat <<END\n[§] \"q\"\nEND":                             "[§] \"q\"\n",
		"cat <<'END'\n[§] $HOME \\ `x`\nEND":                    "[§] $HOME \\ `x`\n",
		"printf '[]' # §":                                       "[]",
		`for x in § z; do printf '[%s]' "$x"; done`:             "[§][z]",
		`case § in §) printf same;; *) printf other;; esac`:     "same",
		`f() { printf '[%s]' "$1" §; }; f §`:                    "[§][§]",
		`sh -c 'printf "[%s]" §'`:                               "[§]",
		`env A=1 bash -ec "printf '[%s]' '§'"`:                  "[§]",
		`command eval 'printf "[%s]" "§"'`:                      "[§]",
		`trap -- 'printf "[%s]" "§"' EXIT`:                      "[§]",
		`bash -c -o pipefail 'printf "[%s]" "§"'`:               "[§]",
		"bash -e <<'END'\nprintf '[%s]' \"§\" '§'\nEND":         "[§][§]",
		"sh -s a <<-'END'\n\tprintf '[%s]' \"$1\" §\n\tEND":     "[a][§]",
		`eval printf "'[%s]'" §`:                                "[§]",
		`trap 'printf "[%s]" "§"' EXIT`:                         "[§]",
		`sh -c "sh -c 'printf [%s] §'"`:                         "[§]",
		`printf '%s\n' "§" | { cat; printf '[%s]' "§"; } | cat`: "§\n[§]",
	}
	for _, program := range []string{"sh", "bash", "remote"} {
		for line, want := range places {
			t.Run(program, func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(1, uint64(len(line))))
				for range 12 {
					value := random.Text(r)
					if got, want := run(t, program, line, value), strings.ReplaceAll(want, "§", value); got != want {
						t.Fatalf("%q with %q printed %q, want %q", line, value, got, want)
					}
				}
			})
		}
	}
}

func TestPlacesThatOnlyBashHas(t *testing.T) {
	const value = "it's $(touch ran) \\n"
	for line, want := range map[string]string{
		`printf '[%s]' $'a\t§\t'`:          "[a\t§\t]",
		`[[ § == "§" ]] && printf same`:    "same",
		`a=(§ z); printf '[%s]' "${a[@]}"`: "[§][z]",
		`sh <<< 'printf "[%s]" "§"'`:       "[§]",
		`cat <<< §`:                        "§\n",
		`export X=§; printf '[%s]' "$X"`:   "[§]",
	} {
		if got, want := run(t, "bash", line, value), strings.ReplaceAll(want, "§", value); got != want {
			t.Errorf("%q printed %q, want %q", line, got, want)
		}
	}
}

func TestArithmeticTakesOnlyWholeNumbers(t *testing.T) {
	if got := run(t, "sh", "echo $((§ + 1))", "41"); got != "42\n" {
		t.Errorf("got %q", got)
	}
	for _, line := range []string{"echo $((§))", "[[ § -gt 1 ]]", "echo ${a[§]}", "let x=§", "echo ${x:§}", "declare §"} {
		if _, err := shell.Build(pieces(line, "a[$(touch ran)]"), false); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestPlacesThatCannotHoldDataAreRefused(t *testing.T) {
	lines := []string{
		"sh <<END\necho '§'\nEND", "cat <<§\nx\n§", "echo ${§}", `sh -c "echo $HOME §"`, "echo 'open §", "for § in a; do :; done",
	}
	for _, line := range lines {
		if script, err := shell.Build(pieces(line, "x"), false); err == nil {
			t.Errorf("%q was accepted, as %q", line, script.Line)
		}
	}
}

func TestArgumentsStayData(t *testing.T) {
	for line, want := range map[string]string{
		`printf '[%s]'`:                     "[a b][$(touch ran)]",
		"true && printf '[%s]' # a comment": "[a b][$(touch ran)]",
		`printf '[%s]' "$2"`:                "[$(touch ran)]",
	} {
		if got := run(t, "sh", line, "", "a b", "$(touch ran)"); got != want {
			t.Errorf("%q printed %q, want %q", line, got, want)
		}
	}
}

func TestArgumentsWithNowhereToGoAreRefused(t *testing.T) {
	if script, err := shell.Build(pieces("(cd /tmp && ls)", ""), true); err == nil {
		t.Errorf("it was accepted, as %q", script.Line)
	}
}
