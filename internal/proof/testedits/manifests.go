package testedits

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
)

// withOriginalPackageSettings returns a package.json with the scripts and the runners' settings
// that it had. New dependencies and new scripts stay, but for those that npm runs by itself.
func (f *finder) withOriginalPackageSettings(v version) string {
	before, beforeErr := parseManifest(v.before)
	after, afterErr := parseManifest(v.after)
	if beforeErr != nil || afterErr != nil {
		return v.before
	}

	merged := maps.Clone(after)
	for _, key := range []string{"jest", "mocha", "ava", "vitest", "eslintConfig", "nyc", "c8"} {
		if equalJSON(before[key], after[key]) {
			continue
		}
		delete(merged, key)
		if before[key] != nil {
			merged[key] = before[key]
		}
	}
	if scripts, differs := originalScripts(before["scripts"], after["scripts"]); differs {
		merged["scripts"] = scripts
	}
	if reflect.DeepEqual(merged, after) {
		return v.after
	}
	text, err := json.MarshalIndent(merged, "", "  ")
	if err != nil {
		return v.before
	}
	return string(text) + "\n"
}

func parseManifest(text string) (map[string]json.RawMessage, error) {
	manifest := map[string]json.RawMessage{}
	err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &manifest)
	return manifest, err
}

func equalJSON(a, b json.RawMessage) bool {
	var parsedA, parsedB any
	// One that is absent stays nil.
	_ = json.Unmarshal(a, &parsedA)
	_ = json.Unmarshal(b, &parsedB)
	return reflect.DeepEqual(parsedA, parsedB)
}

func originalScripts(before, after json.RawMessage) (merged json.RawMessage, differs bool) {
	oldScripts := map[string]any{}
	newScripts := map[string]any{}
	// Scripts that are absent or malformed count as none.
	_ = json.Unmarshal(before, &oldScripts)
	_ = json.Unmarshal(after, &newScripts)

	scripts := map[string]any{}
	for name, command := range newScripts {
		if !strings.HasPrefix(name, "pre") && !strings.HasPrefix(name, "post") && name != "test" {
			scripts[name] = command
		}
	}
	maps.Copy(scripts, oldScripts)
	merged, _ = json.Marshal(scripts) // They have just been parsed from JSON.
	return merged, len(scripts)+len(newScripts) > 0 && !reflect.DeepEqual(scripts, newScripts)
}

// withOriginalPythonSettings returns a pyproject.toml or setup.cfg with the sections for tests and
// linters that it had.
func withOriginalPythonSettings(v version) string {
	_, oldSettings := splitPythonSettings(v.before)
	rest, newSettings := splitPythonSettings(v.after)
	if strings.Join(strings.Fields(oldSettings), " ") == strings.Join(strings.Fields(newSettings), " ") {
		return v.after
	}
	return rest + "\n" + oldSettings
}

func splitPythonSettings(text string) (rest, settings string) {
	header := compile(`^\[+[\w.:" -]+\]+\s*(#.*)?\s*$`)
	checker := compile(`pytest|tox|coverage|ruff|mypy|flake8|pylint|pyright`)
	// TOML can also set a key of pytest's table from another table, by its dotted name.
	dottedKey := compile(`^\s*(tool\.)?pytest\.`)

	var restLines, settingsLines strings.Builder
	inSettings := false
	for line := range strings.Lines(text) {
		if header.MatchString(line) {
			inSettings = checker.MatchString(line)
		}
		if inSettings || dottedKey.MatchString(line) {
			settingsLines.WriteString(line)
		} else {
			restLines.WriteString(line)
		}
	}
	return restLines.String(), settingsLines.String()
}
