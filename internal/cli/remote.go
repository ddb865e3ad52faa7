package cli

import (
	"cmp"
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

const serverVariable = "NIGHTHERD_SERVER"

// remotely gives commands, and those below them, the flag --server.
func remotely(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.PersistentFlags().String("server", "", "the `URL` of a server to ask, with the token in $"+config.TokenVariable+" (or $"+serverVariable+")")
	}
	return commands
}

// serverOf returns the URL of the server that a command is to ask, or "".
func serverOf(cmd *cobra.Command) string {
	return cmp.Or(cmd.Flag("server").Value.String(), os.Getenv(serverVariable))
}

// withServer runs f with a client of the command's server, which by default is this machine's.
func withServer(cmd *cobra.Command, f func(*api.Client) error) error {
	server := cmp.Or(serverOf(cmd), "http://"+defaultAddress)
	dir, err := config.FindDir()
	if err != nil {
		return badInput(err)
	}
	token, _ := dir.Token("") // its lack is reported below
	client, err := api.NewClient(server, token)
	switch {
	case err != nil:
		return badInput(fmt.Errorf("--server: %w", err))
	case token == "" && serverOf(cmd) == "":
		return badInput(fmt.Errorf("this asks a server; start one with `nightherd serve`, or give --server and set %s", config.TokenVariable))
	case token == "" || os.Getenv(config.TokenVariable) == "" && !onLoopback(server): // the file's token is for no other machine
		return badInput(fmt.Errorf("set %s to a token of the server's", config.TokenVariable))
	}
	err = f(client)
	switch refusal, refused := errors.AsType[*api.ResponseError](err); {
	case !refused:
	case refusal.Status == http.StatusUnauthorized:
		return fmt.Errorf("%w; check %s", err, config.TokenVariable)
	case refusal.Status == http.StatusUnprocessableEntity || refusal.Status == http.StatusNotFound:
		return badInput(err)
	}
	return err
}

func onLoopback(server string) bool {
	u, err := url.Parse(server)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(u.Hostname()) // a name gives the zero address
	return address.IsLoopback() || u.Hostname() == "localhost"
}
