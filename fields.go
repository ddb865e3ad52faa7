package nightherd

import (
	"maps"
	"reflect"
)

// A field is a field of an [Agent] or a [Command], with the node's parameter that it stands for.
type field struct {
	name  string
	param string
	value any
}

// fieldParams returns the parameters for the fields that are set, with the overrides on top.
func fieldParams(fields []field, overrides Params) Params {
	params := Params{}
	for _, f := range fields {
		if !reflect.ValueOf(f.value).IsZero() {
			params[f.param] = f.value
		}
	}
	maps.Copy(params, overrides)
	return params
}

// fieldReplacements returns the [Node.replacements] that make a message name a field of the struct,
// such as Command.Program, in place of its parameter. An overridden parameter keeps its own name.
func fieldReplacements(structName string, fields []field, overrides Params) []string {
	var replacements []string
	for _, f := range fields {
		if _, overridden := overrides[f.param]; overridden {
			continue
		}
		// The next character keeps a name from matching the start of a longer one.
		for _, next := range []string{":", ".", "["} {
			replacements = append(replacements, "parameters."+f.param+next, structName+"."+f.name+next)
		}
	}
	return replacements
}

func mountParams(mounts []Mount) []Params {
	var list []Params
	for _, m := range mounts {
		list = append(list, Params{"source": m.Source, "destination": m.Destination, "readWrite": m.Writable})
	}
	return list
}
