package results

import "fmt"

// The minor versions of Python 3 whose user folder gets the hook.
const oldestPython, newestPython = 8, 16

// preparePython has Python load a hook for unittest and pytest at its start.
//
// A check may replace PYTHONPATH. The wrappers add to it again, and for a Python that is started by
// its whole path the hook is in the user's folder too. Only a virtual environment ignores that.
func preparePython(s *Setup) {
	s.hook("sitecustomize.py")
	s.appendTo("PYTHONPATH", ":", Folder)
	s.wrap("python", "PYTHONPATH", ":", Folder)
	s.wrap("python3", "PYTHONPATH", ":", Folder)
	for minor := oldestPython; minor <= newestPython; minor++ {
		s.HomeFiles[fmt.Sprintf(".local/lib/python3.%d/site-packages/usercustomize.py", minor)] = hookSource("sitecustomize.py")
	}
}
