package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/server/auth"
)

// keeper is where the tokens are: the database, or a server.
type keeper interface {
	IssueToken(ctx context.Context, name, role string) (auth.Issued, error)
	Tokens(ctx context.Context) ([]auth.Token, error)
	RevokeToken(ctx context.Context, name string) error
}

func withKeeper(cmd *cobra.Command, f func(keeper) error) error {
	if serverOf(cmd) != "" {
		return withServer(cmd, func(c *api.Client) error { return f(c) })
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
	var role string
	create := &cobra.Command{
		Use: "create NAME --role ROLE", Short: "Make a token and print it, this once", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if role == "" {
				return badInput(fmt.Errorf("--role is required: one of %s", strings.Join(auth.Roles(), ", ")))
			} else if err := auth.CheckNameAndRole(args[0], role); err != nil {
				return badInput(err)
			}
			return withKeeper(cmd, func(k keeper) error {
				issued, err := k.IssueToken(cmd.Context(), args[0], role)
				if err == nil {
					fmt.Fprintln(os.Stderr, "Only a hash of this token is kept, so it cannot be shown again.")
					_, err = fmt.Println(issued.Secret)
				}
				return err
			})
		},
	}
	create.Flags().StringVar(&role, "role", "", "one of "+strings.Join(auth.Roles(), ", "))
	_ = create.RegisterFlagCompletionFunc("role", cobra.FixedCompletions(auth.Roles(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists

	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "List the tokens' names and roles", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withKeeper(cmd, func(k keeper) error {
				tokens, err := k.Tokens(cmd.Context())
				return printList(tokens, err, asJSON, "NAME\tROLE\tCREATED", func(t auth.Token) []string { return []string{t.Name, t.Role, clock(t.Created)} })
			})
		},
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")

	cmd := group("tokens", "Make and revoke tokens for a server's API")
	cmd.AddCommand(create, list, &cobra.Command{
		Use: "revoke NAME", Short: "Revoke a token, at once", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withKeeper(cmd, func(k keeper) error { return k.RevokeToken(cmd.Context(), args[0]) })
		},
	})
	return cmd
}
