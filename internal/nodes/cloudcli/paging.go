package cloudcli

import (
	"context"
	"fmt"
	"strconv"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const (
	// pageSize is the most that every paged route allows.
	pageSize = 100
	// maxEntries ends a list that a server never stops adding to.
	maxEntries = 1_000_000
)

func pagingParams() []param {
	return []param{
		flag("returnAll", "Fetch every page, whatever `limit` says.").or(false).own(),
		whole("limit", 1, maxEntries, "How many to give.").or(value.Int(50)),
		whole("offset", 0, 1<<31, "How many to pass over first."),
	}
}

// paged returns an action that fetches pages until it has enough. id is the
// field that tells entries apart, and more the path of the server's hasMore.
func paged(id string, more ...string) action {
	return func(ctx context.Context, s *step) ([]value.Item, error) {
		var all []value.Item
		seen, wanted := map[string]bool{}, s.args.Int("limit")
		if s.args.Bool("returnAll") {
			wanted = maxEntries + 1
		}
		for offset, repeated := s.args.Int("offset"), 0; ; {
			r := s.request()
			r.Query.Set("limit", strconv.Itoa(min(pageSize, wanted-len(all))))
			r.Query.Set("offset", strconv.Itoa(offset))
			reply, err := s.client.JSON(ctx, r)
			if err != nil {
				return nil, err
			}
			page, err := s.items(reply)
			if err != nil {
				return nil, err
			}
			// Activity moves entries to the top, which pushes others into the next page.
			for _, item := range page {
				if key := api.Text(item.JSON, id); seen[key] {
					repeated++
				} else if len(all) < wanted {
					seen[key], all, repeated = true, append(all, item), 0
				}
			}
			switch offset += len(page); {
			case len(all) > maxEntries:
				return nil, fmt.Errorf("the list is longer than the limit of %d entries", maxEntries)
			case len(all) == wanted || api.At(reply, more...) != true:
				return all, nil
			case len(page) == 0 || repeated >= pageSize:
				return nil, fmt.Errorf("the server says that there are more than %d entries, but gives no new ones", len(all))
			}
		}
	}
}
