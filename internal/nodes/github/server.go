package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/nodes/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/guard"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// pageSize is the most that GitHub gives at once.
const pageSize = 100

// server is GitHub's REST API, as one credential sees it.
type server struct {
	api  outbound.API
	root *url.URL
}

func newServer(call *node.Call, client *outbound.Client) (*server, error) {
	stored, err := call.Scope.Credential(credential.GitHub)
	if err != nil {
		return nil, err
	}
	fields := node.Args{Object: stored}
	root, err := outbound.ParseURL(nil, cmp.Or(fields.String("server"), "https://api.github.com")+"/")
	return &server{root: root, api: outbound.API{
		Name: "GitHub", Client: client, Warn: call.Warn, Limited: limited,
		Header: http.Header{"Authorization": {"token " + fields.String("accessToken")}, "Accept": {"application/vnd.github+json"}},
	}}, err
}

// limited tells a rate limit from a lack of permission, which is a 403 too.
func limited(r *outbound.Reply) (time.Duration, bool) {
	if r.Status != http.StatusForbidden && r.Status != http.StatusTooManyRequests {
		return 0, false
	} else if wait := r.RetryAfter(); wait >= 0 {
		return wait, true
	}
	if reset, err := strconv.ParseInt(r.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && r.Header.Get("X-Ratelimit-Remaining") == "0" {
		now, err := http.ParseTime(r.Header.Get("Date")) // this machine's clock may be off
		if err != nil {
			now = time.Now()
		}
		return max(0, time.Unix(reset+1, 0).Sub(now)), true
	}
	return -1, r.Status == http.StatusTooManyRequests || strings.Contains(strings.ToLower(value.Text(r.Field("message"))), "rate limit")
}

// readName reads the owner or the repository, which is at place in the path of an
// address. It allows only what can be a name, so that data cannot choose another
// part of the API.
func readName(args node.Args, name string, place int) (string, error) {
	_, text, err := outbound.Locate(args, name)
	if err != nil {
		return "", err
	}
	if u, err := outbound.ParseURL(nil, text); err == nil {
		if segments := strings.Split(u.Path, "/"); len(segments) > place {
			text = strings.TrimSuffix(segments[place], ".git")
		}
	}
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_.", r)
	}
	if strings.Trim(text, ".") == "" || strings.ContainsFunc(text, foreign) {
		return "", fmt.Errorf("parameters.%s: expected one name, of letters, digits and - _ . only, got %s", name, value.Describe(text))
	}
	return text, nil
}

func (s *server) address(op operation, args node.Args) (*url.URL, error) {
	owner, ownerErr := readName(args, "owner", 1)
	repository, err := readName(args, "repository", 2)
	if err := cmp.Or(ownerErr, err); err != nil {
		return nil, err
	}
	path := []string{"repos", owner, repository}
	for segment := range strings.SplitSeq(op.path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			segment = args.String(name) // a whole number
		}
		path = append(path, segment)
	}
	u, query := s.root.JoinPath(path...), url.Values{}
	for name, v := range args.Nested(op.filters).All() {
		if text := value.Text(v); text != "" {
			query.Set(name, text)
		}
	}
	if args.Bool("returnAll") {
		query.Set("per_page", strconv.Itoa(pageSize))
	} else if args.Has("limit") {
		query.Set("per_page", strconv.Itoa(min(pageSize, args.Int("limit"))))
	}
	u.RawQuery = query.Encode()
	return u, nil
}

func (s *server) perform(ctx context.Context, op operation, u *url.URL, args node.Args, input value.Item) ([]value.Item, error) {
	if args.Has("limit") {
		return s.list(ctx, u, args)
	}
	api := s.api
	if op.format != "" {
		api.Header = api.Header.Clone()
		api.Header.Set("Accept", "application/vnd.github."+op.format)
	}
	var body *value.Object
	if op.body != nil {
		body = op.body(args)
	}
	reply, err := send(ctx, api, op.method, u, body)
	if err != nil {
		return nil, err
	}
	switch json, isObject := reply.JSON.(*value.Object); {
	case op.format != "":
		return []value.Item{{JSON: value.NewObject(op.format, strings.ToValidUTF8(reply.Text, "\uFFFD"))}}, nil
	case op.Name == "lock" && reply.Status == http.StatusNoContent:
		return []value.Item{input}, nil
	case !isObject:
		return nil, api.InDoubt(op.method, errNotGitHub)
	case op.Name == "merge" && json.Get("merged") != true:
		return nil, fmt.Errorf("GitHub did not merge it: %s", value.Text(json.Get("message")))
	default:
		return []value.Item{{JSON: json}}, nil
	}
}

var errNotGitHub = errors.New("the answer is not one of GitHub's API; check the credential's server, which for GitHub Enterprise ends in /api/v3")

// list follows the Link headers until it has enough.
func (s *server) list(ctx context.Context, u *url.URL, args node.Args) (items []value.Item, _ error) {
	for pages, size := 1, 0; ; pages++ {
		reply, err := send(ctx, s.api, http.MethodGet, u, nil)
		if err != nil {
			return nil, err
		}
		page, isList := reply.JSON.([]any)
		if !isList {
			return nil, errNotGitHub
		}
		for _, element := range page {
			json, isObject := element.(*value.Object)
			if !isObject {
				return nil, errNotGitHub
			}
			if items = append(items, value.Item{JSON: json}); !args.Bool("returnAll") && len(items) == args.Int("limit") {
				return items, nil
			}
		}
		next := nextLink(reply.Header)
		if next == "" {
			return items, nil
		}
		if size += len(reply.Text); pages == outbound.MaxPages || size > outbound.MaxPagesBytes {
			return nil, node.Permanent(fmt.Errorf("the list has reached the limit of %d pages or %d MiB; filter it, or set limit", outbound.MaxPages, outbound.MaxPagesBytes>>20))
		}
		if u, err = outbound.ParseURL(u, next); err != nil || !outbound.SameOrigin(s.root, u) {
			return nil, guard.Refusef("the next page is not on the credential's server, so the token is not sent there")
		}
	}
}

// nextLink finds the address in <…>; rel="next". An address may hold a comma.
func nextLink(header http.Header) string {
	for link := range strings.SplitSeq(strings.Join(header.Values("Link"), ","), "<") {
		if address, attributes, _ := strings.Cut(link, ">"); strings.Contains(attributes, `rel="next"`) {
			return address
		}
	}
	return ""
}

// send returns a reply with a status of success.
func send(ctx context.Context, api outbound.API, method string, u *url.URL, body *value.Object) (*outbound.Reply, error) {
	reply, err := api.Send(ctx, method, u, body)
	if err != nil || reply.Status/100 == 2 {
		return reply, err
	}
	text := fmt.Sprintf("%s %s: GitHub answered %d %s", method, u.Path, reply.Status, cmp.Or(value.Text(reply.Field("message")), http.StatusText(reply.Status)))
	if details := reply.Field("errors"); details != nil {
		text += ": " + value.JSON(details)
	}
	if reply.Status == http.StatusNotFound {
		text += "; it also says so of what the token may not see"
	}
	return nil, errors.New(text)
}
