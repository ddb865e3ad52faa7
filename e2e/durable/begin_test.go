package durable_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/execution"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func children(pid int) (ids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		ids = append(ids, strings.Fields(string(text))...)
	}
	return ids
}

// A command's sandbox is built while its start is being stored.
func TestACommandWaitsUntilItsStartIsStored(t *testing.T) {
	for typ, parameters := range map[string]object{"executeCommand": {}, "cliExecute": {"shell": true, "networkAccess": "host"}} {
		t.Run(typ, func(t *testing.T) {
			m := newMachine(t)
			parameters["command"] = "curl -sSf " + m.url + "/second"
			release := m.hold("first")
			cmd := m.start("run", m.Write("main.json", chain(m.act("first", ""), newNode("second", typ, parameters))))
			m.await("first", 1)
			id, before := m.latest(execution.Running), children(cmd.Process.Pid)

			m.equal(m.open().Write(t.Context(), func(tx store.Tx) error {
				_, err := tx.LockRow(t.Context(), id) // so that the run can store nothing more
				release()
				testenv.Await(t, "the second sandbox", func() bool {
					return slices.ContainsFunc(children(cmd.Process.Pid), func(id string) bool { return !slices.Contains(before, id) })
				})
				// A command that began later, and was not held back, has run to its end.
				m.Nightherd("run", m.Write("control.json", chain(m.act("control", ""))), "--database", m.Home+"/control.db").WantCode(0)
				m.kill(cmd)
				return err
			}), nil)
			m.equal(m.effects(), object{"first": 1, "control": 1})

			m.Nightherd("resume", id).WantCode(0)
			m.equal(m.count("second"), 1)
		})
	}
}
