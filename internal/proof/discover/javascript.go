package discover

import (
	"encoding/json"
	"strings"
)

// packageFile has the parts of package.json that say how tests are run.
type packageFile struct {
	Scripts struct {
		Test string `json:"test"`
	} `json:"scripts"`
	// PackageManager is a name and a version, as in "pnpm@9.1.0".
	PackageManager string `json:"packageManager"`
}

// readPackageFile returns the zero value for a file that is absent, or that npm could not read either.
func readPackageFile(p project) packageFile {
	var file packageFile
	_ = json.Unmarshal([]byte(p.text("package.json")), &file)
	return file
}

func findPackageScript(p project) (Check, bool) {
	script := readPackageFile(p).Scripts.Test
	// `npm init` writes a script that only prints these words and fails.
	if strings.TrimSpace(script) == "" || strings.Contains(script, "no test specified") {
		return Check{}, false
	}
	manager := packageManager(p)
	if manager == "bun" {
		// `bun test` is Bun's own runner, and ignores the script.
		return p.check("bun run test", "package.json"), true
	}
	return p.check(manager+" test", "package.json"), true
}

// packageManager also looks above the project, since a monorepo has one lockfile, at its top.
func packageManager(p project) string {
	for _, dir := range withParents(p.dir) {
		p.dir = dir
		named, _, _ := strings.Cut(readPackageFile(p).PackageManager, "@")
		switch {
		case named == "npm" || named == "pnpm" || named == "yarn" || named == "bun":
			return named
		case p.has("pnpm-lock.yaml"):
			return "pnpm"
		case p.has("yarn.lock"):
			return "yarn"
		case p.has("bun.lock") || p.has("bun.lockb"):
			return "bun"
		case p.has("package-lock.json"):
			return "npm"
		}
	}
	return "npm"
}
