package workspace

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// addPackageSources allows the servers that the user's Go, npm and pip fetch from, and has
// the step's tools use the same ones.
func (t *tools) addPackageSources(ctx context.Context) {
	t.addGoSources(ctx)
	t.addNpmSources(ctx)
	t.addPipSources(ctx)
	slices.Sort(t.Hosts)
	t.Hosts = slices.Compact(t.Hosts)
}

func (t *tools) addGoSources(ctx context.Context) {
	settings := goSettings(ctx, "GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY")
	maps.Copy(t.Env, settings)
	if proxies := settings["GOPROXY"]; proxies != "" {
		allow := func(address string) string { return t.allow(ctx, address) }
		t.Env["GOPROXY"] = regexp.MustCompile(`https?://[^,|]+`).ReplaceAllStringFunc(proxies, allow)
	}
	// GOSUMDB is a name, perhaps with a key, and perhaps followed by a URL.
	switch words := strings.Fields(settings["GOSUMDB"]); {
	case len(words) > 1:
		t.Env["GOSUMDB"] = words[0] + " " + t.allow(ctx, words[1])
	case len(words) == 1 && words[0] != "off":
		name, _, _ := strings.Cut(words[0], "+")
		t.allow(ctx, "https://"+name)
	}
}

func (t *tools) addNpmSources(ctx context.Context) {
	var settings map[string]any
	_ = json.Unmarshal([]byte(toolOutput(ctx, "npm", "config", "list", "--json")), &settings) // There may be no npm.
	for key, setting := range settings {
		isRegistry := key == "registry" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		if address, ok := setting.(string); ok && isRegistry {
			t.Env["npm_config_"+key] = t.allow(ctx, address)
		}
	}
}

func (t *tools) addPipSources(ctx context.Context) {
	settings := pipSettings(ctx)
	t.addPythonIndexes(ctx, settings["index-url"], "PIP_INDEX_URL", "UV_INDEX_URL")
	t.addPythonIndexes(ctx, settings["extra-index-url"], "PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL")
	if hosts := settings["trusted-host"]; hosts != "" {
		t.Env["PIP_TRUSTED_HOST"] = hosts
	}
}

// pipSettings returns the settings that `pip install` would use.
func pipSettings(ctx context.Context) map[string]string {
	settings := map[string]string{}
	setting := regexp.MustCompile(`(?m)^(?:global|install|:env:)\.([\w-]+)='(.*)'$`)
	for _, match := range setting.FindAllStringSubmatch(toolOutput(ctx, "python3", "-m", "pip", "config", "list"), -1) {
		settings[match[1]] = strings.ReplaceAll(match[2], `\n`, " ")
	}
	if settings["index-url"] != "" {
		return settings
	}
	// Only pip's help says which index it uses if none is configured.
	help := toolOutput(ctx, "python3", "-m", "pip", "install", "--help")
	if match := regexp.MustCompile(`(?s)--index-url.*?\(default:?\s+(\S+?)\)`).FindStringSubmatch(help); match != nil {
		settings["index-url"] = match[1]
	}
	return settings
}

// addPythonIndexes allows the indexes in a setting, and sets the given variables to them.
func (t *tools) addPythonIndexes(ctx context.Context, setting string, variables ...string) {
	addresses := strings.Fields(setting)
	if len(addresses) == 0 {
		return
	}
	for i := range addresses {
		addresses[i] = t.allow(ctx, addresses[i])
		if host := fileServer(ctx, addresses[i]); host != "" {
			t.Hosts = append(t.Hosts, host)
		}
	}
	for _, variable := range variables {
		t.Env[variable] = strings.Join(addresses, " ")
	}
}

// fileServer returns the name of the host on which a Python index keeps its files, or "". No
// setting says that. It never returns an IP address, because the index could name a private one.
func fileServer(ctx context.Context, index string) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(index, "/")+"/pip/", nil)
	if err != nil {
		return ""
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // A part will do.
	link := regexp.MustCompile(`href="https://([\w.-]+\.[a-z]+)/[^"]+\.(?:whl|tar\.gz)`).FindSubmatch(page)
	if link == nil || response.StatusCode != http.StatusOK {
		return ""
	}
	return string(link[1])
}

// allow adds the host of a URL, and returns the URL without the login that it may hold.
func (t *tools) allow(ctx context.Context, address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return ""
	}
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	t.Hosts = append(t.Hosts, net.JoinHostPort(u.Hostname(), port))
	// A company's mirror has a private address, which the proxy refuses unless it is listed.
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname()) // With none, the tool will say so.
	for _, addr := range addresses {
		addr = addr.Unmap()
		if addr.IsPrivate() || addr.IsLoopback() {
			t.Hosts = append(t.Hosts, net.JoinHostPort(addr.String(), port))
		}
	}
	u.User = nil
	return u.String()
}
