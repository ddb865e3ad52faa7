package node

import (
	"cmp"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/security/policy"
	"github.com/nightherd-dev/nightherd/internal/security/taint"
)

// Flow says what a type's items are made of. From it the engine works out which of their fields
// are untrusted, so that no node has to.
type Flow int

// The flows. In each of them, what comes from an untrusted parameter is untrusted.
const (
	// Undeclared is the flow of a type that names none. All its items are untrusted, and restricted
	// mode refuses it.
	Undeclared Flow = iota
	// Moves is for a type whose items have fields of the input, under the names that they had.
	Moves
	// Mixes is for a type that may put any part of its input anywhere in its items.
	Mixes
	// Makes is for a type that gives new items, in which the input has no part.
	Makes
	// Delegates is for a type that gives the items of a sub-workflow, which keep their marks.
	Delegates
)

// Permissions says what a node may touch, given its parameters. Restricted mode and the
// rules for untrusted data come from it, both before a run and for each item.
type Permissions struct {
	// Needs lists what restricted mode must grant.
	Needs []policy.Need
	// Guards holds each parameter that must not be untrusted.
	Guards map[string]Guard

	// Source, if set, makes the node's items untrusted. In messages it comes before the node's
	// name, so it reads like "the reply to".
	Source string
	// Own lists the fields that nightherd fills in itself, such as an exit code. They are always
	// trusted. A type that has any must list all its fields in [Type.Fields].
	Own []string
	// Assigns maps a top-level field of the node's items to the parameters that
	// give it.
	Assigns map[string][]string
	// Keeps means that the node's items also have the fields of their input items.
	Keeps bool
	// TakesInput means that its work reads the input items whole, and not only through expressions.
	TakesInput bool
	// Reads and Writes list the real paths that its work can read and write.
	Reads, Writes []string

	// Outbound lists the parameters that go to a model, a commit, a pull request or a chat message.
	// Their expressions see the data with its secrets masked, and their values are masked too.
	Outbound []string
	// PartlyOutbound lists the parameters of which only a part may go there, such as a command line
	// that starts an agent. Their expressions see masked data too, but a secret that they take from
	// $credentials or $env stays.
	PartlyOutbound []string

	// Requires adds to [Type.Requires].
	Requires []string

	// Open means that the work can reach any host.
	Open bool
	// Secrets means that the work can read secrets that no parameter names.
	Secrets bool
	// Caution is a warning to give if untrusted data reaches the node.
	Caution string
}

// Guard words the refusal of untrusted data in a parameter. As says what the data would be used as,
// such as "a mount", and Instead tells the workflow's author what to do.
type Guard struct{ As, Instead string }

// Guard adds a guard to some parameters.
func (p *Permissions) Guard(g Guard, parameters ...string) {
	if p.Guards == nil {
		p.Guards = map[string]Guard{}
	}
	for _, parameter := range parameters {
		p.Guards[parameter] = g
	}
}

// These stand among the names of parameters and fields, none of which can look like them.
const (
	// Kept stands for the input item, in a list of parameters. In [Permissions.Assigns] it means the
	// item's field of the same name, and elsewhere the whole item.
	Kept = "\x00input"
	// AnyField stands, in [Permissions.Assigns], for fields whose names are not known.
	AnyField = "\x00any"
	// AllParameters stands, in [Permissions.Outbound], for every parameter.
	AllParameters = "\x00all"
)

// Gives returns the Permissions function of a type whose items all come from outside.
func Gives(source string, own ...string) func(Args) Permissions {
	return func(Args) Permissions { return Permissions{Source: source, Own: own} }
}

// TrustInput is the parameter, of every node, that lifts the rules for untrusted data.
const TrustInput = "trustInput"

// Inspector is shown the parameters of each item before a node gets them.
type Inspector interface {
	// Origin returns where untrusted data in what a script reads came from.
	Origin(references []expr.Reference, index int) *taint.Origin
	// Inspect refuses parameters that a guard does not allow. It is called only for a type that
	// has a Permissions function.
	Inspect(index int, args Args) error
}

// Permissions returns what a node of the type may touch with the given parameters.
func (b *Binding) Permissions(args Args) Permissions {
	var p Permissions
	if b.typ.Permissions != nil {
		p = b.typ.Permissions(args)
	}
	if b.typ.Flow == Undeclared {
		p.Source = cmp.Or(p.Source, "the output of")
		p.Needs = append(p.Needs, policy.Node(b.typ.ShortName(), "it does not say what it can reach"))
	}
	return p
}
