package forge

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// nameCharacters are those that a segment of a repository's path may have. Nothing else is allowed, so
// that an address cannot choose another part of an API.
const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

// Address says where a repository is.
type Address struct {
	// Scheme is "https" or "http". It is "ssh" for every other way in which git reaches a host.
	Scheme string
	// Host is in lower case. It has a port only for HTTP, and only if that is not the default one.
	Host string
	// Path has no ".git" and no slash at either end. It begins with the server's own path, if that has one.
	Path string
}

func (a Address) String() string { return a.Scheme + "://" + a.Host + "/" + a.Path }

func (a Address) isSSH() bool { return a.Scheme == "ssh" }

// ParseRepository reads the address of a repository's web page, or a URL that git can fetch it from.
func ParseRepository(text string) (Address, error) {
	text = strings.TrimSpace(text)
	// Git also takes USER@HOST:PATH.
	if host, path, found := strings.Cut(text, ":"); found && !strings.Contains(host, "/") && !strings.HasPrefix(path, "//") {
		text = "ssh://" + host + "/" + path
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		// The text is not quoted, since it may hold a password.
		return Address{}, errors.New("expected the URL of a repository on a forge, such as https://github.com/OWNER/NAME")
	}
	return newAddress(parsed, strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git"))
}

func newAddress(server *url.URL, path string) (Address, error) {
	address := Address{Scheme: server.Scheme, Host: webHost(server), Path: path}
	if server.Scheme != "https" && server.Scheme != "http" {
		address.Scheme = "ssh"
		address.Host = strings.ToLower(server.Hostname())
	}
	segments := strings.Split(path, "/")
	if len(segments) < 2 || slices.ContainsFunc(segments, isNoName) {
		return Address{}, fmt.Errorf("expected a repository whose path is OWNER/NAME; this one's is %q", path)
	}
	return address, nil
}

func isNoName(segment string) bool {
	return strings.Trim(segment, ".") == "" || strings.Trim(segment, nameCharacters) != ""
}

// webHost returns the host of a URL in the form of [Address.Host].
func webHost(u *url.URL) string {
	defaultPort := ":443"
	if u.Scheme == "http" {
		defaultPort = ":80"
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	if host == "www.github.com" || host == "www.gitlab.com" {
		return strings.TrimPrefix(host, "www.")
	}
	return host
}

// Link is the address of an issue's or a pull request's web page.
type Link struct {
	Repository Address
	Thread
}

// Key is the same for all the ways to write a link. It may be part of a file's name.
func (l Link) Key() string {
	identity := fmt.Sprint(strings.ToLower(l.Repository.Host+"/"+l.Repository.Path), " ", l.Thread)
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(identity)))
}

// ParseLink reads the URL of an issue or a pull request on any forge. It may lead to a comment or to a
// tab of the page.
func ParseLink(text string) (Link, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return Link{}, notALink(text)
	}
	segments := strings.Split(strings.Trim(parsed.Path, "/"), "/")
	for i := len(segments) - 2; i >= 2; i-- {
		thread, found := parseThread(segments[i], segments[i+1])
		if !found {
			continue
		}
		// GitLab puts "/-" between a repository's path and its pages.
		address, err := newAddress(parsed, strings.TrimSuffix(strings.Join(segments[:i], "/"), "/-"))
		return Link{Repository: address, Thread: thread}, err
	}
	return Link{}, notALink(text)
}

// ParseIssueURL is [ParseLink] for an issue alone.
func ParseIssueURL(text string) (Link, error) {
	link, err := ParseLink(text)
	if err == nil && link.IsPullRequest {
		return Link{}, notALink(text)
	}
	return link, err
}

// ParsePullRequestURL is [ParseLink] for a pull request alone.
func ParsePullRequestURL(text string) (Link, error) {
	link, err := ParseLink(text)
	if err != nil || !link.IsPullRequest {
		return Link{}, fmt.Errorf("expected a URL that ends in /pull/NUMBER, /pulls/NUMBER or /merge_requests/NUMBER, got %q", text)
	}
	return link, nil
}

func notALink(text string) error {
	return fmt.Errorf("expected a URL that ends in /OWNER/REPOSITORY/issues/NUMBER, got %q", text)
}

func parseThread(kind, digits string) (_ Thread, found bool) {
	number, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || number == 0 {
		return Thread{}, false
	}
	switch kind {
	case "issues", "work_items":
		return Thread{Number: int(number)}, true
	case "pull", "pulls", "merge_requests":
		return Thread{Number: int(number), IsPullRequest: true}, true
	}
	return Thread{}, false
}
