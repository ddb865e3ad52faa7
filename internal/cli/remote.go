package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/config"
	"github.com/nightherd-dev/nightherd/internal/server/api"
)

// serverVariable is the environment variable that does the same as --server.
const serverVariable = config.ServerVariable

// addServerFlag gives a command, and those below it, the flag --server.
func addServerFlag(cmd *cobra.Command) {
	const usage = "the `URL` of a server to ask, with the token in $" + config.TokenVariable + " (or $" + serverVariable + ")"
	cmd.PersistentFlags().String("server", "", usage)
}

// serverURL returns the server that the user has told a command to ask, or "".
func serverURL(cmd *cobra.Command) string {
	return cmp.Or(cmd.Flag("server").Value.String(), os.Getenv(serverVariable))
}

// onServer returns the RunE of a command that only a server can answer.
func onServer(run func(ctx context.Context, client *api.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return withServer(cmd, func(client *api.Client) error { return run(cmd.Context(), client, args) })
	}
}

// withServer runs f with a client of the command's server, which by default is this machine's.
func withServer(cmd *cobra.Command, f func(*api.Client) error) error {
	client, err := newClient(serverURL(cmd))
	if err != nil {
		return badInput(err)
	}
	return explainServerError(f(client))
}

// newClient returns a client of the server at a URL, or of this machine's server for "".
func newClient(givenURL string) (*api.Client, error) {
	server := cmp.Or(givenURL, "http://"+defaultAddress)
	dir, err := config.FindDir()
	if err != nil {
		return nil, err
	}
	token, _ := dir.Token("") // A missing token is reported below.
	client, err := api.NewClient(server, token)
	if err != nil {
		return nil, fmt.Errorf("--server: %w", err)
	}
	if token == "" && givenURL == "" {
		return nil, fmt.Errorf("this asks a server; start one with `nightherd serve`, or give --server and set %s", config.TokenVariable)
	}
	// The token in the state folder is that of this machine's server, and must never go to another machine.
	tokenIsFromFile := os.Getenv(config.TokenVariable) == ""
	if token == "" || tokenIsFromFile && !isLoopback(server) {
		return nil, fmt.Errorf("set %s to a token of the server's", config.TokenVariable)
	}
	return client, nil
}

// explainServerError gives a server's refusal the exit code that the same mistake has on this machine.
func explainServerError(err error) error {
	response, ok := errors.AsType[*api.ResponseError](err)
	if !ok {
		return err
	}
	switch response.Status {
	case http.StatusUnauthorized:
		return fmt.Errorf("%w; check %s", err, config.TokenVariable)
	case http.StatusUnprocessableEntity, http.StatusNotFound:
		return badInput(err)
	default:
		return err
	}
}

func isLoopback(server string) bool {
	parsed, err := url.Parse(server)
	if err != nil {
		return false
	}
	if parsed.Hostname() == "localhost" {
		return true
	}
	address, err := netip.ParseAddr(parsed.Hostname())
	return err == nil && address.IsLoopback()
}
