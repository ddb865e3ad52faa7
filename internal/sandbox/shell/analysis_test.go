package shell_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// lines splits a table that has one shell line in each row. In a row, ¶ stands for a line break.
func lines(table string) []string {
	var list []string
	for row := range strings.Lines(strings.TrimSpace(table)) {
		list = append(list, strings.ReplaceAll(strings.TrimSpace(row), "¶", "\n"))
	}
	return list
}

const linesThatRunTheValue = `
	§
	"§" a
	./bin/§ a
	true && §
	echo $(§)
	sudo -E env A=1 §
	timeout 5 §
	sh -c "§"
	eval §
	. §
	bash §
	bash $FLAGS -c "ls §"
	echo § | bash
	echo § | (cd x && sh)
	echo § | sudo -i
	cat <<END | sh¶§¶END
	bash <<'END'¶§¶END
	{ sh; } <<'END'¶ls §¶END
	A=§; $A
	A="ls §"; B=$A; eval "$B"
	export A=§; sh -c "ls '$A'"
	f() { "$A"; }; A=§; f
	A=§; echo "$A" | sh
	A=§; sh <<END¶ls $A¶END
	for a in §; do $a; done
	echo § | while read -r a; do $a; done
	ssh host ls §
	echo § | ssh -p 22 host
	echo § | ssh host python3 -
	su me -c "ls §"
	flock file -c "ls §"
	env -S "ls §"
	python -c §
	python3.13 -Bc "print('§')"
	/usr/bin/python3 -c§
	python -W ignore -m §
	python §
	node -e "f('§')"
	node --eval=§
	node -pe §
	node -p -e §
	node --title x -e §
	node -r § main.js
	deno eval §
	perl -lane 'print §'
	perl -M§ -e 1
	perl -e 1 -e §
	ruby -e §
	php -r §
	php -d § run.php
	awk '/§/ { print }' file
	gawk -F: -v a=1 §
	sed -i "s/a/§/" file
	jq -r '.§' file
	sqlite3 -csv db "select 1" "select '§'"
	psql -h host -c "select '§'"
	lua -e §
	Rscript -e §
	fish -c "ls §"
	busybox awk §
	env -u A B=1 python -c §
	sudo -u me timeout -s KILL 5 nice -n 1 node -e §
	uv run --with x python -c §
	docker exec box python -c §
	find . -exec perl -e § {} +
	unheard-of ruby -e §
	PY=python3; $PY -c §
	"$(command -v python)" -c §
	sh -c 'python -c "§"'
	sh -c 'python -c "$1"' sh §
	sh -c 'python -c "$0"' §
	sh -c 'shift; eval "$1"' sh a §
	f() { python -c "$1"; }; f §
	set -- §; node -e "$1"
	echo § | python
	echo § | tr a b | sudo python3 -u -
	echo § | awk -f /dev/stdin file
	echo § | sh -c node
	python <<END¶print("§")¶END
	python - <<'END'¶print("§")¶END
	node <<< §
	python < <(echo §)
	python <(echo §)
	echo § | xargs python -c
	echo § | xargs -0 env
	echo § | xargs -I{} sh -c 'ls {}'
	echo § | xargs -I % perl -e 'print %'
	echo § > run.py; python ./run.py
	cat > run <<END¶§¶END¶chmod +x run; ./run
	echo § | tee run.sh; cat run.sh | sh
	echo § > vars; . vars
	BASH_ENV=§ bash run.sh
	env LD_PRELOAD=§ ls
	export NODE_OPTIONS="§"; npm test
	PATH=§:$PATH; ls
	A=§; GIT_SSH_COMMAND=$A git fetch
	sudo GIT_CONFIG_VALUE_0=§ git status
	git -c core.pager=§ log
	A=§; export "$A"`

const linesThatKeepItAsData = `
	ls §
	A=§ ls
	A=§; ls "$A"
	A=§ sh -c 'ls "$A"'
	A=§ B=ls; $B "$A"
	env A=§ ls
	timeout § ls
	sudo -u § ls
	sh -c 'ls "§"'
	sh -c 'ls "$1"' sh §
	sh -c 'exec "$@"' sh ls §
	sh -c 'python "$1" "$2"' sh run.py §
	bash run.sh §
	bash <<'END'¶ls §¶END
	echo § | bash run.sh
	echo § | xargs sh -c 'ls "$1"' sh
	echo § | xargs python run.py
	echo § | ssh host 'cat > note'
	python run.py -c §
	python -c 'import sys; print(sys.argv)' §
	python -m tool --name §
	TITLE=§ python -c 'import os; print(os.environ["TITLE"])'
	echo § | python -c 'import sys; print(sys.stdin.read())'
	echo § | python run.py
	python - § <<'END'¶print(1)¶END
	node --no-warnings main.js §
	node -e 'console.log(process.argv)' §
	perl -pi.new -e 's/a/b/' §
	awk -v a=§ '{ print a }' §
	echo § | sed -n 1p
	echo § | jq --raw-output length
	jq -n --arg a § '$a'
	psql -v a=§ -f run.sql
	echo python -c §
	grep node §
	claude -p § --model sonnet
	echo § > note; python run.py note
	echo § > /dev/null; sh < /dev/null
	f() { ls "$1"; }; f §
	GIT_AUTHOR_NAME=§ git commit -m §
	git -c user.name=§ switch -c §
	PATH=/opt/bin:$PATH ls §`

func runsValue(line, value string) bool {
	return shell.Analyze(shell.Line{Pieces: pieces(line, value)}).RunsUntrusted
}

func TestAValueThatWouldRunIsFound(t *testing.T) {
	for _, line := range lines(linesThatRunTheValue) {
		if !runsValue(line, "x") {
			t.Errorf("%q runs its value, which was missed", line)
		}
		trusted := pieces(line, "x")
		for i := range trusted {
			trusted[i].Trusted = true
		}
		if shell.Analyze(shell.Line{Pieces: trusted}).RunsUntrusted {
			t.Errorf("%q may run a trusted value", line)
		}
	}
}

func TestAValueThatStaysDataIsAllowed(t *testing.T) {
	for _, line := range lines(linesThatKeepItAsData) {
		if runsValue(line, "x") {
			t.Errorf("%q does not run its value", line)
		}
	}
}

func TestAValueCannotBecomeAnOptionThatRunsCode(t *testing.T) {
	for line, want := range map[string]bool{
		"perl -e 1 §":         true,
		`A=§; ruby -e 1 "$A"`: true,
		"sed -n 1p §":         true,
		"git clone -q §":      true,
		"tar -cf a.tar §":     true,
		"git clone -- §":      false,
		"git commit -m §":     false,
		"git log --author=§":  false,
		"perl -e 1 -- §":      false,
		"python -c pass §":    false,
		"node main.js §":      false,
	} {
		if got := runsValue(line, "-esystem('id')"); got != want {
			t.Errorf("%q: got %v, want %v", line, got, want)
		}
	}
}

func TestDataFromOutsideTheLineIsFollowed(t *testing.T) {
	argument := []shell.Piece{{Text: "-c"}, {Text: "x", Value: true}}
	for _, tt := range []struct {
		source string
		line   shell.Line
		want   bool
	}{
		{"python", shell.Line{Args: argument}, true},
		{"python run.py", shell.Line{Args: argument}, false},
		{`eval "$2"`, shell.Line{Args: argument}, true},
		{`eval "$1"`, shell.Line{Args: argument}, false},
		{"cd x && node", shell.Line{UntrustedStdin: true}, true},
		{"node main.js", shell.Line{UntrustedStdin: true}, false},
		{`ruby -e "$A"`, shell.Line{UntrustedVariables: []string{"A"}}, true},
		{`ls "$A"`, shell.Line{UntrustedVariables: []string{"A"}}, false},
		{"ls", shell.Line{UntrustedVariables: []string{"LD_PRELOAD"}}, true},
	} {
		tt.line.Pieces = pieces(tt.source, "")
		if got := shell.Analyze(tt.line).RunsUntrusted; got != tt.want {
			t.Errorf("%+v: got %v, want %v", tt.line, got, tt.want)
		}
	}
}

func TestProgramsAreFoundBehindWrappers(t *testing.T) {
	const line = `cd x && timeout 5 env A=1 claude -p "$(jq .a f)" | sh -c 'ruff check'; ssh host codex`
	got := shell.Analyze(shell.Line{Pieces: pieces(line, "")}).Programs
	if want := []string{"cd", "timeout", "env", "claude", "jq", "sh", "ruff", "ssh"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnyMixOfWordsIsAnalyzed(t *testing.T) {
	words := strings.Fields(linesThatRunTheValue + linesThatKeepItAsData)
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var line strings.Builder
		for range 1 + r.IntN(6) {
			line.WriteString(words[r.IntN(len(words))] + " ")
		}
		if runsValue(strings.ReplaceAll(line.String(), "§", "x"), "") {
			t.Fatalf("%q has no value to run", line.String())
		}
		runsValue(line.String(), "-\uE0009\uE001") // A value that looks like a mark must not upset it.
	}
}
