package trigger

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// refuse returns a delivery that answers the caller and starts no execution.
func refuse(status int, message string) node.Delivery {
	return node.Delivery{Response: node.Message(status, message)}
}

func refuseBody(cause error) node.Delivery {
	return refuse(http.StatusUnprocessableEntity, "the body cannot be read: "+cause.Error())
}

// headersObject returns a request's headers as Node.js has them: in lower case, with repeats joined.
func headersObject(r *http.Request) *value.Object {
	headers := value.NewObject("host", validUTF8(r.Host))
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		headers.Set(strings.ToLower(name), validUTF8(strings.Join(r.Header[name], ", ")))
	}
	return headers
}

func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// parseForm reads a query or a form, and keeps the order of its fields, which [url.ParseQuery] would lose.
func parseForm(encoded string) *value.Object {
	form := &value.Object{}
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		name, text, _ := strings.Cut(pair, "=")
		addFormField(form, unescapeFormText(name), unescapeFormText(text))
	}
	return form
}

// unescapeFormText leaves text with a broken escape as it was sent.
func unescapeFormText(text string) string {
	plain, err := url.QueryUnescape(text)
	if err != nil {
		return validUTF8(text)
	}
	return validUTF8(plain)
}

// addFormField turns a field that is repeated into a list.
func addFormField(form *value.Object, name, text string) {
	switch earlier := form.Get(name).(type) {
	case nil:
		form.Set(name, text)
	case []any:
		form.Set(name, append(earlier, text))
	default:
		form.Set(name, []any{earlier, text})
	}
}

// idempotencyKey returns the header that a caller keeps the same when it repeats a delivery.
func idempotencyKey(header http.Header) string {
	return cmp.Or(header.Get("Idempotency-Key"), header.Get("Webhook-Id"), header.Get("X-GitHub-Delivery"))
}

// requestURL returns the webhook's address as the caller sees it, which may be through a proxy.
func requestURL(r *node.Request) string {
	scheme := "http"
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https"
	}
	return scheme + "://" + validUTF8(r.Host) + "/webhook/" + r.Path
}
