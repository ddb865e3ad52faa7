package httprequest

import (
	"encoding/base64"
	"net/http"

	"github.com/icholy/digest"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// The values of the parameter authentication that name a credential.
const (
	generic    = "genericCredentialType"
	predefined = "predefinedCredentialType"
)

func genericTypes() []string {
	return []string{credential.HTTPBasic, credential.HTTPBearer, credential.HTTPCustom, credential.HTTPDigest, credential.HTTPHeader, credential.HTTPQuery}
}

func predefinedTypes() []string {
	return []string{credential.Anthropic, credential.GitHub, credential.OpenAI, credential.Slack}
}

// login is what a credential adds to a request.
type login struct {
	headers, query, body *value.Object
	answer               func(challenge *http.Response) string
}

// selector returns the parameter that names the type of credential, or "".
func selector(args node.Args) string {
	return map[string]string{generic: "genericAuthType", predefined: "nodeCredentialType"}[args.String("authentication")]
}

func findLogin(call *node.Call, args node.Args) (login, error) {
	typ := args.String(selector(args))
	if typ == "" {
		return login{}, nil
	}
	stored, err := call.Scope.Credential(typ)
	if err != nil {
		return login{}, err
	}
	fields := node.Args{Object: stored}
	header := func(name, text string) (login, error) { return login{headers: value.NewObject(name, text)}, nil }
	switch typ {
	case credential.HTTPBasic:
		return header("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(fields.String("user")+":"+fields.String("password"))))
	case credential.HTTPBearer:
		return header("Authorization", "Bearer "+fields.String("token"))
	case credential.HTTPHeader:
		return header(fields.String("name"), fields.String("value"))
	case credential.HTTPQuery:
		return login{query: value.NewObject(fields.String("name"), fields.String("value"))}, nil
	case credential.HTTPDigest:
		return login{answer: answerDigest(fields.String("user"), fields.String("password"))}, nil
	case credential.Anthropic:
		return header("x-api-key", fields.String("apiKey"))
	case credential.OpenAI:
		return header("Authorization", "Bearer "+fields.String("apiKey"))
	case credential.GitHub:
		return header("Authorization", "token "+fields.String("accessToken"))
	case credential.Slack:
		return header("Authorization", "Bearer "+fields.String("accessToken"))
	}
	o, err := value.AsObject(fields.String("json"))
	custom := node.Args{Object: o}
	return login{headers: custom.Nested("headers").Object, query: custom.Nested("qs").Object, body: custom.Nested("body").Object}, err
}

// answerDigest leaves a challenge that it cannot answer, so that the 401 is reported.
func answerDigest(user, password string) func(*http.Response) string {
	return func(response *http.Response) string {
		challenge, err := digest.FindChallenge(response.Header)
		if err != nil {
			return ""
		}
		request := response.Request
		answer, err := digest.Digest(challenge, digest.Options{
			Method: request.Method, URI: request.URL.RequestURI(), GetBody: request.GetBody, Count: 1, Username: user, Password: password,
		})
		if err != nil {
			return ""
		}
		return answer.String()
	}
}
