package cloudcli

import (
	"cmp"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const browserSessionFields = "id status url title"

func browserSession() param { return text("sessionId", "The browser session.").required() }

// browserUseOperations describes the administration of Browser Use, the CloudCLI feature that runs browsers on the server.
func browserUseOperations() []operation {
	const settings = "/api/browser-use/settings"
	const sessions = "/api/browser-use/sessions"
	return append([]operation{{
		name:         "getStatus",
		summary:      "Says whether Browser Use is on, and has what it needs.",
		route:        "GET /api/browser-use/status",
		outputFields: "enabled available playwrightInstalled chromiumInstalled sessionCount message",
	}, {
		name:         "getSettings",
		summary:      "Gives the settings of Browser Use.",
		route:        "GET " + settings,
		resultField:  "settings",
		outputFields: "enabled",
	}, {
		name:         "enable",
		summary:      "Switches Browser Use on, which the `browser` operations need.",
		doc:          "It also gives the server's agents the Browser tools.",
		route:        "PUT " + settings,
		fixed:        value.NewObject("enabled", true),
		resultField:  "settings",
		outputFields: "enabled",
	}, {
		name:         "disable",
		summary:      "Switches Browser Use off, and stops its sessions.",
		route:        "PUT " + settings,
		fixed:        value.NewObject("enabled", false),
		resultField:  "settings",
		outputFields: "enabled",
	}, {
		name:         "installRuntime",
		summary:      "Installs Playwright and Chromium on the server.",
		route:        "POST /api/browser-use/runtime/install",
		outputFields: "message status",
		slow:         true,
		risk:         "downloads and runs installers on the server",
	}, {
		name:         "deleteSession",
		summary:      "Stops a browser session, and takes it off the list.",
		route:        "DELETE " + sessions + "/{sessionId}",
		successField: "deleted",
		outputFields: "sessionId deleted",
		params:       []param{browserSession()},
		risk:         "cannot be undone",
	}}, withScreenshots(operation{
		name:         "listSessions",
		summary:      "Lists the browser sessions.",
		route:        "GET " + sessions,
		resultField:  "sessions",
		outputFields: browserSessionFields,
	}, operation{
		name:         "stopSession",
		summary:      "Stops a browser session.",
		route:        "POST " + sessions + "/{sessionId}/stop",
		successField: "stopped",
		outputFields: browserSessionFields,
		params:       []param{browserSession()},
	})...)
}

// browserOperations describes the Browser tools, which control those browsers. They have a token of their own.
func browserOperations() []operation {
	const tool = "POST /api/browser-use-mcp/tools/browser_"
	const pageRisk = "acts on a web page, with whatever logins the browser has"
	session := browserSession()
	selector := text("selector", "A CSS or Playwright selector.")
	fieldValue := text("value", "What to put in it.").required().keepBlank()
	operations := withScreenshots([]operation{{
		name:    "createSession",
		summary: "Starts a browser.",
		doc:     "The server allows three at a time, and ends one after 30 idle minutes.",
		route:   tool + "create_session",
		params:  []param{text("profileName", "A profile whose cookies and logins last. The default is a fresh one.")},
	}, {
		name:    "listSessions",
		summary: "Lists the sessions that the Browser tools have started.",
		route:   tool + "list_sessions",
		effect:  api.Reads,
	}, {
		name:    "navigate",
		summary: "Opens a page.",
		route:   tool + "navigate",
		params:  []param{session, text("url", "An `http` or `https` address.").required()},
		risk:    "has the server open an address, also one in its private network",
	}, {
		name:         "snapshot",
		summary:      "Gives the text of the page, cut at 30,000 characters.",
		route:        tool + "snapshot",
		effect:       api.Reads,
		outputFields: browserSessionFields + " text",
		params:       []param{session},
	}, {
		name:         "takeScreenshot",
		summary:      "Takes a picture of the page.",
		route:        tool + "take_screenshot",
		effect:       api.Reads,
		outputFields: browserSessionFields + " text",
		params:       []param{session},
	}, {
		name:    "click",
		summary: "Clicks on an element or a point.",
		doc:     "Give `selector`, or `text`, or `x` and `y`.",
		route:   tool + "click",
		params: []param{
			session,
			selector,
			text("text", "Text that the element shows."),
			integer("x", 0, 100_000, "Pixels from the left."),
			integer("y", 0, 100_000, "Pixels from the top."),
		},
		risk: pageRisk,
	}, {
		name:    "type",
		summary: "Types into an element, or wherever the focus is.",
		route:   tool + "type",
		params: []param{
			session,
			text("text", "What to type.").required().keepBlank(),
			selector,
			boolean("submit", "Press Enter afterwards."),
		},
		risk: pageRisk,
	}, {
		name:    "fillForm",
		summary: "Fills in several fields.",
		route:   tool + "fill_form",
		params:  []param{session, objectList("fields", "The fields.", selector.required(), fieldValue).required()},
		risk:    pageRisk,
	}, {
		name:    "pressKey",
		summary: "Presses a key.",
		route:   tool + "press_key",
		params:  []param{session, text("key", "As Playwright names it: `Enter`, `Space`, `Control+A`.").required()},
		risk:    pageRisk,
	}, {
		name:    "selectOption",
		summary: "Chooses in a drop-down list.",
		route:   tool + "select_option",
		params:  []param{session, selector.required(), textList("values", "The options to choose.").required()},
		risk:    pageRisk,
	}, {
		name:    "waitFor",
		summary: "Waits for a text or an address, or just for a while.",
		route:   tool + "wait_for",
		effect:  api.Reads,
		params: []param{
			session,
			text("text", "Text that the page is to show."),
			text("url", "The address that it is to have."),
			integer("timeoutMs", 250, 30_000, "How long to wait, in milliseconds. The server's default is 5000."),
		},
	}, {
		name:         "tabs",
		summary:      "Lists, opens, chooses or closes tabs.",
		route:        tool + "tabs",
		outputFields: browserSessionFields + " tabs",
		params: []param{
			session,
			choice("action", "What to do.", "list", "new", "select", "close").withDefault("list"),
			integer("index", 0, 10_000, "The tab, counted from 0."),
			text("url", "The address for a new tab."),
		},
		risk:    "opens a `url`",
		riskyIf: func(args node.Args) bool { return args.Has("url") },
	}, {
		name:         "closeSession",
		summary:      "Stops a browser.",
		route:        tool + "close_session",
		successField: "stopped",
		params:       []param{session},
	}}...)
	for i := range operations {
		op := &operations[i]
		op.auth = api.Browser
		op.outputFields = cmp.Or(op.outputFields, browserSessionFields)
	}
	return operations
}
