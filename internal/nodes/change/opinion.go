package change

import (
	"cmp"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/proof"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// review is a second agent's turn, in which it has read a change that passed.
type review struct {
	opinion *proof.Opinion
	cost    proof.Cost
}

// readReview reads the item of the reviewer's agent node. It returns nil if there is none. Secrets
// are masked here, since the summary may cut an objection short.
func readReview(item node.Args, mask func(string) string) *review {
	if item.Object == nil {
		return nil
	}
	turn := readTurn(item.Object)
	opinion := &proof.Opinion{Reviewer: cmp.Or(item.String("agent"), "the reviewer")}
	answer := item.Nested("structured")
	switch {
	case turn.interruption != nil:
		opinion.Failure = cmp.Or(turn.interruption.Kind, "error")
	case !answer.Has("objections"):
		opinion.Failure = "no list of objections"
	default:
		for _, objection := range answer.Strings("objections") {
			if strings.TrimSpace(objection) != "" {
				opinion.Objections = append(opinion.Objections, mask(objection))
			}
		}
	}
	return &review{opinion: opinion, cost: turn.cost}
}

func opinionField(o *proof.Opinion) any {
	if o == nil {
		return nil
	}
	return value.NewObject("agent", o.Reviewer, "objections", value.Strings(o.Objections), "error_kind", orNull(o.Failure))
}

// readOpinion reads what [opinionField] has written.
func readOpinion(field node.Args) *proof.Opinion {
	if field.Object == nil {
		return nil
	}
	return &proof.Opinion{Reviewer: field.String("agent"), Objections: field.Strings("objections"), Failure: field.String("error_kind")}
}
