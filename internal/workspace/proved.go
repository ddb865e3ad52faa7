package workspace

// Proof is the record that a change has passed its check.
type Proof struct {
	// LeftOut lists the untracked files that it has passed without.
	LeftOut []string
}

// SetProved records that a change has passed its check.
func (w *Workspace) SetProved(change *Change, proof Proof) error {
	if err := saveJSON(w.path("proof.json"), proof); err != nil {
		return err
	}
	return writeText(w.path("proved"), change.readableTree)
}

// ClearProved records that no change has passed.
func (w *Workspace) ClearProved() error { return writeText(w.path("proved"), "") }

// Proved reports whether a change is the very one that has passed its check.
func (w *Workspace) Proved(change *Change) (Proof, bool) {
	var proof Proof
	if readText(w.path("proved")) != change.readableTree {
		return proof, false
	}
	// A workspace without untracked files has nothing to leave out, and may have no such record.
	err := loadJSON(w.path("proof.json"), &proof)
	return proof, err == nil || len(w.Untracked) == 0
}
