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

// The values of removeDuplicates' logic parameter, which says how it tells what is new since earlier
// executions. The stored history is {logic, count, keys} for byKey, and {logic, latest} for the other two.
const (
	byKey    = "removeItemsWithAlreadySeenKeyValues"
	byNumber = "removeItemsUpToStoredIncrementalKey"
	byDate   = "removeItemsUpToStoredDate"
)

// maxHistory is the most values that a history may be set to hold.
const maxHistory = 500_000

// keyParam returns the name of the parameter that gives an item's value under a logic.
func keyParam(logic string) string {
	switch logic {
	case byKey:
		return "dedupeValue"
	case byNumber:
		return "incrementalDedupeValue"
	case byDate:
		return "dateDedupeValue"
	}
	return ""
}

func historyPlace(args node.Args) expr.Place {
	if args.Nested("options").String("scope") == "workflow" {
		return expr.WorkflowSeen
	}
	return expr.NodeSeen
}

// forgetSeen clears the history, and passes the items on.
func forgetSeen(ctx context.Context, call *node.Call, args node.Args) (node.Outputs, error) {
	place := historyPlace(args)
	if place == expr.NodeSeen {
		call.Warn("as in n8n, this clears only the node's own history, which is empty; give it and the other node the scope workflow")
	}
	empty := func(*value.Object) (*value.Object, error) { return &value.Object{}, nil }
	err := call.Scope.UpdateSeenHistory(ctx, place, nil, empty)
	return node.Outputs{node.Passed(call.Input, 0)}, err
}

// keyGroup is the input items that have the same value.
type keyGroup struct {
	key string
	// hash is how a history has the value. It is set only under byKey.
	hash string
	// rank is the value as a number, or as a date in milliseconds. It is 0 under byKey.
	rank  float64
	items []value.Item
	// isOld says that the history shows the value not to be new.
	isOld bool
}

// hashOf returns a text that stands for a value. It is short, and does not reveal the value.
func hashOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return base64.RawStdEncoding.EncodeToString(sum[:16])
}

// removeSeen sends new items to the first output and the others to the second, and adds the new ones to the history.
func removeSeen(ctx context.Context, call *node.Call, args node.Args) (node.Outputs, error) {
	groups, err := groupByKey(ctx, call, args.String("logic"))
	if err != nil {
		return nil, err
	}
	var hashes []string
	if args.String("logic") == byKey {
		for _, g := range groups {
			g.hash = hashOf(g.key)
			hashes = append(hashes, g.hash)
		}
	}
	err = call.Scope.UpdateSeenHistory(ctx, historyPlace(args), hashes, func(history *value.Object) (*value.Object, error) {
		return updateHistory(history, groups, len(call.Input), args)
	})
	var kept, discarded []value.Item
	for _, g := range groups {
		if g.isOld {
			discarded = append(discarded, g.items...)
		} else {
			kept = append(kept, g.items...)
		}
	}
	return node.Outputs{kept, discarded}, err
}

// updateHistory marks the groups that are old, and returns the history with the others added.
func updateHistory(history *value.Object, groups []*keyGroup, itemCount int, args node.Args) (*value.Object, error) {
	logic := args.String("logic")
	if history.Len() > 0 && history.Get("logic") != logic {
		const format = "the history was made with the logic %s; clear it with the operation %s, or use another scope"
		return nil, fmt.Errorf(format, history.Get("logic"), clearHistory)
	}
	if logic != byKey {
		return value.NewObject("logic", logic, "latest", markEarlier(groups, history)), nil
	}
	keys, _ := history.Get("keys").([]any)
	// A history without a count has all its keys at hand.
	count := max(value.Whole(history.Get("count")), len(keys))
	size := args.Nested("options").Int("historySize")
	if count+itemCount > size {
		const format = "%d remembered values and %d items are more than options.historySize, %d; raise it or clear the history"
		return nil, fmt.Errorf(format, count, itemCount, size)
	}
	withNew := markSeen(groups, keys)
	count += len(withNew) - len(keys)
	return value.NewObject("logic", logic, "count", value.Int(count), "keys", withNew), nil
}

// groupByKey returns the groups in n8n's order, which is that of a JavaScript object's keys:
// whole numbers first, in rising order, and then the rest in the order that they came.
func groupByKey(ctx context.Context, call *node.Call, logic string) ([]*keyGroup, error) {
	param := keyParam(logic)
	var groups []*keyGroup
	groupOf := map[string]*keyGroup{}
	for i, item := range call.Input {
		args, err := call.Args(ctx, i)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
		key := args.String(param)
		rank, err := rankOf(key, logic, call.Zone)
		if err != nil {
			return nil, fmt.Errorf("item %d: parameters.%s: %w", i, param, err)
		}
		if _, isObject := args.Get(param).(*value.Object); isObject || key == "" {
			call.Warn("parameters.%s: it gave an object or nothing; as in n8n, all such items count as the same", param)
		}
		g := groupOf[key]
		if g == nil {
			g = &keyGroup{key: key, rank: rank}
			groupOf[key] = g
			groups = append(groups, g)
		}
		g.items = append(g.items, item.Passed(i))
	}
	slices.SortStableFunc(groups, func(a, b *keyGroup) int { return cmp.Compare(keyOrder(a.key), keyOrder(b.key)) })
	return groups, nil
}

// keyOrder returns a key that is a whole number as that number, and puts any other key last.
func keyOrder(key string) uint64 {
	n, err := strconv.ParseUint(key, 10, 32)
	if err != nil || strconv.FormatUint(n, 10) != key {
		return math.MaxUint64
	}
	return n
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

// markSeen marks the groups whose keys are among the stored ones, and returns those with the new
// keys added.
func markSeen(groups []*keyGroup, keys []any) []any {
	known := make(map[any]bool, len(keys))
	for _, key := range keys {
		known[key] = true
	}
	keys = slices.Clip(keys)
	for _, g := range groups {
		g.isOld = known[g.hash]
		if !g.isOld {
			keys = append(keys, g.hash)
		}
	}
	return keys
}

// markEarlier marks the groups whose rank is not above the stored one, and returns the highest
// rank. As in n8n, it also sorts the groups, unless there is no history yet.
func markEarlier(groups []*keyGroup, history *value.Object) value.Number {
	bound := math.Inf(-1)
	if stored, ok := history.Get("latest").(value.Number); ok {
		bound = stored.Float()
		slices.SortStableFunc(groups, func(a, b *keyGroup) int { return cmp.Compare(a.rank, b.rank) })
	}
	latest := bound
	for _, g := range groups {
		g.isOld = g.rank <= bound
		latest = max(latest, g.rank)
	}
	return value.Float(latest)
}
