package cloudcli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/nightherd-dev/nightherd/internal/cloudcli"
	"github.com/nightherd-dev/nightherd/internal/value"
)

const tasksRoute = "/api/taskmaster/tasks/{projectId}"

func taskMasterOperations() []operation {
	const (
		prd     = "/api/taskmaster/prd/{projectId}"
		npxRisk = "has the server run `npx`, which may download a package and run it"
		checked = "It fails if the tasks are the same afterwards, whatever the server says."
	)
	project := projectID()
	task := text("taskId", "The task.").required()
	document := text("fileName", "The document's name, ending in `.txt` or `.md`.").guarded(asPath)
	title := text("title", "Its title.").guarded(asPrompt)
	description := text("description", "What it is about.").guarded(asPrompt)
	priority := choice("priority", "Its priority.", "high", "medium", "low")
	return []operation{{
		name:         "getInstallationStatus",
		summary:      "Says whether TaskMaster is installed on the server.",
		doc:          "CloudCLI has no way to install it.",
		route:        "GET /api/taskmaster/installation-status",
		outputFields: "installation mcpServer isReady",
	}, {
		name:         "getMcpStatus",
		summary:      "Says whether Claude has TaskMaster's MCP server.",
		route:        "GET /api/taskmaster/mcp-status",
		outputFields: "hasMCPServer",
	}, {
		name:         "init",
		summary:      "Sets a project up for TaskMaster.",
		doc:          "Do it before saving a document, after which the server refuses.",
		route:        "POST /api/taskmaster/init/{projectId}",
		outputFields: "projectId output",
		slow:         true,
		params:       []param{project},
		risk:         npxRisk,
		run:          initTaskMaster,
	}, {
		name:         "listTasks",
		summary:      "Lists the tasks of a project.",
		route:        "GET " + tasksRoute,
		resultField:  "tasks",
		outputFields: "id title description status priority dependencies",
		params:       []param{project},
	}, {
		name:         "addTask",
		summary:      "Has TaskMaster's model add a task.",
		doc:          "Give `prompt`, or `title` and `description`. " + checked,
		route:        "POST /api/taskmaster/add-task/{projectId}",
		outputFields: "projectId output",
		slow:         true,
		params: []param{
			project,
			text("prompt", "What the task is to be.").guarded(asPrompt),
			title,
			description,
			priority,
			text("dependencies", "The tasks that it waits for, as in `1,2`."),
		},
		risk: npxRisk,
		run:  changeTasks,
	}, {
		name:         "setTaskStatus",
		summary:      "Changes the status of a task.",
		route:        "PUT /api/taskmaster/update-task/{projectId}/{taskId}",
		outputFields: "projectId output",
		slow:         true,
		params: []param{
			project,
			task,
			choice("status", "Its new status.", "pending", "in-progress", "review", "done", "deferred", "cancelled").required(),
		},
		risk:  npxRisk,
		check: checkOnlyStatus,
		run:   changeTasks,
	}, {
		name:         "updateTask",
		summary:      "Has TaskMaster's model rewrite a task.",
		doc:          checked,
		route:        "PUT /api/taskmaster/update-task/{projectId}/{taskId}",
		outputFields: "projectId output",
		slow:         true,
		params:       []param{project, task, title, description, priority, text("details", "How to do it.").guarded(asPrompt)},
		risk:         npxRisk,
		check:        checkTaskUpdate,
		run:          changeTasks,
	}, {
		name:         "listPrds",
		summary:      "Lists a project's requirement documents (PRDs).",
		route:        "GET " + prd,
		resultField:  "prdFiles",
		outputFields: "name path size modified",
		params:       []param{project},
	}, {
		name:         "getPrd",
		summary:      "Reads a requirement document.",
		route:        "GET " + prd + "/{fileName}",
		outputFields: "fileName filePath content",
		params:       []param{project, document.required()},
	}, {
		name:         "savePrd",
		summary:      "Writes a requirement document, in place of any of that name.",
		route:        "POST " + prd,
		outputFields: "fileName filePath size",
		params:       []param{project, document.required(), text("content", "Its text.").required().guarded(asPrompt)},
	}, {
		name:         "parsePrd",
		summary:      "Has TaskMaster's model make tasks from a requirement document.",
		doc:          checked,
		route:        "POST /api/taskmaster/parse-prd/{projectId}",
		outputFields: "projectId output",
		slow:         true,
		params: []param{
			project,
			document.withDefault("prd.txt"),
			integer("numTasks", 1, 1000, "How many tasks to make."),
			boolean("append", "Keep the tasks that are there."),
		},
		risk: npxRisk,
		run:  changeTasks,
	}, {
		name:         "listTemplates",
		summary:      "Lists the server's templates for requirement documents.",
		route:        "GET /api/taskmaster/prd-templates",
		resultField:  "templates",
		outputFields: "id name description content",
	}, {
		name:    "applyTemplate",
		summary: "Writes a template as a requirement document, in place of any of that name.",
		doc: "CloudCLI 1.37.3 can apply only `web-app`, and garbles the text if `body` has `customizations`. " +
			"For anything else, pass a template's `content` to `savePrd`.",
		route:        "POST /api/taskmaster/apply-template/{projectId}",
		outputFields: "templateId fileName filePath",
		params: []param{
			project,
			text("templateId", "The template.").required(),
			document.withDefault("prd.txt"),
		},
	}}
}

func checkOnlyStatus(s *step) error {
	if s.requestFields(inBody).Len() > 1 {
		return errors.New("parameters.body: with anything beside the status, the server would have a model rewrite the task instead")
	}
	return nil
}

func checkTaskUpdate(s *step) error {
	body := s.requestFields(inBody)
	if body.Len() == 0 || body.Has("status") {
		return errors.New("give a title, description, priority or details; for the status, use setTaskStatus")
	}
	return nil
}

// The two actions below check that the server really did the work. Its routes report success
// whenever npx exits with 0, but the program that CloudCLI 1.37.3 starts with npx is TaskMaster's
// command line only in some versions of that package.

func initTaskMaster(ctx context.Context, s *step) ([]value.Item, error) {
	items, err := sendRequest(ctx, s)
	if err != nil {
		return nil, err
	}
	status, err := s.get(ctx, "/api/projects/{projectId}/taskmaster", nil)
	if err != nil {
		return nil, err
	}
	if api.At(status, "taskmaster", "hasTaskmaster") != true {
		return nil, errors.New("the server reported success, but the project has no .taskmaster folder")
	}
	return items, nil
}

func changeTasks(ctx context.Context, s *step) ([]value.Item, error) {
	before, err := fetchTasks(ctx, s)
	if err != nil {
		return nil, err
	}
	items, err := sendRequest(ctx, s)
	if err != nil {
		return nil, err
	}
	now, err := fetchTasks(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("the server reported success, but its tasks cannot be read to check that: %w", err)
	}
	// Setting a status that a task already has rightly changes nothing.
	if value.JSON(now) == value.JSON(before) && !hasStatus(now, s.args.String("taskId"), s.args.String("status")) {
		return nil, errors.New("the server reported success, but the tasks have not changed; " +
			"see whether `npx task-master-ai` is TaskMaster's command line there")
	}
	return items, nil
}

// fetchTasks lists the project's tasks without their timestamps. The server makes up new ones on
// each request for a task that has none, which would look like a change.
func fetchTasks(ctx context.Context, s *step) ([]any, error) {
	reply, err := s.get(ctx, tasksRoute, nil)
	if err != nil {
		return nil, err
	}
	tasks := api.List(reply, "tasks")
	for _, task := range tasks {
		if task, ok := task.(*value.Object); ok {
			task.Delete("createdAt")
			task.Delete("updatedAt")
		}
	}
	return tasks, nil
}

// hasStatus reports whether a task, or a subtask such as 1.2, has a status.
func hasStatus(tasks []any, id, status string) bool {
	id, rest, nested := strings.Cut(id, ".")
	return slices.ContainsFunc(tasks, func(task any) bool {
		if value.Text(api.At(task, "id")) != id {
			return false
		}
		if nested {
			return hasStatus(api.List(task, "subtasks"), rest, status)
		}
		return api.Text(task, "status") == status
	})
}
