package flow

import (
	"fmt"
	"slices"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// choice describes a parameter that is one of some words and cannot be an expression. The first word is the default.
func choice(name, doc string, words ...string) node.Param {
	return node.Param{Name: name, Kind: node.String, Choices: words, Default: words[0], Literal: true, Doc: doc}
}

func mergeParams() []node.Param {
	mode := choice("mode", "One input after the other, items made from both, or one input alone.", "append", "combine", "chooseBranch")
	sinceVersion3 := node.Versioned(3, 0,
		node.Param{
			Name:    "numberInputs",
			Kind:    node.Integer,
			Min:     2,
			Max:     maxMergeInputs,
			Default: value.Int(2),
			Literal: true,
			Doc:     "Combining by fields, and all with all, take only two.",
		},
		choice("combineBy", "For `combine`: which items go together.", combineByFields, combineByPosition, combineAll),
		node.Param{Name: "fieldsToMatchString", Kind: node.String, Doc: "The fields that must be equal, separated by commas."},
		node.Flag("advanced", "Use `mergeByFields` in place of those."),
		choice("output", "For `chooseBranch`: an input, or one empty item.", "specifiedInput", "empty"),
		node.Param{Name: "useDataOfInput", Kind: node.Integer, Min: 1, Max: maxMergeInputs, Default: value.Int(1), Doc: "Which input."},
	)
	beforeVersion3 := node.Versioned(0, 3,
		choice("combinationMode", "For `combine`: which items go together.", "mergeByFields", "mergeByPosition", "multiplex"),
		choice("output", "For `chooseBranch`: an input, or one empty item.", "input1", "input2", "empty"),
	)
	fieldPair := node.ObjectOf(
		node.Param{Name: "field1", Kind: node.String, Doc: "In input 1."},
		node.Param{Name: "field2", Kind: node.String, Doc: "In input 2."},
	)
	joinModes := []string{keepMatches, keepNonMatches, keepEverything, enrichInput1, enrichInput2}
	allVersions := []node.Param{
		{Name: "mergeByFields", Kind: node.Object, Fields: []node.Param{
			{Name: "values", Kind: node.List, Doc: "The fields that must be equal.", Of: fieldPair},
		}},
		choice("joinMode", "By fields: which items to give. Matches come first.", joinModes...),
		choice("outputDataFrom", "For `keepMatches` and `keepNonMatches`: from which input.", "both", "input1", "input2"),
		mergeOptionsParam(),
		node.Ignored("chooseBranchMode"),
		node.Ignored("query"),
	}
	return slices.Concat([]node.Param{mode}, sinceVersion3, beforeVersion3, allVersions)
}

func mergeOptionsParam() node.Param {
	clashValues := node.Param{Name: "values", Kind: node.Object, Fields: []node.Param{
		{
			Name:  "resolveClash",
			Kind:  node.String,
			Check: checkClash,
			Doc: "When items have the same field: `preferLast`, `preferInput1` and so on, " +
				"or `addSuffix` to number every field by its input.",
		},
		choice("mergeMode", "Whether objects and lists inside them are merged too.", "deepMerge", "shallowMerge"),
		node.Flag("overrideEmpty", "Never prefer null or empty text."),
	}}
	return node.Param{Name: "options", Kind: node.Object, Fields: []node.Param{
		{Name: "clashHandling", Kind: node.Object, Fields: []node.Param{clashValues}},
		node.Flag("includeUnpaired", "By position: keep the items that have no partner."),
		choice("multipleMatches", "By fields: which matches in input 2 count.", "all", "first"),
		node.Flag("fuzzyCompare", "By fields: let 2 equal \"2\", and the like."),
		node.Flag("disableDotNotation", "By fields: read `a.b` as one name."),
	}}
}

func checkClash(v any) error {
	if v != "preferLast" && v != "addSuffix" && preferredInput(value.Text(v)) < 0 {
		return fmt.Errorf("expected preferLast, addSuffix, or preferInput1 and so on, got %s", value.Describe(v))
	}
	return nil
}
