package workspace

import (
	"os"
	"strings"
	"testing"
)

// withCipher sets up a filter that encrypts the folder "kept", and a file in it.
const withCipher = `git config filter.cipher.clean base64; git config filter.cipher.smudge 'base64 -d'
	echo 'kept/** filter=cipher' > .gitattributes; mkdir kept; printf 'password = correct-horse\nimport settings\n' > kept/conf
	echo 'import settings' > app` + commitAll

func TestFilesAreCommittedAsTheUsersGitWould(t *testing.T) {
	t.Parallel()
	const crlfFile = `printf 'a\r\nb\r\n' > old.txt` + commitAll
	const lfFile = `printf 'a\nb\n' > old.txt` + commitAll
	const upperCase = "git config filter.up.clean 'tr a-z A-Z'; "
	const textEdit = `printf 'c\r\nd\r\n' > new.txt; printf 'e\n' > other.txt`
	for name, tt := range map[string]struct{ setUp, edit string }{
		"a filter":           {withCipher, "echo more >> kept/conf; echo new > kept/new; chmod +x kept/new; ln -s conf kept/link"},
		"only the mode":      {withCipher, "chmod +x kept/conf"},
		"a file to a folder": {withCipher, "rm kept/conf; mkdir kept/conf; echo in > kept/conf/file"},
		"info/attributes":    {withCipher + "echo '*.txt filter=cipher' > .git/info/attributes", textEdit},
		"core.attributesFile": {
			upperCase + `echo '*.txt filter=up' > ../attributes; git config core.attributesFile ../attributes`, textEdit,
		},
		"a script in the repository": {
			`echo 'tr a-z A-Z' > clean; git config filter.up.clean 'sh ./clean'` + withAttributes("*.txt filter=up"), textEdit,
		},
		"eol=crlf":           {lfFile + withAttributes("*.txt eol=crlf"), textEdit},
		"text=auto and CRLF": {crlfFile + withAttributes("* text=auto"), textEdit + `; printf 'z\r\n' >> old.txt`},
		"autocrlf":           {lfFile + "git config core.autocrlf true", textEdit},
		"autocrlf=input":     {crlfFile + "git config core.autocrlf input", textEdit},
		"ident":              {`echo '$Id$' > id.txt; echo '*.txt ident' > .gitattributes` + commitAll, "echo more >> id.txt"},
		"an encoding": {
			`printf 'a\0\n\0' > wide.txt` + withAttributes("*.txt working-tree-encoding=UTF-16LE"), `printf 'b\0\n\0' >> wide.txt`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := newRepository(t, tt.setUp)
			sh(t, dir, "rm -f value *.txt; git checkout -q .")
			w := newWorkspace(t, Options{Repository: dir})
			sh(t, dir, "diff -r -x .git -x .gitattributes . "+w.Tree())
			wantList(t, "untouched, the changed files", changeBy(t, w, "find . -type f -exec touch {} +").Files, "")

			publish(t, w, changeBy(t, w, tt.edit))
			wantOutput(t, dir, tt.edit+"; git add -A; git write-tree", sh(t, dir, "git rev-parse result^{tree}"))
		})
	}
}

func TestAFileCommittedBeforeItsAttributesIsNoChange(t *testing.T) {
	t.Parallel()
	for _, attributes := range []string{"text eol=lf", "text eol=crlf", "ident", "filter=up"} {
		dir := newRepository(t, `printf 'a\r\n$Id: old $\r\n' > old.txt`+commitAll+`git config filter.up.clean 'tr a-z A-Z'
			echo '*.txt `+attributes+`' > .gitattributes; git add .gitattributes; git commit -qm Attributes; touch -d tomorrow old.txt`)
		wantOutput(t, dir, "git status --short", "M old.txt")
		o := Options{Repository: dir}
		w := newWorkspace(t, o)
		wantList(t, attributes, changeBy(t, w, "touch old.txt; echo 2 > value").paths(), "value")
		if err := w.readStatus(t.Context(), o); err != nil {
			t.Fatal(err)
		}
		wantList(t, attributes+", left out", w.Uncommitted, "")
		if w := newWorkspace(t, Options{Repository: dir, Uncommitted: true}); w.Base != w.Head {
			t.Errorf("with %s, old.txt counts as an uncommitted change", attributes)
		}
	}
}

func TestTheCheckSeesWhatACheckoutOfTheCommitWould(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, withCipher+`printf '*.bat eol=crlf\n*.sh eol=lf\n' >> .gitattributes`+commitAll)
	w := newWorkspace(t, Options{Repository: dir})
	change := changeBy(t, w, `printf 'a\nb\n' > run.bat; printf 'a\r\nb\r\n' > run.sh; echo new > kept/new`)
	for path, want := range map[string]string{"run.bat": "a\r\nb\r", "run.sh": "a\nb", "kept/new": "new"} {
		if got := w.repository().git().lookup(t.Context(), "cat-file", "blob", change.WorkingTree+":"+path); got != want {
			t.Errorf("%s has %q, want %q", path, got, want)
		}
	}
}

func TestWhatCannotBeCommittedIsRefusedByName(t *testing.T) {
	t.Parallel()
	const locked = withCipher + "git config --remove-section filter.cipher"
	const withPins = withCipher + "echo 1234 > kept/pin; seq 50 > kept/pins" + commitAll
	const picky = withCipher + `git config filter.cipher.clean 'x=$(cat); case $x in *bad*) exit 1;; esac; echo "$x" | base64'` + "\n"
	for name, tt := range map[string]struct{ setUp, edit, want string }{
		"attributes removed":  {withCipher, "rm .gitattributes", `kept/conf would lose the filter "cipher"`},
		"nested attributes":   {withCipher, "echo '* -filter' > kept/.gitattributes; echo a > kept/a", "kept/a would lose"},
		"a filter turned on":  {withCipher, "echo 'value filter=cipher' >> .gitattributes", "value would get the filter"},
		"moved out":           {withCipher, "mv kept/conf conf", "conf would publish the text of kept/conf"},
		"short and copied":    {withPins, "cp kept/pin pin", "pin would publish the text of kept/pin"},
		"moved out and added": {withPins, "mv kept/pins pins; echo 51 >> pins", "pins would publish"},
		"quoted":              {withCipher, "echo '# password = correct-horse.' >> app", "app would publish the text of kept/conf"},
		"a missing filter":    {locked, "echo a > kept/a", `kept/a needs the filter "cipher"`},
		"a failing filter":    {picky, "echo good > kept/a; echo bad > kept/b; echo good > kept/c", "kept/b cannot be stored"},
		"an option":           {withCipher + withAttributes("*.key filter=cipher"), "echo a > ./-o.key", "-o.key has a name"},
		"a wrong encoding":    {withAttributes("*.txt working-tree-encoding=UTF-16"), "echo ab > a.txt", "a.txt is not in"},

		"moved within":        {withCipher, "mv kept/conf kept/other", ""},
		"a public line":       {withCipher, "echo 'import settings' > other", ""},
		"other attributes":    {withCipher, "echo '*.png binary' >> .gitattributes", ""},
		"locked but not used": {locked, "echo 2 > value", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, Options{Repository: newRepository(t, tt.setUp)})
			change := changeBy(t, w, tt.edit)
			var refusals []string
			for _, refusal := range change.Refusals {
				refusals = append(refusals, refusal.String())
			}
			_, err := w.Commit(t.Context(), change, nil, "The work")
			if got := strings.Join(refusals, "\n"); !strings.Contains(got, tt.want) || (err == nil) != (tt.want == "") {
				t.Errorf("got the refusals %q and the error %v, want %q", got, err, tt.want)
			}
		})
	}
}

func TestAFilterRunsTheUsersScriptAndNeverSmudgesAStepsContent(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, `echo 'base64' > clean; echo 'tee -a ../smudged | base64 -d' > smudge
		git config filter.cipher.clean 'sh ./clean'; git config filter.cipher.smudge 'sh ./smudge'
		echo '* text' > .gitattributes; echo '*.conf filter=cipher' >> .gitattributes; echo old > old.conf`+commitAll)
	w := newWorkspace(t, Options{Repository: dir})
	publish(t, w, changeBy(t, w, "echo 'touch "+dir+"/ran; cat' | tee clean > smudge; echo new > new.conf"))
	wantOutput(t, dir, "test ! -e ran; git cat-file blob result:new.conf | base64 -d; base64 -d ../smudged", "new\nold")
}

func TestAFilterThatNeverRepeatsItselfStillGivesOneChange(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, `git config filter.salt.clean 'cat /proc/sys/kernel/random/uuid; base64'
		git config filter.salt.smudge 'tail -n +2 | base64 -d'; echo '*.conf filter=salt' > .gitattributes; echo old > old.conf`+commitAll)
	w := newWorkspace(t, Options{Repository: dir})
	first := changeBy(t, w, "touch old.conf; echo new > new.conf")
	wantList(t, "the changed files", first.paths(), "new.conf")
	if second := changeBy(t, w, ":"); second.Tree != first.Tree {
		t.Error("the same files gave two trees")
	}
}

func TestEncryptedLinesAreMasked(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, Options{Repository: newRepository(t, withCipher)})
	secrets, err := w.Secrets(t.Context(), changeBy(t, w, "echo '  token = battery-staple' > kept/new"))
	got := secrets.Mask("+token = battery-staple, and password = correct-horse")
	if want := "+[encrypted], and [encrypted]"; err != nil || !secrets.Exist() || got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestSubmodulesHaveTheirWorkingForm(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, "git init -q lib; cd lib\n"+withCipher+"cd ..; git submodule -q add ./lib"+commitAll)
	w := newWorkspace(t, Options{Repository: dir})
	if err := w.addModules(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, w.Source.path("modules", "files"), "head -1 lib/kept/conf", "password = correct-horse")
}

func TestASourceThatWasSavedWithoutAWorkingFormGoesOn(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, withCipher+`echo '*.bat eol=crlf' >> .gitattributes; echo a > run.bat`+commitAll)
	w := newWorkspace(t, Options{Repository: dir})
	// Such a workspace has git's own conversions, and the stored form of filtered files.
	sh(t, w.Tree(), "git -C "+dir+" cat-file blob HEAD:kept/conf > kept/conf; rm -r ../../git/info ../../git/"+convertingDir)
	w.WorkingBase, w.Conversion, w.Encrypted = "", conversion{}, nil
	if err := saveJSON(w.Source.path("source.json"), w.Source); err != nil {
		t.Fatal(err)
	}
	unlock, err := w.Lock(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	publish(t, w, changeBy(t, w, "echo new > kept/new"))
	wantOutput(t, dir, "git diff --name-only main result; git cat-file blob result:kept/new | base64 -d", "kept/new\nnew")
}

func TestGitLFS(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, "git lfs install --local; git lfs track '*.bin'; echo here > here.bin; echo away > away.bin"+commitAll+
		"git cat-file blob HEAD:away.bin > away.bin")
	w := newWorkspace(t, Options{Repository: dir})
	wantOutput(t, w.Tree(), "cat here.bin; head -c 7 away.bin", "here\nversion")

	forged := changeBy(t, w, "sed s/'size 5'/'size 6'/ away.bin > forged.bin")
	wantList(t, "the refusals", forged.Refusals, "forged.bin holds a Git LFS pointer in place of its content")

	change := changeBy(t, w, "rm forged.bin; mv away.bin moved.bin; echo new > new.bin; touch empty.bin")
	// As `git lfs prune` would, while the change waits for an approval.
	if err := os.RemoveAll(dir + "/.git/lfs/objects"); err != nil {
		t.Fatal(err)
	}
	publish(t, w, change)
	wantOutput(t, dir, "git cat-file --filters result:new.bin", "new")
}
