package node

import (
	"fmt"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// Occasion is what makes a trigger start an execution.
type Occasion int

// The occasions. If a workflow has several triggers, a run from the command line prefers the kind
// that comes first here.
const (
	ByHand    Occasion = iota
	OnRequest          // its input is a request, with the payload as "body"
	OnSchedule
	OnCall    // by another workflow, as its sub-workflow
	OnFailure // when an execution has failed
)

// Items returns the input for a trigger of this occasion, from what a person has given.
func (o Occasion) Items(content any) ([]value.Item, error) {
	if o == OnRequest {
		return []value.Item{{JSON: value.NewObject("body", content)}}, nil
	}
	list, isList := content.([]any)
	if !isList {
		list = []any{content}
	}
	items := make([]value.Item, len(list))
	for i, v := range list {
		json, ok := v.(*value.Object)
		if !ok {
			return nil, fmt.Errorf("item %d is %s; the input is an object or a list of objects", i, value.Describe(v))
		}
		items[i].JSON = json
	}
	return items, nil
}
