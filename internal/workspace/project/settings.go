// Package project is the file .nightherd.yaml, in which a repository says how it is set up and checked.
//
// A flag or a workflow can give the same keys, and outranks the file. The file may be a stranger's, so
// those of its keys that widen the sandbox take effect only once the user has allowed them.
//
// The package runs nothing. The package workspace finds the file, and applies the settings.
package project

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Settings are the keys that [Params] describes.
type Settings struct {
	Setup    string            `json:"setup,omitempty"`
	Verify   string            `json:"verify,omitempty"`
	Services []Service         `json:"services,omitempty"`
	Env      map[string]string `json:"env,omitempty"`

	Protect        []string `json:"protect,omitempty"`
	Tests          []string `json:"tests,omitempty"`
	AllowTestEdits bool     `json:"allow_test_edits,omitempty"`
	AllowEditsTo   []string `json:"allow_edits_to,omitempty"`
	AllowFailing   []string `json:"allow_failing,omitempty"`
	RequireProof   bool     `json:"require_proof,omitempty"`
	JUnit          []string `json:"junit,omitempty"`
	CheckTimeout   string   `json:"check_timeout,omitempty"`
	NoHooks        bool     `json:"no_hooks,omitempty"`
	RunAnyway      bool     `json:"run_anyway,omitempty"`

	Include       []string `json:"include,omitempty"`
	PassEnv       []string `json:"pass_env,omitempty"`
	AllowPackages bool     `json:"allow_packages,omitempty"`
	AllowHosts    []string `json:"allow_hosts,omitempty"`
	Ports         []int    `json:"ports,omitempty"`
	Mounts        []string `json:"mounts,omitempty"`
	Programs      []string `json:"programs,omitempty"`
	MaxMemoryMB   int      `json:"max_memory_mb,omitempty"`
}

// Service is a server that runs beside the check and the agent, in their own sandbox.
type Service struct {
	Run   string `json:"run"`
	Port  int    `json:"port,omitempty"`
	Ready string `json:"ready,omitempty"`
	Init  string `json:"init,omitempty"`
	// TimeoutSeconds is how long it may take to become ready.
	TimeoutSeconds int `json:"timeout_seconds,omitempty"`
}

// Timeout returns the time for a run of the check, or 0 if the settings name none.
func (s Settings) Timeout() time.Duration { return parseTimeout(s.CheckTimeout) }

// settingsOf takes keys that conform to [Params].
func settingsOf(keys *value.Object) Settings {
	var s Settings
	_ = json.Unmarshal([]byte(value.JSON(keys)), &s) // Each key has the type of its field.
	return s
}

// Keys returns the settings that are not at their defaults.
func (s Settings) Keys() *value.Object {
	text, _ := json.Marshal(s) // It has only strings, numbers and booleans.
	keys, _ := value.AsObject(string(text))
	return keys
}

// IsEmpty reports whether all the settings are at their defaults.
func (s Settings) IsEmpty() bool { return s.Keys().Len() == 0 }

// With returns the settings with others on top of them. See [merge].
func (s Settings) With(others Settings) Settings { return settingsOf(merge(s.Keys(), others.Keys())) }

// Widening returns only the settings that widen the sandbox.
func (s Settings) Widening() Settings { return settingsOf(pick(s.Keys(), wideningParams())) }

// Has reports whether the settings already say all that others do.
func (s Settings) Has(others Settings) bool {
	return value.JSON(s.With(others).Keys()) == value.JSON(s.With(Settings{}).Keys())
}

// Lines returns the shell lines of the setup and the services.
func (s Settings) Lines() []string {
	lines := []string{s.Setup}
	for _, service := range s.Services {
		lines = append(lines, service.Run, service.Ready, service.Init)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// VariableNames lists the variables that the settings give or pass on.
func (s Settings) VariableNames() []string {
	return slices.Concat(slices.Sorted(maps.Keys(s.Env)), s.PassEnv)
}

func pick(keys *value.Object, params []node.Param) *value.Object {
	picked := &value.Object{}
	for _, p := range params {
		if v, isSet := keys.Lookup(p.Name); isSet {
			picked.Set(p.Name, v)
		}
	}
	return picked
}

// merge puts keys on top of others. Lists and maps are added to, and any other value is replaced.
func merge(lower, upper *value.Object) *value.Object {
	merged := lower.Clone()
	below := node.Args{Object: lower}
	for name, v := range upper.All() {
		switch v := v.(type) {
		case nil:
			// An expression has left it unset.
		case []any:
			merged.Set(name, union(below.List(name), v))
		case *value.Object:
			members := below.Nested(name).Clone()
			members.Merge(v)
			merged.Set(name, members)
		default:
			merged.Set(name, v)
		}
	}
	return merged
}

func union(first, second []any) []any {
	var all []any
	seen := map[string]bool{}
	for _, element := range slices.Concat(first, second) {
		if text := value.JSON(element); element != nil && !seen[text] {
			seen[text] = true
			all = append(all, element)
		}
	}
	return all
}
