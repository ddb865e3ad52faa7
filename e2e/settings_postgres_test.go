//go:build postgres

package e2e

import (
	"regexp"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/scripted"
)

// The service is the one in the docs. Each agent and each check inserts the same key, which fails in a database that is shared.
func TestAgentsAndChecksEachHaveAPostgresOfTheirOwn(t *testing.T) {
	r := newRepo(t)
	const insert = `psql -qtA "$DATABASE_URL" -c 'INSERT INTO once VALUES (42) RETURNING id'`
	r.Env = append(r.Env, "PATH="+testenv.Root()+"/.cache/postgresql/bin:"+r.sh("echo $PATH"))
	r.Write("schema.sql", "CREATE TABLE once (id integer PRIMARY KEY);\n")
	r.Write("test.sh", `test "$(`+insert+`)" = "$(cat value)"`)
	r.commit()
	example := regexp.MustCompile("(?s)\nservices:\n  - run: [^`]*initdb[^`]*").FindString(r.Read(testenv.Root() + "/docs/project.md"))
	r.Write(settingsFile, example)
	r.login(scripted.Cases{{Model: &scripted.Model{Commands: []string{insert + " > value"}, Answer: "Done."}}})

	wantFields(t, r.fix(0, "--agent", "claude,codex", "--attempts", "1"), object{
		"proof": "check", "before.passed": false, "candidates[0].passed": true, "candidates[1].passed": true,
	})
}
