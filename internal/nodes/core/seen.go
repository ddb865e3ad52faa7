package core

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nightherd-dev/nightherd/internal/expr"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The ways in which removeDuplicates tells what is new since earlier executions. Its
// history is {logic, keys} for the first, and {logic, latest} for the others.
const (
	byKey    = "removeItemsWithAlreadySeenKeyValues"
	byNumber = "removeItemsUpToStoredIncrementalKey"
	byDate   = "removeItemsUpToStoredDate"
)

// maxHistory values fit in what a workflow may remember.
const maxHistory = 500_000

func keyParam(logic string) string {
	return map[string]string{byKey: "dedupeValue", byNumber: "incrementalDedupeValue", byDate: "dateDedupeValue"}[logic]
}

func historyPlace(args node.Args) expr.Place {
	if args.Nested("options").String("scope") == "workflow" {
		return expr.WorkflowSeen
	}
	return expr.NodeSeen
}

func forgetSeen(ctx context.Context, call *node.Call, args node.Args) (node.Outputs, error) {
	if historyPlace(args) == expr.NodeSeen {
		call.Warn("as in n8n, this clears only the node's own history, which is empty; give it and the other node the scope workflow")
	}
	items := make([]value.Item, len(call.Input))
	for i, item := range call.Input {
		items[i] = item.Passed(i)
	}
	return node.Outputs{items}, call.Scope.UpdateState(ctx, historyPlace(args), func(*value.Object) (*value.Object, error) { return &value.Object{}, nil })
}

// keyGroup is the input items that have one value.
type keyGroup struct {
	key   string
	rank  float64 // the number, or the date in milliseconds
	items []value.Item
	isOld bool
}

func removeSeen(ctx context.Context, call *node.Call, args node.Args) (node.Outputs, error) {
	logic := args.String("logic")
	groups, err := groupByKey(ctx, call, logic)
	if err != nil {
		return nil, err
	}
	err = call.Scope.UpdateState(ctx, historyPlace(args), func(history *value.Object) (*value.Object, error) {
		if history.Len() > 0 && history.Get("logic") != logic {
			return nil, fmt.Errorf("the history was made with the logic %s; clear it with the operation %s, or use another scope", history.Get("logic"), clearHistory)
		}
		if logic != byKey {
			return value.NewObject("logic", logic, "latest", markEarlier(groups, history)), nil
		}
		keys, _ := history.Get("keys").([]any)
		if size := args.Nested("options").Int("historySize"); len(keys)+len(call.Input) > size {
			return nil, fmt.Errorf("%d remembered values and %d items are more than options.historySize, %d; raise it or clear the history", len(keys), len(call.Input), size)
		}
		return value.NewObject("logic", logic, "keys", markSeen(groups, keys)), nil
	})
	outputs := make(node.Outputs, 2)
	for _, g := range groups {
		if g.isOld {
			outputs[1] = append(outputs[1], g.items...)
		} else {
			outputs[0] = append(outputs[0], g.items...)
		}
	}
	return outputs, err
}

// groupByKey gives the groups in n8n's order, which is that of a JavaScript object's
// keys: whole numbers first, rising, and then the rest as they came.
func groupByKey(ctx context.Context, call *node.Call, logic string) (groups []*keyGroup, _ error) {
	byText, param := map[string]*keyGroup{}, keyParam(logic)
	for i, item := range call.Input {
		args, err := call.Args(ctx, i)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
		g := &keyGroup{key: args.String(param)}
		if g.rank, err = rankOf(g.key, logic, call.Zone); err != nil {
			return nil, fmt.Errorf("item %d: parameters.%s: %w", i, param, err)
		}
		if _, isObject := args.Get(param).(*value.Object); isObject || g.key == "" {
			call.Warn("parameters.%s: it gave an object or nothing; as in n8n, all such items count as the same", param)
		}
		if byText[g.key] == nil {
			byText[g.key], groups = g, append(groups, g)
		}
		byText[g.key].items = append(byText[g.key].items, item.Passed(i))
	}
	order := func(g *keyGroup) uint64 {
		if n, err := strconv.ParseUint(g.key, 10, 32); err == nil && strconv.FormatUint(n, 10) == g.key {
			return n
		}
		return math.MaxUint64
	}
	slices.SortStableFunc(groups, func(a, b *keyGroup) int { return cmp.Compare(order(a), order(b)) })
	return groups, nil
}

func rankOf(text, logic string, zone *time.Location) (float64, error) {
	switch logic {
	case byNumber:
		n, err := value.AsNumber(text)
		return n.Float(), err
	case byDate:
		t, err := value.AsTime(text, zone)
		return float64(t.UnixMilli()), err
	}
	return 0, nil
}

// markSeen marks the groups whose keys are known, and returns all keys. They are
// kept as hashes, which are short and give nothing away.
func markSeen(groups []*keyGroup, keys []any) []any {
	known := make(map[any]bool, len(keys))
	for _, key := range keys {
		known[key] = true
	}
	keys = slices.Clip(keys)
	for _, g := range groups {
		sum := sha256.Sum256([]byte(g.key))
		key := base64.RawStdEncoding.EncodeToString(sum[:16])
		if g.isOld = known[key]; !g.isOld {
			keys = append(keys, key)
		}
	}
	return keys
}

// markEarlier marks the groups that are not past the history, and returns the rank
// of the latest. As in n8n, it sorts them unless there is no history yet.
func markEarlier(groups []*keyGroup, history *value.Object) value.Number {
	bound := math.Inf(-1)
	if stored, ok := history.Get("latest").(value.Number); ok {
		bound = stored.Float()
		slices.SortStableFunc(groups, func(a, b *keyGroup) int { return cmp.Compare(a.rank, b.rank) })
	}
	latest := bound
	for _, g := range groups {
		g.isOld, latest = g.rank <= bound, max(latest, g.rank)
	}
	return value.Float(latest)
}
