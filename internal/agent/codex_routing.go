package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
)

const (
	chatGPTBackend       = "https://chatgpt.com/backend-api"
	chatGPTAccountHeader = "ChatGPT-Account-Id"
	// unconstrained is what ChatGPT says of an account that has no server or region of its own.
	unconstrained = "NO_CONSTRAINT"
	// maxAccountList bounds ChatGPT's list of a user's accounts.
	maxAccountList = 1 << 20
)

// workspaceRoute is where the model requests of one ChatGPT account must go.
type workspaceRoute struct {
	Account string `json:"id"`
	Origin  string `json:"workspace_backend_origin"`
	Region  string `json:"account_routing_override"`
}

// workspaceRouter does for a step what Codex does before it uses a ChatGPT login: it asks
// which server holds the account's workspace. A company's may be tied to a region.
type workspaceRouter struct {
	base http.RoundTripper

	mu    sync.Mutex
	route *workspaceRoute // nil until ChatGPT has answered
}

func routeToWorkspace(base http.RoundTripper) http.RoundTripper { return &workspaceRouter{base: base} }

func (w *workspaceRouter) RoundTrip(original *http.Request) (*http.Response, error) {
	route, refusal, err := w.find(original)
	if err != nil || refusal != nil {
		return refusal, err
	}
	r := original.Clone(original.Context())
	if origin, err := url.Parse(route.Origin); err == nil && origin.Scheme == "https" {
		r.URL.Host = origin.Host
	}
	if route.Region != "" && route.Region != unconstrained {
		r.Header.Set("X-OpenAI-Account-Routing-Override", route.Region)
	}
	return w.base.RoundTrip(r)
}

// find returns the route for a request's account. If ChatGPT refuses the question, its reply
// stands for the model call's, so that the gateway renews the token or waits as it would for that.
func (w *workspaceRouter) find(call *http.Request) (route *workspaceRoute, refusal *http.Response, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	account := call.Header.Get(chatGPTAccountHeader)
	if w.route != nil && w.route.Account == account {
		return w.route, nil, nil
	}

	question, err := http.NewRequestWithContext(call.Context(), http.MethodGet, chatGPTBackend+"/wham/accounts/check", nil)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range []string{"Authorization", chatGPTAccountHeader, "Originator", "User-Agent"} {
		question.Header.Set(name, call.Header.Get(name))
	}
	reply, err := w.base.RoundTrip(question)
	if err != nil {
		return nil, nil, err
	}
	if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusNotFound {
		return nil, reply, nil
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxAccountList))
	if err != nil {
		return nil, nil, fmt.Errorf("read ChatGPT's list of accounts: %w", err)
	}
	w.route = routeOf(account, body)
	return w.route, nil, nil
}

// routeOf finds an account in ChatGPT's list. One that is not listed uses the usual server.
func routeOf(account string, body []byte) *workspaceRoute {
	// The accounts come as a list or by id, so only one of these two fits.
	var asList struct{ Accounts []workspaceRoute }
	var byID struct {
		Accounts map[string]struct{ Account workspaceRoute }
	}
	_ = json.Unmarshal(body, &asList)
	_ = json.Unmarshal(body, &byID)

	route := byID.Accounts[account].Account
	for _, listed := range asList.Accounts {
		if listed.Account == account {
			route = listed
		}
	}
	route.Account = account
	return &route
}
