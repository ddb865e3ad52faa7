package main

import (
	"testing"

	"github.com/nightherd-dev/nightherd"
)

func TestACommandRunsFromATestBinary(t *testing.T) {
	runner := must(nightherd.Open(t.Context(), nightherd.Options{Home: t.TempDir()}))
	defer runner.Close()
	if r := must(runner.RunCommand(t.Context(), nightherd.Command{Program: "id", Args: []string{"-u"}})); r.Stdout != "1000\n" {
		t.Errorf("got %+v", r)
	}
}
