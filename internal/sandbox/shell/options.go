package shell

import (
	"slices"
	"strings"
	"unicode"
)

// options lists those of a program's options that take a value. Each list has spaces between its names.
type options struct {
	// code lists the options whose value is the script, or names it.
	code string
	// loads lists the options whose value can add code, such as a library or a setting.
	loads string
	// data lists the options whose value is only data, and pairs those that take two such values.
	data, pairs string
}

type optionKind int

const (
	flagOption optionKind = iota // It takes no value, or is not known.
	codeOption
	loadOption
	dataOption
	pairOption
)

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func (o options) kindOf(name string) optionKind {
	switch {
	case listed(o.code, name):
		return codeOption
	case listed(o.loads, name):
		return loadOption
	case listed(o.data, name):
		return dataOption
	case listed(o.pairs, name):
		return pairOption
	}
	return flagOption
}

// option is one option of a command.
type option struct {
	name  string
	kind  optionKind
	value word
	// untrusted is set if untrusted data is in its name or its value.
	untrusted bool
}

// find returns the option that a word gives, and the value that is attached to it. Short options
// may be joined, as in perl -lane.
func (o options) find(text string) (name string, kind optionKind, attached string) {
	name, attached, _ = strings.Cut(text, "=")
	if kind := o.kindOf(name); kind != flagOption || strings.HasPrefix(text, "--") {
		return name, kind, attached
	}
	for i, letter := range text[1:] {
		if !unicode.IsLetter(letter) && !unicode.IsDigit(letter) {
			break
		}
		name := "-" + string(letter)
		if kind := o.kindOf(name); kind != flagOption {
			return name, kind, text[i+len(name):]
		}
	}
	return text, flagOption, ""
}

// readOption reads the option with which words begin, and returns the words after it.
func (a *analyzer) readOption(known options, words []word) (option, []word) {
	first, rest := words[0], words[1:]
	name, kind, attached := known.find(a.resolve(first))
	found := option{name: name, kind: kind, value: first, untrusted: first.untrusted}
	found.value.text = strings.ReplaceAll(attached, markOpen, "")
	if kind == flagOption || attached != "" || first.untrusted || len(rest) == 0 {
		return found, rest
	}
	if kind == codeOption && rest[0].literal() && listed(known.code, rest[0].text) {
		return found, rest // As in node -p -e.
	}
	found.value = rest[0]
	found.untrusted = rest[0].untrusted
	if kind == pairOption && len(rest) > 1 {
		return found, rest[2:]
	}
	return found, rest[1:]
}
