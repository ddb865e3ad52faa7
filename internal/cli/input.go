package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

// The help of the flags that run and start share.
const (
	inputUsage   = "the first items: a JSON object, an array or lines of them, @FILE, or - for stdin; for a webhook, the body"
	triggerUsage = "the name of the trigger to start at, if there are several"
)

// inputFlag is the value of --input: JSON, @FILE, or - for stdin.
type inputFlag string

// source names the place that the input comes from, for error messages.
func (f inputFlag) source() string {
	if file, isFile := f.file(); isFile {
		return file
	}
	if f == "-" {
		return "stdin"
	}
	return "--input"
}

func (f inputFlag) file() (name string, isFile bool) {
	return strings.CutPrefix(string(f), "@")
}

// read returns the input as a JSON value. Its errors name the source.
func (f inputFlag) read() (any, error) {
	content, err := f.parse()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.source(), err)
	}
	return content, nil
}

func (f inputFlag) parse() (any, error) {
	if file, isFile := f.file(); isFile {
		content, warnings, err := document.ReadInputFile(file)
		for _, warning := range warnings {
			printWarning(file + ": " + warning)
		}
		return content, err
	}
	if f == "-" {
		return document.ReadInput(os.Stdin)
	}
	content, err := document.ReadInput(strings.NewReader(string(f)))
	mayBeFileName := !strings.ContainsAny(string(f), "{[")
	if err != nil && mayBeFileName {
		return nil, fmt.Errorf("%w; to read a file, write @FILE", err)
	}
	return content, err
}
