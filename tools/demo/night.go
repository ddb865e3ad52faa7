package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

const tonight = `- Drop accents from letters
- Add unslug
- Cut slugs to 60 characters
- Support emoji
- Keep upper case
`

// demoNight works through a list of tasks, on the sample after its own faults have been mended.
func demoNight(sh shell) error {
	if err := sh.run(testenv.SampleJoinPunctuation + " && " + testenv.SampleTrimHyphens + " && " + createRepository); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(sh.dir, "tonight.md"), []byte(tonight), 0o644); err != nil {
		return err
	}
	const evening = "nightherd fix --tasks tonight.md --jobs 3 --budget 40 --until 07:00 --combine --detach"
	for _, line := range []string{"cat tonight.md", evening} {
		if err := sh.showAndRun(line); err != nil {
			return err
		}
	}
	// The night's log ends when the night does.
	if err := sh.run(`nightherd logs -f $(nightherd executions list --workflow night | awk 'NR == 2 { print $1 }') > /dev/null`); err != nil {
		return err
	}
	return sh.showAndRun("nightherd report")
}

// nightScript returns a model that does three tasks, of which two change the same line. It asks about
// the fourth, and breaks the tests for the fifth.
func nightScript() scripted.Cases {
	turn := func(answer string, commands ...string) *scripted.Model {
		return &scripted.Model{Commands: commands, Answer: answer, Accept: scripted.Only(token)}
	}
	addTest := func(name, module, expression, want string) string {
		const form = `echo 'require("node:test")("%[1]s", () => require("node:assert").equal(require("./%[2]s.js").%[3]s, %[4]s));' > %[1]s.test.js`
		return fmt.Sprintf(form, name, module, expression, want)
	}
	return scripted.Cases{
		{When: "Drop accents", Model: turn("Accents are dropped.",
			`sed -i 's,title.toLowerCase(),&.normalize("NFD").replace(/\\p{M}/gu\, ""),' slug.js`,
			addTest("accents", "slug", `slug("Crème")`, `"creme"`),
		)},
		{When: "Add unslug", Model: turn("unslug turns hyphens into spaces.",
			`echo 'exports.unslug = (slug) => slug.replaceAll("-", " ");' > unslug.js`,
			addTest("unslug", "unslug", `unslug("a-b")`, `"a b"`),
		)},
		{When: "Cut slugs", Model: turn("Slugs have at most 60 characters.",
			`sed -i 's,title.toLowerCase(),title.slice(0\, 60).toLowerCase(),' slug.js`,
			addTest("length", "slug", `slug("a".repeat(99)).length`, "60"),
		)},
		{When: "Support emoji", Model: turn("BLOCKED: Should an emoji be dropped, or be spelled out?")},
		{Model: turn("Done.", `sed -i 's,.toLowerCase(),,; s,a-z,A-Z&,' slug.js`)},
	}
}
