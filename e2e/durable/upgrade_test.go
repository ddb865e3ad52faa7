package durable_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// stateDump is a state folder in a form that either database can be filled from.
type stateDump struct {
	Tables map[string][]map[string]json.RawMessage
	Files  map[string]string
}

// restoreFormat5 gives the machine the state folder that a release with database format 5 wrote.
func (m *machine) restoreFormat5() {
	placeholders := strings.NewReplacer("$PROJECT", m.Project, "$STATE", m.State, "$HOST", must(os.Hostname()))
	text := placeholders.Replace(m.Read(testenv.Root() + "/e2e/durable/testdata/state-format-5.json"))
	var dump stateDump
	m.equal(json.Unmarshal([]byte(text), &dump), nil)
	for name, content := range dump.Files {
		m.Write(m.State+"/"+name, content)
	}
	m.Env = append(m.Env, "NIGHTHERD_KEY="+strings.Repeat("1", 64))

	driver, dialect := "sqlite", goose.DialectSQLite3
	if onPostgres {
		driver, dialect = "pgx", goose.DialectPostgres
	}
	db := must(sql.Open(driver, m.database))
	defer db.Close()
	migrations := os.DirFS(testenv.Root() + "/internal/execution/store/migrations")
	must(must(goose.NewProvider(dialect, db, migrations)).UpTo(m.t.Context(), 5))
	for table, rows := range dump.Tables {
		for _, row := range rows {
			m.equal(insertRow(db, table, row), nil)
		}
	}
}

func insertRow(db *sql.DB, table string, row map[string]json.RawMessage) error {
	var columns, placeholders []string
	var values []any
	for column, encoded := range row {
		columns = append(columns, column)
		values = append(values, columnValue(encoded))
		placeholders = append(placeholders, fmt.Sprint("$", len(values)))
	}
	statement := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, strings.Join(columns, ", "), strings.Join(placeholders, ", "))
	_, err := db.Exec(statement, values...)
	return err
}

// columnValue decodes a value of the dump. An object stands for bytes, which it has as text or as base64.
func columnValue(encoded json.RawMessage) any {
	var v any
	_ = json.Unmarshal(encoded, &v) // It has been parsed before.
	switch v := v.(type) {
	case float64:
		return int64(v)
	case map[string]any:
		var bytes struct {
			Text   string
			Base64 []byte
		}
		_ = json.Unmarshal(encoded, &bytes)
		return append(bytes.Base64, bytes.Text...)
	}
	return v
}

func TestAStateFolderOfFormat5OpensAndGoesOn(t *testing.T) {
	m := newMachine(t)
	m.restoreFormat5()

	ids, described := map[string]string{}, object{}
	for _, e := range m.list() {
		ids[e.Workflow] = e.ID
		described[e.Workflow] = []any{e.Status, e.Origin, e.Mode, e.WaitingFor}
	}
	m.equal(described, object{
		"release":       []string{"waiting", "cli", "cli", "approval"},
		"later":         []string{"waiting", "cli", "cli", "time"},
		"ticket":        []string{"waiting", "webhook", "webhook", "approval"},
		"plain":         []string{"success", "api", "api", ""},
		"tick":          []string{"success", "schedule", "trigger", ""},
		"n8n: from n8n": []string{"success", "n8n", "step", ""},
	})

	// The workflows' files are gone, so these run from their frozen copies. The build is the random
	// text that the first step gave at the time, which shows that the step is not run again.
	m.equal(m.Nightherd("approve", ids["release"], "--comment", "go").Item(), object{
		"build": "a23b064c-c32e-4ee9-9768-9f706b4cc255", "notes": "release notes", "builds": 1, "announced": "go",
	})
	m.Nightherd("resume", ids["later"]).WantCode(3, "waiting until 2126")

	server := m.StartServer()
	m.Nightherd("approve", ids["ticket"]).WantCode(0)
	m.equal(server.AwaitStatus(ids["ticket"], "success")["items"], []object{{"title": "Login is slow", "mode": "production"}})

	// The stored credential opens, so its secret is masked.
	m.equal(m.Run(chain(code("Show", `return {token: "a-token-stored-" + "by-format-5"}`))).Item(), object{"token": "[redacted]"})
}
