package e2e

import (
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
)

func request(address string, parameters object, members ...any) string {
	parameters["url"] = address
	return chain(step("httpRequest", parameters, members...))
}

func pairs(namesAndValues ...string) object {
	var list []object
	for pair := range slices.Chunk(namesAndValues, 2) {
		list = append(list, object{"name": pair[0], "value": pair[1]})
	}
	return object{"parameters": list}
}

func paging(options object) object { return object{"pagination": object{"pagination": options}} }

func TestCredentialsStayWithTheirHost(t *testing.T) {
	h := newHost(t)
	home, other := h.Serve(standin.Web()), h.Serve(standin.Web())
	h.SetCredential("header", "httpHeaderAuth", map[string]string{"name": "X-Key", "value": standin.Secret})
	h.SetCredential("query", "httpQueryAuth", map[string]string{"name": "key", "value": standin.Secret})
	h.SetCredential("digest", "httpDigestAuth", map[string]string{"user": standin.User, "password": standin.Secret})
	h.SetCredential("custom", "httpCustomAuth", map[string]string{"json": `{"body": {"key": "` + standin.Secret + `"}}`})
	with := func(typ string) object {
		return object{"authentication": "genericCredentialType", "genericAuthType": typ, "sendHeaders": true, "headerParameters": pairs("X-Own", standin.Secret)}
	}
	redirect := func(from, to string) string {
		return from + "/answer?status=307&header=Location:" + url.QueryEscape(to)
	}

	wantFields(t, h.Run(request(redirect(home, "/echo"), with("httpHeaderAuth"))).Item(), object{"headers.x-key": "SECRET", "headers.x-own": "SECRET"})
	for _, typ := range []string{"httpHeaderAuth", "httpQueryAuth"} {
		for _, address := range []string{redirect(home, other+"/echo"), redirect(home, redirect(other, home+"/echo"))} {
			item := h.Run(request(address, with(typ))).Item()
			wantFields(t, item, object{"target": "/echo"})
			wantNoText(t, item, "SECRET")
		}
		p := with(typ)
		p["options"] = paging(object{"paginationMode": "responseContainsNextURL", "nextURL": "={{ $pageCount == 1 && '" + other + "/echo' }}"})
		pages := h.Run(request(home+"/echo", p)).Items()
		wantText(t, pages[0], "SECRET")
		wantNoText(t, pages[1], "SECRET")
	}
	h.Run(request(redirect(home, other+"/digest"), with("httpDigestAuth"))).WantCode(1, "401")
	h.Run(request(redirect(home, other+"/echo"), with("httpCustomAuth"))).WantCode(1, "the body holds a credential")
}

func TestSecretsOfRequestsAreRedacted(t *testing.T) {
	h := newHost(t)
	address := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no such token: "+strings.TrimPrefix(r.Header.Get("X-Key"), "Token "), http.StatusForbidden)
	}))
	h.SetCredential("custom", "httpCustomAuth", map[string]string{"json": `{"headers": {"X-Key": "Token ` + standin.Secret + `"}}`})
	outcome := h.Run(request(address+"/hook/private-path", object{"authentication": "genericCredentialType", "genericAuthType": "httpCustomAuth"}))
	wantNoText(t, outcome.WantCode(1, "403 Forbidden: no such token: [redacted]").Stderr, standin.Secret, "private-path")
}

func TestWhatARequestCannotDoIsRefusedByName(t *testing.T) {
	h := newHost(t)
	address := h.Serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	for want, parameters := range map[string]object{
		`parameters.genericAuthType: the text "oAuth2Api"`:       {"authentication": "genericCredentialType", "genericAuthType": "oAuth2Api"},
		`parameters.nodeCredentialType: the text "notionApi"`:    {"authentication": "predefinedCredentialType", "nodeCredentialType": "notionApi"},
		"parameters.genericAuthType: it is required":             {"authentication": "genericCredentialType"},
		"parameters.provideSslCertificates: client certificates": {"provideSslCertificates": true},
		"options.sendCredentialsOnCrossOriginRedirect":           {"options": object{"sendCredentialsOnCrossOriginRedirect": true}},
		"options.proxy: expected an address":                     {"options": object{"proxy": "localhost:3128"}},
	} {
		h.Run(request(address, parameters)).WantCode(2, want)
	}
	h.Run(request("file:///tmp/a", object{})).WantCode(2, "parameters.url: expected an address")
	h.Nightherd("validate", h.Workflow(request(address, object{"jsonBody": object{"a": 1}}))).WantCode(0, "jsonBody: it has no effect unless sendBody is true")

	// A mistake in the last item keeps the first from being sent.
	h.Run(request(address, object{"sendHeaders": true, "headerParameters": pairs("X-A", "={{ $json.a }}")}), "--input", `[{"a": "1"}, {"a": "1\r\nX-B: 2"}]`).
		WantCode(1, `item 1: header "x-a": it holds a line break`)
}

func TestOnlyTheFailedRequestIsRetried(t *testing.T) {
	h := newHost(t)
	var first, second atomic.Int32
	address := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/1" {
			first.Add(1)
		} else if second.Add(1) < 3 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	workflow := request("="+address+"/{{ $json.n }}", object{"method": "POST"}, "retryOnFail", true, "waitBetweenTries", 1)
	if items := h.Run(workflow, "--input", `[{"n": 1}, {"n": 2}]`).Items(); len(items) != 2 || first.Load() != 1 || second.Load() != 3 {
		t.Errorf("got %v after %d and %d requests, want two items after 1 and 3", items, first.Load(), second.Load())
	}
}

func TestRequestsGoSideBySideAndKeepTheirOrder(t *testing.T) {
	h := newHost(t)
	var arrived sync.WaitGroup
	arrived.Add(3)
	address := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		fmt.Fprint(w, r.URL.Path)
	}))
	items := h.Run(request("="+address+"/{{ $itemIndex }}", object{}), "--input", "[{}, {}, {}]").Items()
	wantText(t, items, "[map[data:/0] map[data:/1] map[data:/2]]")
}

func TestABatchWaitsAndIsNotSentAfterAFailure(t *testing.T) {
	h := newHost(t)
	var count atomic.Int32
	address := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if count.Add(1) == 2 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	options := object{"batching": object{"batch": object{"batchSize": 2, "batchInterval": time.Hour.Milliseconds()}}}
	h.Run(request(address, object{"options": options}), "--input", "[{}, {}, {}, {}]").WantCode(1, "429 Too Many Requests")
	if count.Load() != 2 {
		t.Errorf("%d requests were sent, want the 2 of the first batch", count.Load())
	}
}

func TestLargeAnswers(t *testing.T) {
	h := newHost(t)
	const size = 80 << 20
	zeros := func(w io.Writer) {
		for range size >> 20 {
			_, _ = w.Write(make([]byte, 1<<20))
		}
	}
	address := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			hash := sha256.New()
			_, _ = io.Copy(hash, r.Body)
			fmt.Fprintf(w, "%d %x", r.ContentLength, hash.Sum(nil))
			return
		}
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Content-Encoding", "gzip")
		z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		zeros(z)
		z.Close()
	}))
	h.Run(request(address, object{})).WantCode(1, `larger than the limit of 64 MiB for text and JSON; the responseFormat "file"`)

	hash := sha256.New()
	zeros(hash)
	wantFields(t, h.Run(chain(
		step("httpRequest", object{"url": address, "options": object{"response": object{"response": object{"responseFormat": "file"}}}}, "name", "Down"),
		step("httpRequest", object{"url": address, "method": "PUT", "sendBody": true, "contentType": "binaryData", "inputDataFieldName": "data"}, "name", "Up"),
	)).Item(), object{"data": fmt.Sprintf("%d %x", size, hash.Sum(nil))})
}

func TestAnAnswerThatBreaksOffFails(t *testing.T) {
	h := newHost(t)
	address := h.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.URL.Query().Get("type"))
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "the start")
		if w.(http.Flusher).Flush(); r.URL.Query().Has("stall") {
			<-r.Context().Done()
		}
	}))
	for _, typ := range []string{"text/plain", "image/png"} {
		h.Run(request(address+"?type="+typ, object{})).WantCode(1, "unexpected EOF")
		h.Run(request(address+"?stall&type="+typ, object{"options": object{"timeout": 100}})).WantCode(1, "timed out: nothing came for 100ms")
	}
}

func TestARequestCanBeCancelled(t *testing.T) {
	h := newHost(t)
	var arrived atomic.Bool
	address := h.Serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrived.Store(true)
		<-r.Context().Done()
	}))
	cmd := h.Command("run", h.Workflow(request(address, object{}, "onError", "continueRegularOutput")))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Await(t, "the request", arrived.Load)
	_ = cmd.Process.Signal(os.Interrupt)
	h.Finish(cmd).WantCode(130)
}

func TestPagingEndsWhereThereIsNoNextAddress(t *testing.T) {
	h := newHost(t)
	options := paging(object{"paginationMode": "responseContainsNextURL", "nextURL": "={{ $response.body.next }}"})
	outcome := h.Run(request(h.Serve(standin.Web())+"/pages?wrap=1", object{"options": options}), "--input", "["+strings.Repeat("{}, ", 39)+"{}]")
	items := outcome.Items()
	if len(items) != 120 {
		t.Fatalf("got %d pages, want 3 for each of 40 items", len(items))
	}
	wantFields(t, items[119], object{"items[1].n": 6})
	wantNoText(t, outcome.Stderr, "warn")
}

func TestAnAnswerThatIsNoObjectGoesInData(t *testing.T) {
	h := newHost(t)
	items := h.Run(request(h.Serve(standin.Web())+"/answer?type=application/json&body=[1,[2]]", object{})).WantCode(0, `in the field "data"`).Items()
	wantText(t, items, "[map[data:1] map[data:[2]]]")
}
