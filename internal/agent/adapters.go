package agent

// Adapters returns the adapter of every agent that nightherd can run. This is the only list of
// them: the nodes, the command line and a worker's labels all come from it.
//
// The order is that of the docs, and the order in which an agent is chosen for a step that
// names none.
func Adapters() []*Adapter {
	return []*Adapter{
		Claude(),
		Codex(),
		Gemini(),
		Copilot(),
		OpenCode(),
		Continue(),
		Antigravity(),
		Aider(),
		Cursor(),
	}
}

// Named returns the adapter with the given node or binary, or nil.
func Named(name string) *Adapter {
	for _, a := range Adapters() {
		if a.Node == name || a.Binary == name {
			return a
		}
	}
	return nil
}
