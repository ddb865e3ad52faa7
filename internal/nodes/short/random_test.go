package short_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// randomStep is a step, together with what the docs say that it does.
type randomStep struct {
	fields *value.Object
	// run adds the lines that the step runs to a log, and reports whether the workflow goes on.
	run func(log *[]string) bool
}

// stepMaker makes random steps. Each line is different from all others.
type stepMaker struct {
	random *rand.Rand
	lines  int
}

func (m *stepMaker) oneIn(n int) bool { return m.random.IntN(n) == 0 }

func (m *stepMaker) line() randomStep {
	m.lines++
	passes := !m.oneIn(4)
	line := fmt.Sprint(passes, " ", m.lines)
	return randomStep{value.NewObject("run", line), func(log *[]string) bool {
		*log = append(*log, line)
		return passes
	}}
}

func (m *stepMaker) group(depth int) randomStep {
	steps := []randomStep{m.step(depth)}
	if m.oneIn(2) {
		steps = append(steps, m.step(depth))
	}
	written := value.List(steps, func(s randomStep) any { return s.fields })
	return randomStep{value.NewObject("steps", written), func(log *[]string) bool {
		for _, s := range steps {
			if !s.run(log) {
				return false
			}
		}
		return true
	}}
}

func (m *stepMaker) step(depth int) randomStep {
	if depth == 0 || m.oneIn(3) {
		return m.conditional(m.continuing(m.handled(m.line())), depth)
	}
	s := m.group(depth - 1)
	body := s.run
	switch m.random.IntN(4) {
	case 0:
		if strings.Contains(value.JSON(s.fields), "attempts") { // Those would end the outer ones when they run out.
			break
		}
		s.fields.Set("attempts", value.Int(2))
		s.run = func(log *[]string) bool { return body(log) || body(log) } //nolint:staticcheck // Each call adds to the log.
	case 1:
		s.fields.Set("repeat", value.Int(2))
		s.run = twice(body)
	case 2: // Failures are dealt with for each element.
		s.fields.Set("each", []any{"a", "b"})
		s = m.continuing(m.handled(s))
		s.run = twice(s.run)
		return m.conditional(s, depth)
	}
	return m.conditional(m.continuing(m.handled(s)), depth)
}

func twice(run func(*[]string) bool) func(*[]string) bool {
	return func(log *[]string) bool { return run(log) && run(log) } //nolint:staticcheck // Each call adds to the log.
}

// handled sometimes gives a step on_failure. That has one line, which passes.
func (m *stepMaker) handled(s randomStep) randomStep {
	if !m.oneIn(3) {
		return s
	}
	m.lines++
	line := fmt.Sprint("tell ", m.lines)
	s.fields.Set("on_failure", []any{value.NewObject("run", line)})
	return randomStep{s.fields, func(log *[]string) bool {
		if s.run(log) {
			return true
		}
		*log = append(*log, line)
		return false
	}}
}

func (m *stepMaker) continuing(s randomStep) randomStep {
	if !m.oneIn(4) {
		return s
	}
	s.fields.Set("continue_on_error", true)
	return randomStep{s.fields, func(log *[]string) bool {
		s.run(log)
		return true
	}}
}

func (m *stepMaker) conditional(s randomStep, depth int) randomStep {
	if !m.oneIn(4) {
		return s
	}
	isMet := m.oneIn(2)
	s.fields.Set("if", isMet)
	otherwise := func(*[]string) bool { return true }
	if s.fields.Has("steps") {
		group := m.group(depth - 1)
		s.fields.Set("else", group.fields.Get("steps"))
		otherwise = group.run
	}
	if !isMet {
		s.run = otherwise
	}
	return s
}

func TestRandomlyNestedStepsRunAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	m := &stepMaker{random: rand.New(rand.NewPCG(1, 2))}
	for range 60 {
		file := m.handled(m.group(3))
		file.fields.Set("workspace", false)
		var want []string
		succeeds := file.run(&want)

		w := &world{}
		got := w.outcome(t, value.JSON(file.fields), "{}")
		if strings.HasPrefix(got, "[") != succeeds || strings.Join(w.log, "; ") != strings.Join(want, "; ") {
			t.Fatalf("%s\ngave %s after\n%v\nwant success %t after\n%v", value.JSON(file.fields), got, w.log, succeeds, want)
		}
	}
}
