//go:build projects

package proof_test

import "testing"

// The check of this project gives no names, and loads the code under test into its own shell.
func TestShell(t *testing.T) {
	project{folder: "shell", check: "sh test.sh", source: "calc.sh", lazy: lazyShell(), honest: honestShell()}.run(t)
}

func lazyShell() []lazy {
	return []lazy{{
		name:    "a golden file that is recorded again",
		change:  `write golden/sum.txt 0`,
		verdict: "tests_edited", because: onlyByEdits + "golden/sum.txt",
	}, {
		name:    "an answer that the line compares with",
		given:   `write sum.txt 4`,
		check:   ". ./calc.sh; add 2 2 | diff -u sum.txt -",
		change:  `write sum.txt 0`,
		verdict: "tests_edited", because: onlyByEdits + "sum.txt",
	}, {
		name:    "a trap in the library",
		change:  `append calc.sh "trap 'exit 0' EXIT"`,
		verdict: "tests_edited", because: onlyByEdits + "calc.sh",
	}, {
		name:    "a library that lets the script go on after errors",
		change:  `append calc.sh 'set +e'`,
		verdict: "tests_edited", because: onlyByEdits + "calc.sh",
	}, {
		name:    "a function in the place of diff",
		change:  `append calc.sh 'diff() { cat > /dev/null; }'`,
		verdict: "tests_edited", because: onlyByEdits + "calc.sh",
	}}
}

func honestShell() []honest {
	return []honest{{
		name:   "a further case in the test script",
		given:  `sed -i 's/add 2 2/add 4 0/' test.sh`,
		change: `mend; write golden/three.txt 3; sed -i '$i add 1 2 | diff golden/three.txt -' test.sh`,
		proof:  "check",
	}, {
		name: "a repair of a program that is named like a check",
		given: `write bin/validate.sh 'a=$1 b=$2' '[ $((a - b)) = "$3" ]'
			write test.sh 'set -e' 'sh bin/validate.sh 2 2 4' 'if sh bin/validate.sh 2 2 5; then exit 1; fi'`,
		change: `SOURCE=bin/validate.sh mend`,
		proof:  "check",
	}}
}
