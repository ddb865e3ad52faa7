package project

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/sandbox"
	"github.com/nightherd-dev/nightherd/internal/sandbox/shell"
)

// serviceFunctions defines the shell function start_service.
//
//go:embed services.sh
var serviceFunctions string

// PostgresSockets is where the distributions' PostgreSQL and its clients look for their socket.
const PostgresSockets = "/var/run/postgresql"

func serviceLog(index int) string { return fmt.Sprintf("%s/services/%d.log", sandbox.Home, index+1) }

// ServicesScript returns a shell command that starts the services one after the other, in a folder
// of the sandbox. If one does not become ready, the command prints why and fails.
func (s Settings) ServicesScript(dir string) string {
	lines := []string{"(", serviceFunctions, "cd " + shell.Quote(dir) + " || exit"}
	for i, service := range s.Services {
		port := ""
		if service.Port != 0 {
			port = strconv.Itoa(service.Port)
		}
		words := []string{"start_service"}
		timeout := strconv.Itoa(service.TimeoutSeconds)
		arguments := []string{strconv.Itoa(i + 1), serviceLog(i), service.Run, port, service.readyLine(), service.Init, timeout}
		for _, argument := range arguments {
			words = append(words, shell.Quote(argument))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(append(lines, ")"), "\n")
}

// FailedService returns the service that kept a command from starting, given all that the command's sandbox has printed.
func (s Settings) FailedService(output string) (Service, bool) {
	match := regexp.MustCompile(`\Anightherd: service (\d+) did not start`).FindStringSubmatch(output)
	if match == nil {
		return Service{}, false
	}
	number, _ := strconv.Atoi(match[1])
	if number < 1 || number > len(s.Services) {
		return Service{}, false
	}
	return s.Services[number-1], true
}

// UsesPostgres reports whether one of the services is a PostgreSQL server.
func (s Settings) UsesPostgres() bool { return slices.ContainsFunc(s.Services, Service.isPostgres) }

func (s Service) isPostgres() bool {
	return regexp.MustCompile(`(^|[\s;&|(]|bin/)(postgres["']?( +-| *$)|pg_ctl\b)`).MatchString(s.Run)
}

// readyLine has a default for PostgreSQL, which turns clients away for a moment after it has opened its port.
func (s Service) readyLine() string {
	if s.Ready != "" || s.Port == 0 || !s.isPostgres() {
		return s.Ready
	}
	return fmt.Sprintf("! command -v pg_isready || pg_isready -q -h localhost -p %d", s.Port)
}
