package workspace

import (
	"cmp"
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

	var npm map[string]any
	_ = json.Unmarshal([]byte(askTool(ctx, "npm", "config", "list", "--json")), &npm) // there may be no npm
	for key, v := range npm {
		if address, ok := v.(string); ok && (key == "registry" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")) {
			t.Env["npm_config_"+key] = t.allow(ctx, address)
		}
	}

	t.addPipSources(ctx)
	slices.Sort(t.Hosts)
	t.Hosts = slices.Compact(t.Hosts)
}

func (t *tools) addGoSources(ctx context.Context) {
	settings := goSettings(ctx, "GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY")
	maps.Copy(t.Env, settings)
	if proxies := settings["GOPROXY"]; proxies != "" {
		t.Env["GOPROXY"] = regexp.MustCompile(`https?://[^,|]+`).ReplaceAllStringFunc(proxies, func(address string) string { return t.allow(ctx, address) })
	}
	// It is a name, perhaps with a key and perhaps followed by a URL.
	if words := strings.Fields(settings["GOSUMDB"]); len(words) > 1 {
		t.Env["GOSUMDB"] = words[0] + " " + t.allow(ctx, words[1])
	} else if len(words) == 1 && words[0] != "off" {
		name, _, _ := strings.Cut(words[0], "+")
		t.allow(ctx, "https://"+name)
	}
}

func (t *tools) addPipSources(ctx context.Context) {
	pip := func(args ...string) string { return askTool(ctx, "python3", append([]string{"-m", "pip"}, args...)...) }
	// Only its help says which index it uses if none is configured.
	index := regexp.MustCompile(`(?s)--index-url.*?\(default:?\s+(\S+?)\)`).FindStringSubmatch(pip("install", "--help"))
	settings := map[string]string{}
	for _, setting := range regexp.MustCompile(`(?m)^(?:global|install|:env:)\.([\w-]+)='(.*)'$`).FindAllStringSubmatch(pip("config", "list"), -1) {
		settings[setting[1]] = strings.ReplaceAll(setting[2], `\n`, " ")
	}
	if index != nil {
		settings["index-url"] = cmp.Or(settings["index-url"], index[1])
	}
	for setting, variables := range map[string][]string{"index-url": {"PIP_INDEX_URL", "UV_INDEX_URL"}, "extra-index-url": {"PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"}} {
		addresses := strings.Fields(settings[setting])
		for i := range addresses {
			addresses[i] = t.allow(ctx, addresses[i])
			if host := fileServer(ctx, addresses[i]); host != "" {
				t.Hosts = append(t.Hosts, host)
			}
		}
		for _, variable := range variables {
			if len(addresses) > 0 {
				t.Env[variable] = strings.Join(addresses, " ")
			}
		}
	}
	if hosts := settings["trusted-host"]; hosts != "" {
		t.Env["PIP_TRUSTED_HOST"] = hosts
	}
}

// fileServer returns the name of the host on which a Python index keeps its files, or "". No
// setting says that. It is never an address, since it is the index that chooses it.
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
	page, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // a part will do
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
	t.Hosts, u.User = append(t.Hosts, net.JoinHostPort(u.Hostname(), port)), nil
	// A company's mirror has a private address, which the proxy wants to see listed.
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname()) // with none, the tool will say so
	for _, addr := range addresses {
		if addr = addr.Unmap(); addr.IsPrivate() || addr.IsLoopback() {
			t.Hosts = append(t.Hosts, net.JoinHostPort(addr.String(), port))
		}
	}
	return u.String()
}
