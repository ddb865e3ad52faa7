package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// credentialBackend is where a command finds the credentials: this machine's vault, or a server.
type credentialBackend interface {
	SetCredential(ctx context.Context, c credential.Credential) error
	// Credentials lists them without their fields.
	Credentials(ctx context.Context) ([]api.Credential, error)
	DeleteCredential(ctx context.Context, name string) error
}

func withCredentialBackend(cmd *cobra.Command, f func(credentialBackend) error) error {
	if serverURL(cmd) != "" {
		return withServer(cmd, func(client *api.Client) error { return f(client) })
	}
	return withStorage(cmd.Context(), func(storage *app.Storage) error { return f(localCredentials{storage.Vault}) })
}

// localCredentials is the [credentialBackend] of this machine.
type localCredentials struct{ vault *vault.Vault }

func (l localCredentials) SetCredential(ctx context.Context, c credential.Credential) error {
	return l.vault.Set(ctx, c)
}

func (l localCredentials) Credentials(ctx context.Context) ([]api.Credential, error) {
	stored, err := l.vault.List(ctx)
	if err != nil {
		return nil, err
	}
	list := make([]api.Credential, len(stored))
	for i, c := range stored {
		list[i] = api.Credential{Name: c.Name, Type: c.Type, Updated: c.Updated}
	}
	return list, nil
}

func (l localCredentials) DeleteCredential(ctx context.Context, name string) error {
	found, err := l.vault.Delete(ctx, name)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("no credential is named %q", name)
	}
	return nil
}

func credentialsCommand() *cobra.Command {
	cmd := parentCommand("credentials", "Store API keys and logins, encrypted",
		credentialsSetCommand(),
		credentialsListCommand(),
		credentialsDeleteCommand(),
	)
	addServerFlag(cmd)
	return cmd
}

func credentialsSetCommand() *cobra.Command {
	var typeName string
	cmd := &cobra.Command{
		Use:   "set NAME --type TYPE",
		Short: "Store a credential, in place of any other of that name",
		Long: `Store a credential, encrypted. On a terminal it asks for each field; otherwise
it reads them from stdin as a JSON object, such as {"apiKey": "…"}.

The fields of each type, with the optional ones in brackets:
` + describeCredentialTypes(),
		Example:           "  nightherd credentials set work --type anthropicApi",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeCredentials,
		RunE:              func(cmd *cobra.Command, args []string) error { return setCredential(cmd, args[0], typeName) },
	}
	cmd.Flags().StringVar(&typeName, "type", "", "one of the types above")
	completeFlag(cmd, "type", credential.TypeNames()...)
	return cmd
}

// describeCredentialTypes returns a line of help for each type, with its fields.
func describeCredentialTypes() string {
	var lines []string
	for _, t := range credential.Types() {
		var line strings.Builder
		fmt.Fprintf(&line, "  %-15s", t.Name)
		for _, field := range t.Fields {
			if field.Required {
				line.WriteString(" " + field.Name)
			} else {
				line.WriteString(" [" + field.Name + "]")
			}
		}
		lines = append(lines, line.String())
	}
	return strings.Join(lines, "\n")
}

func setCredential(cmd *cobra.Command, name, typeName string) error {
	c, err := readCredential(name, typeName)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(c.Secrets(), func(text string) bool { return len(text) < secret.MinLength }) {
		printWarning(fmt.Sprintf("a secret of fewer than %d characters is not redacted from output", secret.MinLength))
	}
	err = withCredentialBackend(cmd, func(b credentialBackend) error { return b.SetCredential(cmd.Context(), c) })
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Stored. A node names it with: \"credentials\": {%q: {\"name\": %s}}\n", c.Type, value.JSON(name))
	return nil
}

func credentialsListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List the stored credentials, without their fields",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withCredentialBackend(cmd, func(b credentialBackend) error { return listCredentials(cmd.Context(), b, asJSON) })
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func listCredentials(ctx context.Context, b credentialBackend, asJSON bool) error {
	credentials, err := b.Credentials(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		return printCredentialsJSON(credentials)
	}
	if len(credentials) == 0 {
		printNote("No credentials are stored. Add one with `nightherd credentials set NAME --type TYPE`.")
		return nil
	}
	return printTable(credentials, "NAME\tTYPE\tUPDATED", func(c api.Credential) []string {
		return []string{c.Name, c.Type, formatTime(c.Updated)}
	})
}

// printCredentialsJSON prints each credential as the API does, and adds the time in whole seconds as "updated".
func printCredentialsJSON(credentials []api.Credential) error {
	type jsonRow struct {
		api.Credential
		UpdatedText string `json:"updated"`
	}
	rows := make([]jsonRow, len(credentials))
	for i, c := range credentials {
		rows[i] = jsonRow{
			Credential:  api.Credential{Name: c.Name, Type: c.Type, Updated: c.Updated.UTC()},
			UpdatedText: c.Updated.Format(time.RFC3339),
		}
	}
	return printStruct(rows)
}

func credentialsDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete a credential",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeCredentials,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withCredentialBackend(cmd, func(b credentialBackend) error { return b.DeleteCredential(cmd.Context(), args[0]) })
		},
	}
}

// completeCredentials offers the names of this machine's credentials.
func completeCredentials(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	// Completion has nowhere to show an error, so it then offers nothing.
	_ = withStorage(cmd.Context(), func(storage *app.Storage) error {
		stored, err := storage.Vault.List(cmd.Context())
		for _, c := range stored {
			names = append(names, c.Name)
		}
		return err
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}
