package standin

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// serveLFS is the batch API of Git LFS, with basic transfers. It keeps the objects where
// Git LFS itself would in a bare repository, so a test can also push to that by its path.
func (f *Forge) serveLFS(w http.ResponseWriter, r *http.Request, repository, rest string) {
	oid, isObject := strings.CutPrefix(rest, "content/")
	switch {
	case rest == "objects/batch":
		f.serveLFSBatch(w, r, repository)
	case isObject && r.Method == http.MethodGet:
		http.ServeFile(w, r, f.lfsFile(repository, oid))
	case isObject:
		if err := saveBody(f.lfsFile(repository, oid), r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	default:
		http.NotFound(w, r)
	}
}

func (f *Forge) lfsFile(repository, oid string) string {
	return filepath.Join(f.dir, repository, "lfs", "objects", oid[:2], oid[2:4], oid)
}

func (f *Forge) serveLFSBatch(w http.ResponseWriter, r *http.Request, repository string) {
	var batch struct {
		Operation string
		Objects   []object
	}
	if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, o := range batch.Objects {
		oid := textField(o, "oid")
		_, err := os.Stat(f.lfsFile(repository, oid))
		stored := err == nil
		switch {
		case batch.Operation == "download" && !stored:
			o["error"] = object{"code": http.StatusNotFound, "message": "Object does not exist"}
		case batch.Operation == "download" || !stored:
			href := "http://" + r.Host + repository + "/info/lfs/content/" + oid
			o["actions"] = object{batch.Operation: object{"href": href}}
		}
	}
	writeJSON(w, http.StatusOK, object{"objects": batch.Objects})
}

func saveBody(file string, body io.Reader) error {
	content, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o644)
}
