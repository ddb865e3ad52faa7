package build

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// isUnit reports whether a file is one that a C or C++ compiler makes an object of.
func isUnit(name string) bool { return hasExtension(name, ".c .cc .cpp .cxx") }

func isHeader(name string) bool {
	return hasExtension(name, ".h .hh .hpp .hxx .inc .inl .def .ipp .tcc")
}

// isListOfHeaders tells what `cc -MD` writes beside an object from other files whose names end in ".d".
func isListOfHeaders(file string) bool {
	stem := strings.TrimSuffix(file, ".d")
	return exists(filepath.Dir(file), filepath.Base(stem)+".o") || path.Ext(stem) == ".o"
}

// copyObjects is for a Makefile that someone has written. It may not say that an object depends on a
// header, on the flags, or even on its own source. So objects are copied only if all the changed files
// are compiled by themselves, and those of the changed files are left out.
func (t Transfer) copyObjects(ctx context.Context, o Output) (bool, error) {
	onlyUnits := t.allChanges(func(c Change) bool { return c.Kind != Other && isUnit(c.Path) })
	if len(o.Objects) == 0 || len(t.Changes) > 0 && (!onlyUnits || o.MadeHeaders || t.includesChangedUnit()) {
		return false, nil
	}
	copied := false
	for _, object := range o.Objects {
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		if slices.ContainsFunc(t.Changes, func(c Change) bool { return isNamedAfter(object, c.Path) }) {
			continue
		}
		if err := t.copyFile(object); err != nil {
			return false, err
		}
		copied = true
	}
	return copied, nil
}

// isNamedAfter reports whether an object could be that of a unit, as sum.o, sum.c.o and libmath_la-sum.o could be of sum.c.
func isNamedAfter(object, unit string) bool {
	stem, _, _ := strings.Cut(path.Base(unit), ".")
	return slices.ContainsFunc([]string{"/", "-", "_", "."}, func(separator string) bool {
		return strings.Contains("/"+path.Base(object), separator+stem+".")
	})
}

// includesChangedUnit reports whether a file may include a changed one, as a test does to reach its static functions.
func (t Transfer) includesChangedUnit() bool {
	return slices.ContainsFunc(t.Files, func(file string) bool {
		if !isUnit(file) && !isHeader(file) {
			return false
		}
		text := t.readSource(file)
		return slices.ContainsFunc(t.Changes, func(c Change) bool {
			return strings.Contains(text, path.Base(c.Path)+`"`) || strings.Contains(text, path.Base(c.Path)+">")
		})
	})
}

// copyFile copies a regular file with its time, if there is one and the new checkout has room for it.
func (t Transfer) copyFile(name string) error {
	from, err := os.OpenRoot(t.From)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Lstat(name)
	if isThere := err == nil && info.Mode().IsRegular(); !isThere || !t.makeRoomFor(name) {
		return nil
	}
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(filepath.Join(t.To, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err := errors.Join(err, target.Close()); err != nil {
		return err
	}
	return os.Chtimes(target.Name(), info.ModTime(), info.ModTime())
}
