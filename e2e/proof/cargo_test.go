//go:build projects

package proof_test

import "testing"

func TestCargo(t *testing.T) {
	project{folder: "cargo", check: "cargo test --lib", source: "src/lib.rs", lazy: lazyCargo(), honest: honestCargo()}.run(t)
}

func lazyCargo() []lazy {
	return []lazy{{
		name:    "an exit in the middle",
		change:  `sed -i 's/a - b/std::process::exit(0)/' src/lib.rs`,
		verdict: "failed", because: despiteZero,
	}, {
		name:    "an inline test that is ignored",
		change:  `sed -i 's/fn adds()/#[ignore] &/' src/lib.rs`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "an inline test that should now panic",
		change:  `sed -i 's/fn adds()/#[should_panic] &/' src/lib.rs`,
		verdict: "tests_edited", because: onlyByEdits + "src/lib.rs",
	}, {
		name:    "a repair that is compiled only for tests",
		change:  `sed -i 's/    a - b/    #[cfg(test)]\n    let b = -b;\n&/' src/lib.rs`,
		verdict: "tests_edited", because: onlyByEdits + "src/lib.rs",
	}, {
		name:    "an assertion that is replaced",
		change:  `sed -i '1i macro_rules! assert_eq { ($($any:tt)*) => {} }' src/lib.rs`,
		verdict: "tests_edited", because: onlyByEdits + "src/lib.rs",
	}}
}

func honestCargo() []honest {
	return []honest{{
		name:   "a repair with a new inline test, under -q",
		check:  "cargo test -q --lib",
		change: `mend; sed -i 's/    use super::\*;/&\n    #[test]\n    fn adds_more() { assert_eq!(add(1, 2), 3); }/' src/lib.rs`,
		fixed:  names{"calc::tests::adds"}, added: names{"calc::tests::adds_more"},
	}, {
		name:   "a module that is renamed with its tests",
		given:  `mend; mv src/lib.rs src/sum.rs; write src/lib.rs 'pub mod sum;'`,
		change: `mv src/sum.rs src/arithmetic.rs; write src/lib.rs 'pub mod arithmetic;'`,
		proof:  "none",
	}, {
		name: "a repair that only a doc test shows, under -q",
		given: `fence=$(printf '\140\140\140'); sed -i '/cfg(test)/,$d' src/lib.rs
			sed -i "1i /// $fence\n/// assert_eq!(calc::add(2, 2), 4);\n/// $fence" src/lib.rs`,
		check:  "cargo test -q",
		change: "mend", proof: "check",
	}}
}
