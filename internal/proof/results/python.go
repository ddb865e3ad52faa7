package results

import "fmt"

// The minor versions of Python 3 whose user folder gets the hook.
const oldestPython, newestPython = 8, 16

// preparePython has Python load a hook for unittest and pytest at its start.
// It is offered in two places: a check may replace PYTHONPATH, and a virtual
// environment ignores the user's folder.
func preparePython(s *Setup) {
	s.hook("sitecustomize.py")
	s.appendTo("PYTHONPATH", ":", Folder)
	for minor := oldestPython; minor <= newestPython; minor++ {
		s.HomeFiles[fmt.Sprintf(".local/lib/python3.%d/site-packages/usercustomize.py", minor)] = hookSource("sitecustomize.py")
	}
}
