package main

import (
	"fmt"
	"strings"
)

// sampleProject is a project whose function add subtracts. Its other code is there to be compiled, which
// takes about as long as it does for a small real library.
type sampleProject struct {
	language string
	files    map[string]string
	// check is the one that fix finds, and repeat is what it runs to rule out luck.
	check, repeat string
	repair        string
}

// rustProject is a workspace of two crates, one of which stands for a project's dependencies.
func rustProject() sampleProject {
	const modules = 60
	const module = `use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Record {
    pub id: u64,
    pub name: String,
    pub tags: Vec<[u8; %d]>,
}

pub fn report(records: &[Record]) -> String {
    let mut counts: HashMap<Record, usize> = HashMap::new();
    for record in records {
        *counts.entry(record.clone()).or_default() += 1;
    }
    let sorted: BTreeMap<_, _> = counts.into_iter().collect();
    format!("{sorted:?}")
}
`
	files := map[string]string{
		".gitignore": "/target\n/Cargo.lock\n",
		"Cargo.toml": "[package]\nname = \"sums\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n" +
			"[dependencies]\nrecords = { path = \"records\" }\n",
		"src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[test]\nfn adds() {\n    assert_eq!(add(2, 2), 4);\n}\n\n" +
			"#[test]\nfn reports() {\n    assert_eq!(records::part1::report(&[]), \"{}\");\n}\n",
		"records/Cargo.toml": "[package]\nname = \"records\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
	}
	for i := 1; i <= modules; i++ {
		files[fmt.Sprintf("records/src/part%d.rs", i)] = fmt.Sprintf(module, i)
		files["records/src/lib.rs"] += fmt.Sprintf("pub mod part%d;\n", i)
	}
	return sampleProject{
		language: "Rust", files: files, check: "cargo test", repeat: "cargo test adds", repair: "sed -i 's/a - b/a + b/' src/lib.rs",
	}
}

// cProject has a Makefile that compiles each file to an object, and links them all to one test.
func cProject() sampleProject {
	const units, functions = 60, 40
	const function = `
unsigned mix_%d_%d(const unsigned *values, int count) {
    unsigned sum = %[2]d;
    for (int i = 0; i < count; i++)
        for (int j = i; j < count; j++)
            sum = values[i] < values[j] ? sum * 31 + values[j] : (sum >> 3) ^ values[i];
    return sum;
}
`
	files := map[string]string{
		".gitignore": "*.o\n/run-tests\n",
		"Makefile": "CFLAGS = -O2 -g -Wall\nOBJECTS = $(patsubst %.c,%.o,$(wildcard src/*.c tests/*.c))\n\n" +
			"test: run-tests\n\t./run-tests\n\nrun-tests: $(OBJECTS)\n\t$(CC) -o $@ $^\n",
		"src/add.c":        "int add(int a, int b) { return a - b; }\n",
		"tests/test_add.c": "int add(int a, int b);\n\nint main(void) { return add(2, 2) != 4; }\n",
	}
	for i := range units {
		var unit strings.Builder
		for j := range functions {
			fmt.Fprintf(&unit, function, i, j)
		}
		files[fmt.Sprintf("src/mix%d.c", i)] = unit.String()
	}
	return sampleProject{language: "C", files: files, check: "make test", repeat: "make test", repair: "sed -i 's/a - b/a + b/' src/add.c"}
}
