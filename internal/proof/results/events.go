package results

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// event is one line that a hook writes to the event pipe. Hooks keep a line below 4096 bytes,
// which the kernel writes in one piece, so the lines of parallel processes do not mix.
type event struct {
	Name   string `json:"name"`
	Suite  string `json:"suite"`
	Status Status `json:"status"`
	Output string `json:"output"`
	// Disabled, in an event with no other field, names an assertion that has accepted a false claim.
	Disabled string `json:"disabled"`
}

// readEvents reads what the hooks have reported. An event without a name is about its whole suite.
func readEvents(r *recorder, content []byte) error {
	for line := range bytes.Lines(content) {
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			return err
		}
		switch {
		case e.Disabled != "":
			r.doubt("%.50s can no longer fail", cleanName(e.Disabled))
		case e.Status != Passed && e.Status != Failed && e.Status != Skipped:
			return fmt.Errorf("it has the unknown status %.20q", e.Status)
		case e.Name == "":
			r.addBrokenSuite(e.Suite, e.Output)
		default:
			r.addTest(Test{Name: e.Name, Suite: e.Suite, Status: e.Status, Output: e.Output})
		}
	}
	return nil
}
