package web

import (
	"slices"

	"github.com/nightherd-dev/nightherd/internal/agent"
	"github.com/nightherd-dev/nightherd/internal/server/registry"
)

// keyFieldPrefix comes before a credential's type in the name of the field that chooses a key of that type.
const keyFieldPrefix = "key."

// keyField offers the stored keys of one type to a workflow's agents.
type keyField struct {
	Type  string
	Names []string
	// Chosen is "" for the agent's own login.
	Chosen string
}

// offerKeys returns nothing unless the caller is an admin. Whoever may start a workflow may not always choose who pays for it.
func (s *Site) offerKeys(r *request, entry registry.Entry) ([]keyField, error) {
	if !r.permissions().Administer {
		return nil, nil
	}
	stored, err := s.Vault.List(r.Context())
	if err != nil {
		return nil, err
	}
	var fields []keyField
	for _, keyType := range s.Registry.OpenKeyTypes(entry.Serving) {
		field := keyField{Type: keyType, Chosen: r.field(keyFieldPrefix + keyType)}
		for _, c := range stored {
			if c.Type == keyType {
				field.Names = append(field.Names, c.Name)
			}
		}
		if field.Names == nil {
			continue
		}
		if !r.PostForm.Has(keyFieldPrefix+keyType) && !isAnyAgentSignedIn() {
			field.Chosen = field.Names[0]
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func isAnyAgentSignedIn() bool {
	return slices.ContainsFunc(agent.Adapters(), func(a *agent.Adapter) bool {
		if _, err := a.Find(); err != nil {
			return false
		}
		login, _ := a.Login() // One that cannot be read is of no use.
		return login != ""
	})
}

// chosenKeys returns the names of the keys for a run, by their type.
func (s *Site) chosenKeys(r *request, entry registry.Entry) (map[string]string, error) {
	fields, err := s.offerKeys(r, entry)
	chosen := map[string]string{}
	for _, field := range fields {
		if field.Chosen != "" && !slices.Contains(field.Names, field.Chosen) {
			return nil, unprocessable("the key " + field.Chosen + " is no longer stored; choose another")
		}
		chosen[field.Type] = field.Chosen
	}
	return chosen, err
}
