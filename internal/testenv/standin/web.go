package standin

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Web returns a server for the HTTP Request node. It keeps no state, closes every connection and sends
// no Date, so that its responses can be recorded. It has these routes:
//
//	/echo      Describes the request, with [Secret] written as SECRET.
//	/answer/…  Answers as the query says. That may give a status, a type, a body (as body or
//	           base64), and headers (each as header=Name:value). With gzip, the body is compressed.
//	/digest    Is like /echo, after a digest login.
//	/pages     Gives one of three pages, chosen by ?page=, the header X-Page or the body's page.
//	           After them comes an empty list, or the status in ?end=. With ?wrap, a page is
//	           {items, next, cursor}.
//	/silent    Never answers.
//
// Used as a proxy, it answers by itself and passes nothing on.
func Web() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", echo)
	mux.HandleFunc("/echo/", echo)
	mux.HandleFunc("/answer", answer)
	mux.HandleFunc("/answer/", answer)
	mux.HandleFunc("/{$}", answer)
	mux.HandleFunc("/digest", digest)
	mux.HandleFunc("/pages", pages)
	mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Date"] = nil
		w.Header().Set("Connection", "close")
		mux.ServeHTTP(w, r)
	})
}

// printable returns content as it can be recorded: in base64 if it is not text, and without the secret.
func printable(content []byte) string {
	if !utf8.Valid(content) {
		return "base64:" + base64.StdEncoding.EncodeToString(content)
	}
	return strings.ReplaceAll(string(content), Secret, "SECRET")
}

func echo(w http.ResponseWriter, r *http.Request) {
	if user, password, ok := r.BasicAuth(); ok {
		r.Header.Set("Authorization", "Basic "+user+":"+password)
	}
	content, _ := io.ReadAll(r.Body) // A body that was cut short shows in the response.
	var body any = printable(content)
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType == "multipart/form-data" {
		// The boundary is random, so neither it nor the length that depends on it is shown.
		body = describeParts(multipart.NewReader(bytes.NewReader(content), parameters["boundary"]))
		r.Header.Set("Content-Type", mediaType)
		r.Header.Set("Content-Length", fmt.Sprint("given: ", r.ContentLength == int64(len(content))))
	}
	writeJSON(w, http.StatusOK, object{
		"method":  r.Method,
		"target":  printable([]byte(r.RequestURI)),
		"headers": describeHeaders(r.Header),
		"body":    body,
	})
}

// describeHeaders leaves out the headers in which nightherd and n8n are expected to differ.
func describeHeaders(header http.Header) object {
	clientSpecific := []string{"user-agent", "accept-encoding", "connection", "proxy-connection", "openai-organization"}
	described := object{}
	for name, values := range header {
		name = strings.ToLower(name)
		if !slices.Contains(clientSpecific, name) {
			described[name] = printable([]byte(strings.Join(values, " | ")))
		}
	}
	return described
}

func describeParts(r *multipart.Reader) []object {
	var parts []object
	for {
		part, err := r.NextRawPart()
		if err != nil {
			return parts
		}
		content, _ := io.ReadAll(part) // The part is in memory.
		parts = append(parts, object{
			"disposition": part.Header.Get("Content-Disposition"),
			"type":        part.Header.Get("Content-Type"),
			"content":     printable(content),
		})
	}
}

func answer(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	body, _ := base64.RawURLEncoding.DecodeString(query.Get("base64"))
	body = append(body, query.Get("body")...)
	w.Header()["Content-Type"] = query["type"]
	for _, header := range query["header"] {
		name, text, _ := strings.Cut(header, ":")
		w.Header().Add(name, text)
	}
	if query.Has("gzip") {
		body = compress(body)
		w.Header().Set("Content-Encoding", "gzip")
	}
	status, _ := strconv.Atoi(query.Get("status"))
	w.WriteHeader(cmp.Or(status, http.StatusOK))
	_, _ = w.Write(body) // The client may have gone.
}

func compress(content []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(content) // Writing to a buffer cannot fail.
	_ = writer.Close()
	return compressed.Bytes()
}

func digest(w http.ResponseWriter, r *http.Request) {
	given := map[string]string{}
	for pair := range strings.SplitSeq(strings.TrimPrefix(r.Header.Get("Authorization"), "Digest "), ",") {
		name, v, _ := strings.Cut(strings.TrimSpace(pair), "=")
		given[name] = strings.Trim(v, `"`)
	}
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	loginHash := hash(User, "tests", Secret)
	requestHash := hash(r.Method, r.RequestURI)
	if given["response"] != hash(loginHash, "once", given["nc"], given["cnonce"], "auth", requestHash) {
		w.Header().Set("WWW-Authenticate", `Digest realm="tests", nonce="once", qop="auth", opaque="kept"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	r.Header.Set("Authorization", "Digest "+given["username"]+" "+given["opaque"])
	echo(w, r)
}

func pages(w http.ResponseWriter, r *http.Request) {
	const last = 3
	var body struct{ Page json.Number }
	_ = json.NewDecoder(r.Body).Decode(&body) // There may be no body.
	query := r.URL.Query()
	page, _ := strconv.Atoi(cmp.Or(query.Get("page"), r.Header.Get("X-Page"), string(body.Page), "1"))
	items := []object{}
	if page <= last {
		items = append(items, object{"n": 2*page - 1, "target": printable([]byte(r.RequestURI))}, object{"n": 2 * page})
	}
	endStatus, _ := strconv.Atoi(query.Get("end"))
	switch {
	case endStatus != 0 && page > last:
		writeJSON(w, endStatus, object{"past": "the end"})
	case !query.Has("wrap"):
		writeJSON(w, http.StatusOK, items)
	case page < last:
		next := fmt.Sprintf("http://%s/pages?wrap=1&page=%d", r.Host, page+1)
		writeJSON(w, http.StatusOK, object{"items": items, "cursor": page + 1, "next": next})
	default:
		writeJSON(w, http.StatusOK, object{"items": items, "cursor": nil, "next": nil})
	}
}
