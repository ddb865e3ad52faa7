package obstacle

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/proof/discover"
	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/workspace/project"
)

// This file has the obstacles that lie in the sandbox's network, variables and limits.

const (
	// networkFailure matches how programs report the proxy's refusal.
	networkFailure = `(?i)\b403\b|forbidden|proxy|tunnel|nightherd: |fetch failed|failed to (fetch|download)`
	// packageManagers matches what the tools that allow_packages is for print when they cannot download.
	packageManagers = `npm (ERR|error)|ERR_PNPM|[Cc]orepack|YN\d{4}|yarn (install|run)|` +
		`\b(pip|poetry)\b|satisfies the requirement|Failed to (fetch|download)|\bgo: |\.go:\d+:\d+: \S+@v`
	// defaultMemoryMB is the limit of a sandbox whose settings name none.
	defaultMemoryMB = 4096
)

// findRefusedHosts passes over a host unless the failure is about it. Many tools report their use, or
// look for an update, and go on when they cannot.
func (s *search) findRefusedHosts() {
	var hosts []string
	isMendable := true
	for _, address := range s.Run.RefusedHosts {
		name, port, _ := net.SplitHostPort(address)
		isOptional := regexp.MustCompile(`telemetry|analytics|metrics|sentry`).MatchString(name)
		isSilent := strings.TrimSpace(s.text) == ""
		if isOptional || !isSilent && !strings.Contains(s.text, name) && !s.says(networkFailure) {
			continue
		}
		isMendable = isMendable && s.taskNames(name)
		if port == "80" || port == "443" {
			address = name
		}
		hosts = append(hosts, address)
	}
	if len(hosts) == 0 {
		return
	}
	o := Obstacle{Problem: "the check was refused " + strings.Join(hosts, ", "), Mendable: isMendable}
	switch {
	case !s.Packages && s.says(packageManagers):
		o.Remedy.AllowPackages = true
	case slices.ContainsFunc(hosts, func(host string) bool { return !slices.Contains(s.Hosts, host) }):
		o.Remedy.AllowHosts = hosts
	default:
		o.Problem += ", which is allowed by name, but has a private address"
		o.Remedy.AllowHosts = addressesOf(hosts)
	}
	s.add(o)
}

// findUncached looks for a uv that has been told to stay offline, and so has not been refused any host.
func (s *search) findUncached() {
	if s.Packages || !s.says(`(?i)network (connectivity is|was) disabled`) {
		return
	}
	s.add(Obstacle{Problem: "the check needs packages that are not in uv's cache", Remedy: project.Settings{AllowPackages: true}})
}

// addressesOf is only for hosts that the user has allowed. To look up another name would send out what the check has put in it.
func addressesOf(hosts []string) []string {
	var all []string
	for _, host := range hosts {
		name, port, _ := strings.Cut(host, ":")
		addresses, _ := net.LookupIP(name) // With none, there is nothing to advise.
		for _, address := range addresses {
			switch {
			case address.IsLinkLocalUnicast():
			case port == "":
				all = append(all, address.String())
			default:
				all = append(all, net.JoinHostPort(address.String(), port))
			}
		}
	}
	return all
}

// findPorts looks for a server on localhost that the check expects to be running. Any other port than a
// database's or one of the user's may be that of the project's own server, which the task is to mend.
func (s *search) findPorts() {
	if !s.says(`(?i)connection refused|ECONNREFUSED|(couldn't|could not|failed to) connect|connection to server`) {
		return
	}
	databases := map[int]string{5432: "PostgreSQL", 6379: "Redis", 3306: "MySQL", 27017: "MongoDB", 11211: "memcached"}
	for _, digits := range s.named(`(?:localhost|127\.0\.0\.1|::1)\]?(?::|[")', ]+port[ =])(\d{4,5})\b`, `\.s\.PGSQL\.(\d+)`) {
		port, _ := strconv.Atoi(digits)
		isService := slices.ContainsFunc(s.Project.Services, func(service project.Service) bool { return service.Port == port })
		o := Obstacle{Mendable: s.taskNames(digits)}
		switch {
		case isService && s.Run.InSetup:
			o.Problem = fmt.Sprintf("`setup` needs port %d, but services start after it; move that part to the service's `init`", port)
		case isService || slices.Contains(s.Project.Ports, port):
			continue
		case databases[port] != "":
			const problem = "the check needs %s on port %d; start one under `services`, or share yours with `ports`"
			o.Problem = fmt.Sprintf(problem, databases[port], port)
			o.Remedy.Services = usualService(port)
		case listensOnHost(port):
			o.Problem = fmt.Sprintf("the check needs your server on port %d; `services` could start one in the sandbox instead", port)
			o.Remedy.Ports = []int{port}
			o.Mendable = true // It may be the project's own, which the user has left running.
		default:
			continue
		}
		s.add(o)
	}
}

func usualService(port int) []project.Service {
	const postgres = `export PATH="$PATH:$(pg_config --bindir)"; initdb -A trust -U postgres -D /tmp/pg && postgres -D /tmp/pg`
	run := map[int]string{5432: postgres, 6379: "redis-server --save ''", 11211: "memcached"}[port]
	if run == "" {
		return nil
	}
	return []project.Service{{Run: run, Port: port}}
}

// listensOnHost reads the kernel's tables, and so connects to nothing.
func listensOnHost(port int) bool {
	listener := regexp.MustCompile(fmt.Sprintf(`(?m)^ *\d+: \w+:%04X [\w:]+ 0A `, port))
	return slices.ContainsFunc([]string{"/proc/net/tcp", "/proc/net/tcp6"}, func(table string) bool {
		content, _ := os.ReadFile(table) // A host may have no IPv6.
		return listener.Match(content)
	})
}

// findVariables looks for a variable that the user has set, and that the check misses.
func (s *search) findVariables() {
	const name = `\b([A-Z][A-Z0-9_]{2,})\b`
	const missing = `(?i:not (?:set|defined|found|provided)|must be (?:set|defined)|is (?:required|missing|undefined|unset)|unbound)`
	names := s.named(name+`[^A-Z\n]{0,40}`+missing, `(?:KeyError|(?i:missing|set the)(?i:[a-z ]*variable)?):? ['"$]?`+name)
	// The shell takes a variable that is not set for an empty one, and says nothing.
	for _, used := range matches(s.lines(), `\$\{?`+name+`(?:[^:-]|:\?|$)`) {
		if !strings.Contains(s.lines(), used+"=") {
			names = append(names, used)
		}
	}
	has := slices.Concat(strings.Fields("PWD OLDPWD USER LOGNAME LANG LC_ALL TZ SHELL TERM TMPDIR"), s.Variables, s.Project.PassEnv)
	has = slices.AppendSeq(has, maps.Keys(s.Project.Env))
	for _, name := range names {
		if os.Getenv(name) == "" || slices.Contains(has, name) || project.CheckVariable(name) != nil {
			continue
		}
		s.add(Obstacle{
			Problem:  fmt.Sprintf("the check needs the variable %s, which you have set, and the sandbox has not", name),
			Remedy:   project.Settings{PassEnv: []string{name}},
			Mendable: s.taskNames(name),
		})
	}
}

// findVersionSwitch looks for a pnpm that cannot get the version of itself which the project names.
// The setting must be in a file, since pnpm does not hand a variable that is false on to its scripts.
func (s *search) findVersionSwitch() {
	if !s.says("Set `manage-package-manager-versions` to `false`") {
		return
	}
	install, _ := discover.NodeInstall(s.Files, s.Folder)
	setup := "echo manage-package-manager-versions=false >> ~/.npmrc && " + cmp.Or(s.Project.Setup, install.Setup, "true")
	s.add(Obstacle{
		Problem: "pnpm cannot install the version of itself that package.json names; it can use yours instead",
		Remedy:  project.Settings{Setup: setup, AllowPackages: !s.Packages},
	})
}

// findLimits gives advice only, since an endless loop or a leak may be the very fault to mend.
func (s *search) findLimits() {
	switch {
	case s.Run.TimedOut:
		minutes := (4*s.Run.Duration).Truncate(time.Minute)/time.Minute + 1
		remedy := project.Settings{CheckTimeout: fmt.Sprintf("%dm", minutes)}
		s.add(Obstacle{Problem: "the check ran out of time", Remedy: remedy, Mendable: true})
	case s.Run.Limit == sandbox.LimitMemory:
		megabytes := 2 * max(s.Project.MaxMemoryMB, defaultMemoryMB)
		s.add(Obstacle{Problem: "the check ran out of memory", Remedy: project.Settings{MaxMemoryMB: megabytes}, Mendable: true})
	}
}
