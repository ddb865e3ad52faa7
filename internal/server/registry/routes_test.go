package registry_test

import (
	"slices"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/server/registry"
	"github.com/nightherd-dev/nightherd/internal/server/servertest"
)

func TestARequestGoesToTheMostSpecificRoute(t *testing.T) {
	b := servertest.New(t)
	b.Put("a-any-team", servertest.Webhook(":team/orders"))
	b.Put("b-any-page", servertest.Webhook("shop/:page"))
	b.Put("c-exact", servertest.Webhook("shop/orders"))
	b.Put("ada~orders", servertest.Webhook("orders"))
	for path, want := range map[string]string{
		"shop/orders":   "c-exact",
		"shop/orders/":  "c-exact",
		"shop/%6Frders": "c-exact",
		"shop/returns":  "b-any-page",
		"farm/orders":   "a-any-team",
		"~ada/orders":   "ada~orders",
		"~bob/orders":   "",
		"orders":        "",
		"shop%2Forders": "",
		"shop//":        "",
	} {
		wantOwner(t, b.Registry, path, want)
	}
}

func TestAMatchHasTheParametersOrElseTheOtherMethods(t *testing.T) {
	b := servertest.New(t)
	b.Put("orders", servertest.Webhook("orders/:id"))
	if got, want := b.Registry.FindRoute("POST", "orders/a%2Fb%FF").Params.Get("id"), "a/b\uFFFD"; got != want {
		t.Errorf("the parameter is %q, want %q", got, want)
	}
	match := b.Registry.FindRoute("GET", "orders/7")
	if match.Route != nil || !slices.Equal(match.OtherMethods, []string{"POST"}) {
		t.Errorf("got %+v, want no route and the method POST", match)
	}
}

func TestAPathThatNoRequestCouldHaveIsRefused(t *testing.T) {
	b := servertest.New(t)
	for _, path := range []string{"a//b", "a/../b", "a/./b", "~ada/orders"} {
		err := b.Registry.Put(t.Context(), "orders", b.Parse(servertest.Webhook(path)), registry.PutOptions{})
		wantInvalid(t, err, "parameters.path")
	}
}
