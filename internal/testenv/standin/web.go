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

type object = map[string]any

// Web returns a server that keeps no state or connection, and sends no Date.
//
//	/echo        describes the request, with [Secret] written as SECRET
//	/answer/…    answers with the query's status, type, body or base64, and each
//	             header=Name:value; with gzip it compresses
//	/digest      echoes after a digest login
//	/pages       three pages by ?page=, the header X-Page or the body's page, and then
//	             an empty list or ?end=STATUS; with ?wrap, {items, next, cursor}
//	/silent      never answers
//
// As a proxy it answers by itself, and passes nothing on.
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

func reply(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // the client may have gone
}

func printable(content []byte) string {
	if !utf8.Valid(content) {
		return "base64:" + base64.StdEncoding.EncodeToString(content)
	}
	return strings.ReplaceAll(string(content), Secret, "SECRET")
}

// echo leaves out the headers that tell one client from another.
func echo(w http.ResponseWriter, r *http.Request) {
	if user, password, ok := r.BasicAuth(); ok {
		r.Header.Set("Authorization", "Basic "+user+":"+password)
	}
	body, _ := io.ReadAll(r.Body) // a short one shows in the answer
	headers := object{}
	described := object{"method": r.Method, "target": printable([]byte(r.RequestURI)), "headers": headers, "body": printable(body)}
	if mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType == "multipart/form-data" {
		described["body"] = describeParts(multipart.NewReader(bytes.NewReader(body), parameters["boundary"]))
		r.Header.Set("Content-Type", mediaType)
		r.Header.Set("Content-Length", fmt.Sprint("given: ", r.ContentLength == int64(len(body))))
	}
	telling := []string{"user-agent", "accept-encoding", "connection", "proxy-connection", "openai-organization"}
	for name, values := range r.Header {
		if name = strings.ToLower(name); !slices.Contains(telling, name) {
			headers[name] = printable([]byte(strings.Join(values, " | ")))
		}
	}
	reply(w, http.StatusOK, described)
}

func describeParts(r *multipart.Reader) (parts []object) {
	for {
		part, err := r.NextRawPart()
		if err != nil {
			return parts
		}
		content, _ := io.ReadAll(part) // it is in memory
		parts = append(parts, object{"disposition": part.Header.Get("Content-Disposition"), "type": part.Header.Get("Content-Type"), "content": printable(content)})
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
		var packed bytes.Buffer
		z := gzip.NewWriter(&packed)
		_, _ = z.Write(body) // a buffer does not fail
		_ = z.Close()
		body = packed.Bytes()
		w.Header().Set("Content-Encoding", "gzip")
	}
	status, _ := strconv.Atoi(query.Get("status"))
	w.WriteHeader(cmp.Or(status, http.StatusOK))
	_, _ = w.Write(body) // the client may have gone
}

func digest(w http.ResponseWriter, r *http.Request) {
	given := map[string]string{}
	for pair := range strings.SplitSeq(strings.TrimPrefix(r.Header.Get("Authorization"), "Digest "), ",") {
		name, v, _ := strings.Cut(strings.TrimSpace(pair), "=")
		given[name] = strings.Trim(v, `"`)
	}
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	if given["response"] != hash(hash(User, "tests", Secret), "once", given["nc"], given["cnonce"], "auth", hash(r.Method, r.RequestURI)) {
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
	_ = json.NewDecoder(r.Body).Decode(&body) // there may be none
	query := r.URL.Query()
	page, _ := strconv.Atoi(cmp.Or(query.Get("page"), r.Header.Get("X-Page"), string(body.Page), "1"))
	items := []object{}
	if page <= last {
		items = append(items, object{"n": 2*page - 1, "target": printable([]byte(r.RequestURI))}, object{"n": 2 * page})
	}
	switch status, err := strconv.Atoi(query.Get("end")); {
	case err == nil && page > last:
		reply(w, status, object{"past": "the end"})
	case !query.Has("wrap"):
		reply(w, http.StatusOK, items)
	case page < last:
		reply(w, http.StatusOK, object{"items": items, "cursor": page + 1, "next": fmt.Sprintf("http://%s/pages?wrap=1&page=%d", r.Host, page+1)})
	default:
		reply(w, http.StatusOK, object{"items": items, "cursor": nil, "next": nil})
	}
}
