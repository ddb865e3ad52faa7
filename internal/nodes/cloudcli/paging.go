package cloudcli

import (
	"context"
	"fmt"
	"strconv"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// pageSize is the largest page that all the paged routes allow.
	pageSize = 100
	// maxEntries limits the length of a list, in case a server never stops sending pages.
	maxEntries = 1_000_000
)

func pagingParams() []param {
	return []param{
		boolean("returnAll", "Fetch every page, whatever `limit` says.").withDefault(false).notForwarded(),
		integer("limit", 1, maxEntries, "How many to give.").withDefault(value.Int(50)),
		integer("offset", 0, 1<<31, "How many to pass over first."),
	}
}

// paged returns an action that fetches pages until it has enough entries. idField names the field
// that identifies an entry, and hasMorePath is where the reply says whether more pages follow.
func paged(idField string, hasMorePath ...string) action {
	return func(ctx context.Context, s *step) ([]value.Item, error) {
		list := pagedList{idField: idField, wanted: s.args.Int("limit"), seen: map[string]bool{}}
		if s.args.Bool("returnAll") {
			list.wanted = maxEntries + 1
		}
		offset := s.args.Int("offset")
		for {
			r := s.request()
			r.Query.Set("limit", strconv.Itoa(min(pageSize, list.wanted-len(list.items))))
			r.Query.Set("offset", strconv.Itoa(offset))
			reply, err := s.client.JSON(ctx, r)
			if err != nil {
				return nil, err
			}
			page, err := s.items(reply)
			if err != nil {
				return nil, err
			}
			list.add(page)
			offset += len(page)

			switch {
			case len(list.items) > maxEntries:
				return nil, fmt.Errorf("the list is longer than the limit of %d entries", maxEntries)
			case len(list.items) == list.wanted || api.At(reply, hasMorePath...) != true:
				return list.items, nil
			case len(page) == 0 || list.duplicatesInARow >= pageSize:
				return nil, fmt.Errorf("the server says that there are more than %d entries, but gives no new ones", len(list.items))
			}
		}
	}
}

// pagedList collects the entries of successive pages, each once. An entry can be on two pages,
// because the server moves active entries to the top, which pushes others into the next page.
type pagedList struct {
	idField          string
	wanted           int
	items            []value.Item
	seen             map[string]bool
	duplicatesInARow int
}

func (l *pagedList) add(page []value.Item) {
	for _, item := range page {
		if len(l.items) == l.wanted {
			return
		}
		id := api.Text(item.JSON, l.idField)
		if l.seen[id] {
			l.duplicatesInARow++
			continue
		}
		l.seen[id] = true
		l.items = append(l.items, item)
		l.duplicatesInARow = 0
	}
}
