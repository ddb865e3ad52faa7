// Package auth says who is calling a server, and what they may do. A caller shows a token. The token
// has a role, and the role allows some kinds of action.
package auth

import (
	"slices"
	"strings"
)

// Role decides what the holder of a token may do.
type Role string

// The roles.
const (
	Admin    Role = "admin"
	Operator Role = "operator"
	Viewer   Role = "viewer"
	// Author is for someone who is not trusted with the host. An author has a namespace of their own
	// and sees nothing outside it. The workflows in it run in restricted mode.
	Author Role = "author"
)

// Roles lists the names of the roles.
func Roles() []string {
	return []string{string(Admin), string(Operator), string(Viewer), string(Author)}
}

// Action is a kind of request.
type Action int

// The actions.
const (
	// Administer is to manage credentials and tokens, and to run programs on the host directly.
	Administer Action = iota
	// Write is to add, change and delete workflows.
	Write
	// Operate is to start, cancel and resume executions, and to decide approvals.
	Operate
	// Read is to look at workflows, executions and approvals.
	Read
	// Monitor is to look at the server as a whole, such as its workers and its metrics.
	Monitor
)

var rolesByAction = [...][]Role{
	Administer: {Admin},
	Write:      {Admin, Author},
	Operate:    {Admin, Operator, Author},
	Read:       {Admin, Operator, Viewer, Author},
	Monitor:    {Admin, Operator, Viewer},
}

// Roles lists the roles that may take an action.
func (a Action) Roles() []Role { return rolesByAction[a] }

// Caller is the holder of a token.
type Caller struct {
	Name string
	Role Role
}

// May reports whether the caller's role allows an action.
func (c Caller) May(a Action) bool { return slices.Contains(a.Roles(), c.Role) }

// NamespaceSeparator stands between an author's name and the rest of a workflow's id, as in "ada~report".
const NamespaceSeparator = "~"

// Namespace returns the prefix of the ids of the workflows that the caller can see. It is empty for
// every role but that of an author.
func (c Caller) Namespace() string {
	if c.Role == Author {
		return c.Name + NamespaceSeparator
	}
	return ""
}

// CanSee reports whether a workflow and its executions exist for the caller.
func (c Caller) CanSee(workflowID string) bool { return strings.HasPrefix(workflowID, c.Namespace()) }

// CanSeeWebhookPaths is true only for a caller who may start workflows, since whoever knows a
// webhook's path may be able to start its workflow.
func (c Caller) CanSeeWebhookPaths() bool { return c.May(Operate) }

// AuthorOf returns the author in whose namespace a workflow is, if it is in one.
func AuthorOf(workflowID string) (name string, found bool) {
	name, _, found = strings.Cut(workflowID, NamespaceSeparator)
	return name, found
}
