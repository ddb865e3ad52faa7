package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

// tokenBackend is where a command finds the API tokens: this machine's database, or a server.
type tokenBackend interface {
	IssueToken(ctx context.Context, name, role string) (auth.Issued, error)
	Tokens(ctx context.Context) ([]auth.Token, error)
	RevokeToken(ctx context.Context, name string) error
}

func withTokenBackend(cmd *cobra.Command, f func(tokenBackend) error) error {
	if serverURL(cmd) != "" {
		return withServer(cmd, func(client *api.Client) error { return f(client) })
	}
	err := withStorage(cmd.Context(), func(storage *app.Storage) error {
		db, err := storage.OpenStore()
		if err != nil {
			return err
		}
		return f(auth.NewAuthenticator(db, ""))
	})
	if errors.Is(err, store.ErrNotFound) {
		return badInput(err)
	}
	return err
}

func tokensCommand() *cobra.Command {
	cmd := parentCommand("tokens", "Make and revoke tokens for a server's API",
		tokensCreateCommand(),
		tokensListCommand(),
		tokensRevokeCommand(),
	)
	addServerFlag(cmd)
	return cmd
}

func tokensCreateCommand() *cobra.Command {
	var role string
	cmd := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Make a token and print it, this once",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return createToken(cmd, args[0], role) },
	}
	cmd.Flags().StringVar(&role, "role", "", "one of "+strings.Join(auth.Roles(), ", "))
	completeFlag(cmd, "role", auth.Roles()...)
	return cmd
}

func createToken(cmd *cobra.Command, name, role string) error {
	if role == "" {
		return badInput(fmt.Errorf("--role is required: one of %s", strings.Join(auth.Roles(), ", ")))
	}
	if err := auth.CheckNameAndRole(name, role); err != nil {
		return badInput(err)
	}
	return withTokenBackend(cmd, func(b tokenBackend) error {
		issued, err := b.IssueToken(cmd.Context(), name, role)
		if err != nil {
			return err
		}
		printNote("Only a hash of this token is kept, so it cannot be shown again.")
		_, err = fmt.Println(issued.Secret)
		return err
	})
}

func tokensListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the tokens' names and roles",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return listTokens(cmd, asJSON) },
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func listTokens(cmd *cobra.Command, asJSON bool) error {
	return withTokenBackend(cmd, func(b tokenBackend) error {
		tokens, err := b.Tokens(cmd.Context())
		if err != nil {
			return err
		}
		return printList(tokens, asJSON, "NAME\tROLE\tCREATED", func(token auth.Token) []string {
			return []string{token.Name, token.Role, formatTime(token.Created)}
		})
	})
}

func tokensRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "Revoke a token, at once",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withTokenBackend(cmd, func(b tokenBackend) error { return b.RevokeToken(cmd.Context(), args[0]) })
		},
	}
}
