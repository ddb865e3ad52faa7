package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/node/outbound"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/security/secret"
)

// The ways in which a repository's host may have no token. Each is a part of a sentence.
var (
	errNoLogin       = errors.New("no credential is stored for")
	errOtherHost     = errors.New("its token is not sent to")
	errSeveralLogins = errors.New("choose one with --credential, or name it on the node")
)

// Connector finds the server and the token for a repository. A token goes only to the server that it
// was stored for.
type Connector struct {
	Credentials credential.Set
	// Named holds, by type, the credentials that the user has chosen. If one is a forge's, no other is used.
	Named map[string]string
	// UseHostLogins allows the logins of gh and glab, and the user's settings for ssh.
	UseHostLogins bool

	// The rest may be nil.
	Dial outbound.Dialer
	Warn func(format string, args ...any)
	// Redactor is told of the token that is found.
	Redactor *secret.Redactor
}

// ForCall returns the connector of a step.
func ForCall(call *node.Call, dial outbound.Dialer) Connector {
	return Connector{
		Credentials:   call.Credentials,
		Named:         call.Node.Credentials,
		UseHostLogins: !call.Restricted,
		Dial:          dial,
		Warn:          call.Warn,
		Redactor:      call.Redactor,
	}
}

// Open returns the forge of a repository, which the caller must close. It makes no request.
func (c Connector) Open(ctx context.Context, repository Address) (Forge, error) {
	server, err := c.Server(ctx, repository)
	if err != nil {
		return nil, err
	}
	path, err := server.repositoryPath(repository)
	if err != nil {
		return nil, err
	}
	client := newREST(server, path, c.Dial, c.Warn)
	switch server.Kind {
	case Gitea:
		return gitea{hub{client}}, nil
	case GitLab:
		return gitLab{client}, nil
	}
	return gitHub{hub{client}}, nil
}

// Server returns the server that a repository is on.
func (c Connector) Server(ctx context.Context, repository Address) (Server, error) {
	server, err := c.findServer(ctx, repository)
	if err != nil {
		return Server{}, node.Permanent(err)
	}
	if c.Redactor != nil {
		c.Redactor.Give(server.Token)
	}
	return server, nil
}

func (c Connector) findServer(ctx context.Context, repository Address) (Server, error) {
	candidates, named, err := c.candidates()
	if err != nil {
		return Server{}, err
	}
	matching := serversOf(repository, candidates)
	if len(matching) == 0 && repository.isSSH() && c.UseHostLogins {
		repository.Host = webHostOfSSH(ctx, repository.Host)
		matching = serversOf(repository, candidates)
	}
	switch {
	case len(matching) == 1:
		return matching[0], nil
	case len(matching) > 1:
		const message = "there are %d credentials for %s (%s); %w"
		return Server{}, fmt.Errorf(message, len(matching), repository.Host, sourcesOf(matching), errSeveralLogins)
	case named && len(candidates) == 1 && repository.isSSH():
		// A server may take ssh under another name. Only the user can say that the two belong together.
		return candidates[0], nil
	case named:
		return Server{}, fmt.Errorf("%s is for %s, and %w %s", candidates[0].Source, candidates[0].Web, errOtherHost, repository.Host)
	}
	if c.UseHostLogins {
		if server, found := cliLogin(ctx, repository); found {
			return server, nil
		}
	}
	return Server{}, noLogin(repository)
}

// candidates returns the servers of the named credentials. If none is named, it returns those of all.
func (c Connector) candidates() (servers []Server, named bool, err error) {
	var chosen credential.Set
	for _, typ := range credential.ForgeTypes() {
		name := c.Named[typ]
		if name == "" {
			continue
		}
		fields, err := c.Credentials.Find(typ, name)
		if err != nil {
			return nil, false, err
		}
		chosen = append(chosen, credential.Credential{Name: name, Type: typ, Fields: fields})
	}
	if chosen == nil {
		return serversFor(c.Credentials), false, nil
	}
	servers = serversFor(chosen)
	return servers, len(servers) > 0, nil
}

func serversFor(credentials credential.Set) []Server {
	var servers []Server
	for _, stored := range credentials {
		if server, isForge := serverOf(stored); isForge {
			servers = append(servers, server)
		}
	}
	return servers
}

func serversOf(repository Address, servers []Server) []Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return !s.hosts(repository) })
}

func sourcesOf(servers []Server) string {
	var sources []string
	for _, server := range servers {
		sources = append(sources, server.Source)
	}
	return strings.Join(sources, " and ")
}

func noLogin(repository Address) error {
	const add = "add one with `nightherd credentials set NAME --type %s`"
	advice := fmt.Sprintf(add, "TYPE") + ", where TYPE is githubApi, giteaApi or gitlabApi, and give it that server"
	switch {
	case repository.Host == "github.com":
		advice = fmt.Sprintf(add, credential.GitHub) + ", or log in with `gh auth login`"
	case repository.Host == "gitlab.com":
		advice = fmt.Sprintf(add, credential.GitLab) + ", or log in with `glab auth login`"
	case repository.isSSH():
		advice += "; if the server has another name on the web, choose its credential with --credential"
	}
	return fmt.Errorf("%w %s; %s", errNoLogin, repository.Host, advice)
}
