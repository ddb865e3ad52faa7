package forges

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Description is a service's description of its API, or of its webhooks, in OpenAPI 3.
type Description struct{ root object }

// ReadDescription reads a description in JSON.
func ReadDescription(file string) (*Description, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	d := &Description{}
	return d, json.Unmarshal(content, &d.root)
}

// Check returns an error unless the description has an exchange's path, method, parameters and status, and each
// field of its request and its response with that type. A request must have all the required fields. A response
// may leave some out, since a stand-in sends only those that nightherd reads.
func (d *Description) Check(e Exchange) error {
	if e.Method == "" {
		return d.checkJSON(d.at(d.root, "webhooks", e.Event, "post", "requestBody"), e.Response, false)
	}
	path := d.findPath(e.Path)
	operation := d.at(path, strings.ToLower(e.Method))
	if operation == nil {
		return errors.New("there is no such operation")
	}
	for name, values := range e.Query {
		parameter := d.findParameter(operation, name)
		if parameter == nil {
			return fmt.Errorf("it has no parameter %s", name)
		}
		if !allows(d.at(parameter, "schema"), values[0]) {
			return fmt.Errorf("the parameter %s cannot be %s", name, values[0])
		}
	}
	if e.Request != "null" {
		if err := d.checkJSON(d.at(operation, "requestBody"), e.Request, true); err != nil {
			return fmt.Errorf("the request: %w", err)
		}
	}
	response := d.at(operation, "responses", strconv.Itoa(e.Status))
	if response == nil {
		return fmt.Errorf("it has no status %d", e.Status)
	}
	if d.at(response, "content") == nil && e.Status/100 != 2 {
		return nil // A description need not say what a refusal holds.
	}
	if e.Response == "" {
		return nil
	}
	return d.checkJSON(response, e.Response, false)
}

// at returns the object at a path below another, or nil. It follows references.
func (d *Description) at(from any, path ...string) object {
	current, _ := from.(object)
	if reference, ok := current["$ref"].(string); ok {
		current = d.at(d.root, strings.Split(reference, "/")[1:]...)
	}
	if len(path) == 0 || current == nil {
		return current
	}
	return d.at(current[path[0]], path[1:]...)
}

// findPath returns the entry for the template that matches a path with the fewest placeholders.
func (d *Description) findPath(path string) (best object) {
	fewest := len(path)
	for template, entry := range d.at(d.root, "paths") {
		matches := slices.EqualFunc(strings.Split(template, "/"), strings.Split(path, "/"), func(wanted, actual string) bool {
			return wanted == actual || strings.HasPrefix(wanted, "{")
		})
		if placeholders := strings.Count(template, "{"); matches && placeholders < fewest {
			best = d.at(entry)
			fewest = placeholders
		}
	}
	return best
}

func (d *Description) findParameter(operation object, name string) object {
	for _, parameter := range listOf(operation["parameters"]) {
		if parameter := d.at(parameter); parameter["name"] == name && parameter["in"] == "query" {
			return parameter
		}
	}
	return nil
}

func (d *Description) checkJSON(message object, text string, needsRequired bool) error {
	schema := d.at(message, "content", "application/json", "schema")
	if schema == nil {
		return errors.New("it has no JSON")
	}
	var v any
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		return err
	}
	return d.checkValue(schema, v, needsRequired)
}

func (d *Description) checkValue(schema object, v any, needsRequired bool) error {
	if alternatives := slices.Concat(listOf(schema["oneOf"]), listOf(schema["anyOf"])); len(alternatives) > 0 {
		var problems []error
		for _, alternative := range alternatives {
			problems = append(problems, d.checkValue(d.at(alternative), v, needsRequired))
		}
		if slices.Contains(problems, nil) {
			return nil
		}
		return errors.Join(problems...)
	}
	if !hasType(schema, v) || !allows(schema, v) {
		return fmt.Errorf("%v is not of the type %v %v", v, schema["type"], listOf(schema["enum"]))
	}
	for _, element := range listOf(v) {
		if err := d.checkValue(d.at(schema, "items"), element, needsRequired); err != nil {
			return err
		}
	}
	if fields, isObject := v.(object); isObject {
		return d.checkFields(schema, fields, needsRequired)
	}
	return nil
}

func (d *Description) checkFields(schema, fields object, needsRequired bool) error {
	for _, name := range listOf(schema["required"]) {
		if _, present := fields[name.(string)]; needsRequired && !present {
			return fmt.Errorf("it lacks the field %s", name)
		}
	}
	for name, v := range fields {
		field := d.findField(schema, name)
		if field == nil && schema["properties"] == nil && schema["allOf"] == nil {
			continue // The description leaves the object's fields open.
		}
		if field == nil {
			return fmt.Errorf("there is no field %s", name)
		}
		if err := d.checkValue(field, v, needsRequired); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (d *Description) findField(schema object, name string) object {
	for _, part := range append([]any{schema}, listOf(schema["allOf"])...) {
		if field := d.at(part, "properties", name); field != nil {
			return field
		}
	}
	return nil
}

func hasType(schema object, v any) bool {
	types := append([]any{schema["type"]}, listOf(schema["type"])...)
	is := func(names ...string) bool {
		return schema["type"] == nil || slices.ContainsFunc(types, func(t any) bool { return slices.Contains(names, fmt.Sprint(t)) })
	}
	switch v.(type) {
	case object:
		return is("object")
	case []any:
		return is("array")
	case string:
		return is("string")
	case float64:
		return is("integer", "number")
	case bool:
		return is("boolean")
	}
	return is("null") || schema["nullable"] == true
}

// allows reports whether a value is among a schema's choices, if that has any.
func allows(schema object, v any) bool {
	if v == nil && schema["nullable"] == true {
		return true
	}
	choices := listOf(schema["enum"])
	return len(choices) == 0 || slices.ContainsFunc(choices, func(choice any) bool { return fmt.Sprint(choice) == fmt.Sprint(v) })
}

func listOf(v any) []any {
	list, _ := v.([]any)
	return list
}
