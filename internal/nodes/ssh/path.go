package ssh

import (
	"errors"
	"path"
	"strings"
)

// cutHome checks a path on the server, and takes a leading ~/ off it.
func cutHome(remotePath string) (rest string, inHome bool, err error) {
	switch {
	case remotePath == "":
		return "", false, errors.New("the expression gave no value")
	case strings.ContainsRune(remotePath, 0):
		return "", false, errors.New("it holds a NUL character")
	case remotePath == "~" || strings.HasPrefix(remotePath, "~/"):
		return strings.TrimLeft(remotePath[1:], "/"), true, nil
	case strings.HasPrefix(remotePath, "~"):
		return "", false, errors.New("only ~/ is understood; write another user's home folder in full")
	}
	return remotePath, false, nil
}

// cdPrefix returns the start of a shell line that enters dir, and exits if it cannot.
func cdPrefix(dir string) (string, error) {
	rest, inHome, err := cutHome(dir)
	if err != nil {
		return "", err
	}
	var target string
	switch {
	case inHome:
		target = "~/" + shellQuote(rest)
	case strings.HasPrefix(dir, "/"):
		target = shellQuote(dir)
	default:
		// With ./ before it, the name is neither taken for an option nor looked up in CDPATH.
		target = shellQuote("./" + dir)
	}
	return "cd " + target + " || exit; ", nil
}

// shellQuote quotes text for any login shell. It keeps backslashes outside the quotes, because fish
// reads them as escapes even within single quotes.
func shellQuote(text string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(text) + "'"
}

// baseName returns the last part of a file's name. The name may be untrusted, and what is returned
// cannot lead out of a folder.
func baseName(name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	name = path.Base(name)
	name = strings.ReplaceAll(name, "\x00", "")
	if strings.Trim(name, "./") == "" {
		return "untitled"
	}
	return name
}
