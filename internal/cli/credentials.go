package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nightherd-dev/nightherd/internal/app"
	"github.com/nightherd-dev/nightherd/internal/nodes/isolation"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
	"github.com/nightherd-dev/nightherd/internal/security/vault"
	"github.com/nightherd-dev/nightherd/internal/server/api"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow/document"
)

func credentialsCommand() *cobra.Command {
	var typ string
	set := &cobra.Command{
		Use:   "set NAME --type TYPE",
		Short: "Store a credential, in place of any other of that name",
		Long: `Store a credential, encrypted. On a terminal it asks for each field; otherwise
it reads them from stdin as a JSON object, such as {"apiKey": "…"}.

The fields of each type, with the optional ones in brackets:
` + credentialFields(),
		Example:           "  nightherd credentials set work --type anthropicApi",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeCredentials,
		RunE:              func(cmd *cobra.Command, args []string) error { return setCredential(cmd, args[0], typ) },
	}
	set.Flags().StringVar(&typ, "type", "", "one of the types above")
	_ = set.RegisterFlagCompletionFunc("type", cobra.FixedCompletions(credential.TypeNames(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists

	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "List the stored credentials, without their fields", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return listCredentials(cmd, asJSON) },
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")

	cmd := group("credentials", "Store API keys and logins, encrypted")
	cmd.AddCommand(set, list, &cobra.Command{
		Use: "delete NAME", Short: "Delete a credential", Args: cobra.ExactArgs(1), ValidArgsFunction: completeCredentials,
		RunE: func(cmd *cobra.Command, args []string) error { return deleteCredential(cmd, args[0]) },
	})
	return cmd
}

func credentialFields() string {
	var b strings.Builder
	for _, t := range credential.Types() {
		fmt.Fprintf(&b, "\n  %-15s", t.Name)
		for _, f := range t.Fields {
			if f.Required {
				fmt.Fprintf(&b, " %s", f.Name)
			} else {
				fmt.Fprintf(&b, " [%s]", f.Name)
			}
		}
	}
	return b.String()[1:]
}

func storedCredentials(ctx context.Context) (list []vault.Sealed, err error) {
	err = withStorage(ctx, func(storage *app.Storage) error {
		list, err = storage.Vault.List(ctx)
		return err
	})
	return list, err
}

func completeCredentials(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	stored, _ := storedCredentials(cmd.Context()) // completion has nowhere to complain
	for _, c := range stored {
		names = append(names, c.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func setCredential(cmd *cobra.Command, name, typeName string) error {
	if err := credential.CheckName(name); err != nil {
		return badInput(err)
	}
	if typeName == "" {
		return badInput(fmt.Errorf("--type is required: one of %s", strings.Join(credential.TypeNames(), ", ")))
	}
	t, err := credential.FindType(typeName)
	if err != nil {
		return badInput(err)
	}
	given, err := readFields(t)
	if err != nil {
		return err
	}
	c := credential.Credential{Name: name, Type: t.Name}
	if c.Fields, err = t.Check(given); err != nil {
		return badInput(err)
	}
	if slices.ContainsFunc(c.Secrets(), func(s string) bool { return len(s) < secret.MinLength }) {
		fmt.Fprintf(os.Stderr, "warning: a secret of fewer than %d characters is not redacted from output\n", secret.MinLength)
	}
	if ctx := cmd.Context(); serverOf(cmd) != "" {
		err = withServer(cmd, func(server *api.Client) error { return server.SetCredential(ctx, c) })
	} else {
		err = withStorage(ctx, func(storage *app.Storage) error { return storage.Vault.Set(ctx, c) })
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "Stored. A node names it with: \"credentials\": {%q: {\"name\": %s}}\n", t.Name, value.JSON(name))
	}
	return err
}

func readFields(t credential.Type) (*value.Object, error) {
	fd := int(os.Stdin.Fd())
	if !term.IsTerminal(fd) {
		content, err := document.ReadJSON(os.Stdin)
		fields, ok := content.(*value.Object)
		if !ok { // what was there instead may be the key, so it is not quoted
			return nil, badInput(errors.Join(errors.New(`stdin: expected a JSON object such as {"apiKey": "…"}`), err))
		}
		return fields, nil
	}

	// In raw mode Ctrl-C is a key, so the terminal is always restored.
	state, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	defer term.Restore(fd, state) //nolint:errcheck // nothing more could be done
	console := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	fields := &value.Object{}
	for _, f := range t.Fields {
		var text string
		if f.Secret && !f.File {
			text, err = console.ReadPassword(f.Prompt + ": ")
		} else {
			console.SetPrompt(f.Prompt + ": ")
			text, err = console.ReadLine()
		}
		if err != nil {
			return nil, &exit{code: exitCancelled}
		}
		if f.File && text != "" {
			if text, err = readSecretFile(strings.TrimSpace(text)); err != nil {
				return nil, badInput(fmt.Errorf("%s: %w", f.Name, err))
			}
		}
		fields.Set(f.Name, text)
	}
	return fields, nil
}

// readSecretFile does not quote the name, where the secret itself may have been pasted.
func readSecretFile(name string) (string, error) {
	path, err := isolation.HostPath(name)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("expected the name of a file: %w", errors.Unwrap(err))
	}
	return string(content), nil
}

func listCredentials(cmd *cobra.Command, asJSON bool) (err error) {
	var stored []vault.Sealed
	if serverOf(cmd) == "" {
		stored, err = storedCredentials(cmd.Context())
	} else {
		err = withServer(cmd, func(server *api.Client) error {
			list, err := server.Credentials(cmd.Context())
			for _, c := range list {
				stored = append(stored, vault.Sealed{Name: c.Name, Type: c.Type, Updated: c.Updated})
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	if len(stored) == 0 && !asJSON {
		fmt.Fprintln(os.Stderr, "No credentials are stored. Add one with `nightherd credentials set NAME --type TYPE`.")
		return nil
	}
	type listed struct {
		api.Credential
		Older string `json:"updated"` // the first name of updatedAt
	}
	list := []listed{}
	for _, c := range stored {
		list = append(list, listed{api.Credential{Name: c.Name, Type: c.Type, Updated: c.Updated.UTC()}, c.Updated.Format(time.RFC3339)})
	}
	return printList(list, nil, asJSON, "NAME\tTYPE\tUPDATED", func(c listed) []string { return []string{c.Name, c.Type, clock(c.Updated)} })
}

func deleteCredential(cmd *cobra.Command, name string) error {
	ctx := cmd.Context()
	if serverOf(cmd) != "" {
		return withServer(cmd, func(server *api.Client) error { return server.DeleteCredential(ctx, name) })
	}
	return withStorage(ctx, func(storage *app.Storage) error {
		found, err := storage.Vault.Delete(ctx, name)
		if err == nil && !found {
			err = fmt.Errorf("no credential is named %q", name)
		}
		return err
	})
}
