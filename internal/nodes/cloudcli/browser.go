package cloudcli

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const browserSessionFields = "id status url title"

func browserSession() param { return text("sessionId", "The browser session.").required() }

// withScreenshots completes operations whose replies hold browser sessions.
func withScreenshots(operations ...operation) []operation {
	for i := range operations {
		op := &operations[i]
		op.params = append(op.params, text(ScreenshotParam, "The binary field for the session's latest screenshot.").or("screenshot").own())
		op.run = browse
	}
	return operations
}

func browserUseOperations() []operation {
	const settings, sessions = "/api/browser-use/settings", "/api/browser-use/sessions"
	return append([]operation{{
		name: "getStatus", summary: "Says whether Browser Use is on, and has what it needs.",
		route: "GET /api/browser-use/status", gives: "enabled available playwrightInstalled chromiumInstalled sessionCount message",
	}, {
		name: "getSettings", summary: "Gives the settings of Browser Use.",
		route: "GET " + settings, take: "settings", gives: "enabled",
	}, {
		name: "enable", summary: "Switches Browser Use on, which the `browser` operations need.", doc: "It also gives the server's agents the Browser tools.",
		route: "PUT " + settings, fixed: value.NewObject("enabled", true), take: "settings", gives: "enabled",
	}, {
		name: "disable", summary: "Switches Browser Use off, and stops its sessions.",
		route: "PUT " + settings, fixed: value.NewObject("enabled", false), take: "settings", gives: "enabled",
	}, {
		name: "installRuntime", summary: "Installs Playwright and Chromium on the server.",
		route: "POST /api/browser-use/runtime/install", gives: "message status", slow: true,
		risk: "downloads and runs installers on the server",
	}, {
		name: "deleteSession", summary: "Stops a browser session, and takes it off the list.",
		route: "DELETE " + sessions + "/{sessionId}", proof: "deleted", gives: "sessionId deleted",
		params: []param{browserSession()},
		risk:   "cannot be undone",
	}}, withScreenshots(operation{
		name: "listSessions", summary: "Lists the browser sessions.",
		route: "GET " + sessions, take: "sessions", gives: browserSessionFields,
	}, operation{
		name: "stopSession", summary: "Stops a browser session.",
		route: "POST " + sessions + "/{sessionId}/stop", proof: "stopped", gives: browserSessionFields,
		params: []param{browserSession()},
	})...)
}

func browserOperations() []operation {
	const tool, acts = "POST /api/browser-use-mcp/tools/browser_", "acts on a web page, with whatever logins the browser has"
	session, selector := browserSession(), text("selector", "A CSS or Playwright selector.")
	operations := withScreenshots([]operation{{
		name: "createSession", summary: "Starts a browser.", doc: "The server allows three at a time, and ends one after 30 idle minutes.",
		route:  tool + "create_session",
		params: []param{text("profileName", "A profile whose cookies and logins last. The default is a fresh one.")},
	}, {
		name: "listSessions", summary: "Lists the sessions that the Browser tools have started.",
		route: tool + "list_sessions", effect: api.Reads,
	}, {
		name: "navigate", summary: "Opens a page.",
		route:  tool + "navigate",
		params: []param{session, text("url", "An `http` or `https` address.").required()},
		risk:   "has the server open an address, also one in its private network",
	}, {
		name: "snapshot", summary: "Gives the text of the page, cut at 30,000 characters.",
		route: tool + "snapshot", effect: api.Reads, gives: browserSessionFields + " text",
		params: []param{session},
	}, {
		name: "takeScreenshot", summary: "Takes a picture of the page.",
		route: tool + "take_screenshot", effect: api.Reads, gives: browserSessionFields + " text",
		params: []param{session},
	}, {
		name: "click", summary: "Clicks on an element or a point.", doc: "Give `selector`, or `text`, or `x` and `y`.",
		route:  tool + "click",
		params: []param{session, selector, text("text", "Text that the element shows."), whole("x", 0, 100_000, "Pixels from the left."), whole("y", 0, 100_000, "Pixels from the top.")},
		risk:   acts,
	}, {
		name: "type", summary: "Types into an element, or wherever the focus is.",
		route:  tool + "type",
		params: []param{session, text("text", "What to type.").required().keepBlank(), selector, flag("submit", "Press Enter afterwards.")},
		risk:   acts,
	}, {
		name: "fillForm", summary: "Fills in several fields.",
		route:  tool + "fill_form",
		params: []param{session, objects("fields", "The fields.", selector.required(), text("value", "What to put in it.").required().keepBlank()).required()},
		risk:   acts,
	}, {
		name: "pressKey", summary: "Presses a key.",
		route:  tool + "press_key",
		params: []param{session, text("key", "As Playwright names it: `Enter`, `Space`, `Control+A`.").required()},
		risk:   acts,
	}, {
		name: "selectOption", summary: "Chooses in a drop-down list.",
		route:  tool + "select_option",
		params: []param{session, selector.required(), texts("values", "The options to choose.").required()},
		risk:   acts,
	}, {
		name: "waitFor", summary: "Waits for a text or an address, or just for a while.",
		route: tool + "wait_for", effect: api.Reads,
		params: []param{
			session, text("text", "Text that the page is to show."), text("url", "The address that it is to have."),
			whole("timeoutMs", 250, 30_000, "How long to wait, in milliseconds. The server's default is 5000."),
		},
	}, {
		name: "tabs", summary: "Lists, opens, chooses or closes tabs.",
		route: tool + "tabs", gives: browserSessionFields + " tabs",
		params: []param{
			session, choice("action", "What to do.", "list", "new", "select", "close").or("list"),
			whole("index", 0, 10_000, "The tab, counted from 0."), text("url", "The address for a new tab."),
		},
		risk: "opens a `url`", risky: func(args node.Args) bool { return args.Has("url") },
	}, {
		name: "closeSession", summary: "Stops a browser.",
		route: tool + "close_session", proof: "stopped",
		params: []param{session},
	}}...)
	for i := range operations {
		op := &operations[i]
		op.auth, op.gives = api.Browser, cmp.Or(op.gives, browserSessionFields)
	}
	return operations
}

// browse gives each session's fields at the top of its item, wherever the reply has
// them, and moves its screenshot to binary data.
func browse(ctx context.Context, s *step) ([]value.Item, error) {
	items, err := plain(ctx, s)
	for i := 0; i < len(items) && err == nil; i++ {
		item := &items[i]
		if session, nested := item.JSON.Get("session").(*value.Object); nested {
			item.JSON.Delete("session")
			session.Merge(item.JSON)
			item.JSON = session
		}
		if s.op.name == "createSession" && api.Text(item.JSON, "status") != "ready" {
			return nil, fmt.Errorf("the server has no browser to start: %s", api.Text(item.JSON, "message"))
		}
		err = moveScreenshots(ctx, s, item, item.JSON)
	}
	return items, err
}

// moveScreenshots takes every screenshot out of v, which is part of item.
func moveScreenshots(ctx context.Context, s *step, item *value.Item, v any) error {
	parts := api.List(v)
	if o, isObject := v.(*value.Object); isObject {
		const key = "screenshotDataUrl"
		if address := api.Text(o, key); address != "" {
			f, err := storeScreenshot(ctx, s, address, len(item.Binary))
			if err != nil {
				return fmt.Errorf("the operation was carried out, but its screenshot is lost: %w", err)
			}
			item.Binary = item.Binary.With(f)
		}
		o.Delete(key)
		for _, member := range o.All() {
			parts = append(parts, member)
		}
	}
	for _, part := range parts {
		if err := moveScreenshots(ctx, s, item, part); err != nil {
			return err
		}
	}
	return nil
}

func storeScreenshot(ctx context.Context, s *step, dataURL string, earlier int) (value.File, error) {
	mimeType, data, ok := strings.Cut(strings.TrimPrefix(dataURL, "data:"), ";base64,")
	if !ok {
		return value.File{}, errors.New("it is not a data URL")
	}
	f := value.File{Field: s.args.String(ScreenshotParam), MIMEType: mimeType}
	if earlier > 0 {
		f.Field = fmt.Sprint(f.Field, earlier+1)
	}
	f, err := s.call.Blobs.Put(ctx, f, base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	f.Name = strings.TrimSuffix("screenshot."+f.Extension, ".")
	return f, err
}
