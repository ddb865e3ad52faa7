// Package trigger has the n8n nodes that start an execution without a person: webhooks, events
// from GitHub and Slack, schedules, and calls from other workflows. It also has the node that
// answers a webhook's caller.
//
// A trigger that takes requests works in two stages. Its [node.Endpoint] runs in the server,
// before any execution exists: it checks the caller and turns the request into an input item.
// Its Run function is then the execution's first step, on whichever worker takes it.
package trigger
