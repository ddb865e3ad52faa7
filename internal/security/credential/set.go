package credential

import (
	"fmt"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/suggest"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// Set is the stored credentials.
type Set []Credential

// Find returns the fields of the named credential. With no name, it finds the only one of the type.
func (s Set) Find(typ, name string) (*value.Object, error) {
	if _, err := FindType(typ); err != nil {
		return nil, err
	}
	if name == "" {
		return s.findOnly(typ)
	}
	for _, c := range s {
		if c.Type == typ && c.Name == name {
			return c.Fields, nil
		}
	}
	missing := fmt.Sprintf("no credential of type %s is named %q", typ, name)
	if closest, ok := suggest.Closest(name, s.names(typ)); ok {
		return nil, fmt.Errorf("%s; did you mean %q?", missing, closest)
	}
	return nil, fmt.Errorf("%s; add it with `nightherd credentials set %q --type %s`", missing, name, typ)
}

func (s Set) findOnly(typ string) (*value.Object, error) {
	names := s.names(typ)
	if len(names) > 1 {
		example := fmt.Sprintf(`"credentials": {%q: {"name": %q}}`, typ, names[0])
		return nil, fmt.Errorf("there are %d credentials of type %s (%s); name one on the node, as in %s",
			len(names), typ, strings.Join(names, ", "), example)
	}
	for _, c := range s {
		if c.Type == typ {
			return c.Fields, nil
		}
	}
	return nil, fmt.Errorf("no credential of type %s is stored; add one with `nightherd credentials set NAME --type %s`", typ, typ)
}

func (s Set) names(typ string) []string {
	var names []string
	for _, c := range s {
		if c.Type == typ {
			names = append(names, c.Name)
		}
	}
	return names
}
