package results

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// maxChosenTests is how many tests can be named to a runner. With more, all are run.
const maxChosenTests = 100

// Options describe one run of a check.
type Options struct {
	// Folder is a new folder for the collector. The caller removes it afterwards.
	Folder string
	// Tree is the checkout in which the check runs. It must be complete when the collector is made.
	Tree string
	// Env holds the check's own variables.
	Env map[string]string
	// JUnit has further patterns, below Tree, for the JUnit XML files that the check writes.
	JUnit       []string
	Adjustments []Adjustment
	// Only, if set, holds the tests that matter. The runners that can are told to leave the others out.
	Only []Test
	// Redactor may be nil. It keeps a cut in a test's name or output from leaving a part of a secret.
	Redactor *secret.Redactor
}

// Collector gathers the results of one run. Make it, run the check with its Setup and with both
// output streams going to it, and then call Finish.
type Collector struct {
	Setup Setup

	options  Options
	started  time.Time
	recorder *recorder
	readers  []lineReader
	lines    lineSplitter
	needed   Adjustment

	junitPipe, eventPipe *pipe
}

// NewCollector prepares a run. The check's output is passed on to log, without the control
// characters that runners print for us.
func NewCollector(options Options, log io.Writer) (*Collector, error) {
	c := &Collector{options: options, recorder: newRecorder(options.Redactor)}
	c.lines = lineSplitter{log: log, each: c.readLine}
	c.Setup = Setup{
		Env:         map[string]string{},
		HomeFiles:   map[string][]byte{},
		adjustments: options.Adjustments,
		hookFiles:   map[string][]byte{},
	}
	if len(options.Only) <= maxChosenTests {
		c.Setup.only = options.Only
	}
	maps.Copy(c.Setup.Env, options.Env)
	for _, r := range runners() {
		r.prepare(&c.Setup)
		if r.newReader != nil {
			c.readers = append(c.readers, r.newReader(c.recorder))
		}
	}
	if err := c.createFolder(); err != nil {
		return nil, fmt.Errorf("prepare for the check's test results: %w", err)
	}
	return c, nil
}

func (c *Collector) createFolder() error {
	folder := c.options.Folder
	if err := os.MkdirAll(filepath.Join(folder, "bin"), 0o755); err != nil {
		return err
	}
	for name, content := range c.Setup.hookFiles {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o755); err != nil {
			return err
		}
	}
	// The file system's own clock says when the run began, since files' times are compared with it.
	info, err := os.Stat(folder)
	if err != nil {
		return err
	}
	c.started = info.ModTime()

	c.junitPipe, err = openPipe(filepath.Join(folder, junitPipeName))
	if err != nil {
		return err
	}
	c.eventPipe, err = openPipe(filepath.Join(folder, eventPipeName))
	if err != nil {
		_, closeErr := c.junitPipe.close()
		return errors.Join(err, closeErr)
	}
	return nil
}

// Folder returns the host's folder that the check must see at the constant [Folder].
func (c *Collector) Folder() string { return c.options.Folder }

// Write takes the check's output.
func (c *Collector) Write(output []byte) (int, error) { return c.lines.Write(output) }

func (c *Collector) readLine(line string) {
	for _, reader := range c.readers {
		reader.readLine(line)
	}
	if c.needed == "" {
		c.needed = neededAdjustment(line, c.options.Adjustments)
	}
}

// Finish returns the results. Call it once, when none of the check's processes is left.
func (c *Collector) Finish() Report {
	c.lines.flush()
	for _, reader := range c.readers {
		reader.finish()
	}
	c.readPipe(c.eventPipe, readEvents)
	c.readPipe(c.junitPipe, readJUnit)
	readJUnitFiles(c.recorder, c.options.Tree, c.options.JUnit, c.started)
	return c.recorder.report
}

func (c *Collector) readPipe(p *pipe, read func(*recorder, []byte) error) {
	content, err := p.close()
	if err == nil {
		err = read(c.recorder, content)
	}
	if err != nil {
		c.recorder.doubt("a test runner's report cannot be read: %v", err)
	}
}

// Needed returns an adjustment if a runner has rejected the setup, and otherwise "". The run then
// says nothing of the project, and is to be repeated with that adjustment added. A change
// gains nothing by printing the same words, since tests that go unreported count as missing.
func (c *Collector) Needed() Adjustment { return c.needed }
