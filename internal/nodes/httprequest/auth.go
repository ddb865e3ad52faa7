package httprequest

import (
	"encoding/base64"
	"net/http"

	"github.com/icholy/digest"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

// These are the values of the parameter authentication with which a request uses a credential. A
// generic credential is a way to log in to any server, and a predefined one belongs to a vendor.
const (
	genericAuth    = "genericCredentialType"
	predefinedAuth = "predefinedCredentialType"
)

func genericCredentialTypes() []string {
	return []string{
		credential.HTTPBasic, credential.HTTPBearer, credential.HTTPCustom,
		credential.HTTPDigest, credential.HTTPHeader, credential.HTTPQuery,
	}
}

func vendorCredentialTypes() []string {
	return []string{credential.Anthropic, credential.GitHub, credential.OpenAI, credential.Slack}
}

// predefinedCredentialTypes has two generic types too. n8n's editor does not offer them there, but n8n runs with them.
func predefinedCredentialTypes() []string {
	return append(vendorCredentialTypes(), credential.HTTPBearer, credential.HTTPHeader)
}

// credentialTypeParam returns the parameter that names the type of credential, or "" if none is used.
func credentialTypeParam(args node.Args) string {
	switch args.String("authentication") {
	case genericAuth:
		return "genericAuthType"
	case predefinedAuth:
		return "nodeCredentialType"
	}
	return ""
}

// credentialType returns the type of credential that a request uses, or "" if it uses none.
func credentialType(args node.Args) string { return args.String(credentialTypeParam(args)) }

// auth is what a credential adds to a request. The zero value adds nothing.
type auth struct {
	headers, query, body *value.Object
	answerChallenge      func(challenge *http.Response) string
}

func readAuth(call *node.Call, args node.Args) (auth, error) {
	typ := credentialType(args)
	if typ == "" {
		return auth{}, nil
	}
	stored, err := call.Scope.Credential(typ)
	if err != nil {
		return auth{}, err
	}
	fields := node.Args{Object: stored}
	switch typ {
	case credential.HTTPBasic:
		login := fields.String("user") + ":" + fields.String("password")
		return headerAuth("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login))), nil
	case credential.HTTPBearer:
		return headerAuth("Authorization", "Bearer "+fields.String("token")), nil
	case credential.HTTPHeader:
		return headerAuth(fields.String("name"), fields.String("value")), nil
	case credential.HTTPQuery:
		return auth{query: value.NewObject(fields.String("name"), fields.String("value"))}, nil
	case credential.HTTPDigest:
		return digestAuth(fields.String("user"), fields.String("password")), nil
	case credential.Anthropic:
		return headerAuth("x-api-key", fields.String("apiKey")), nil
	case credential.OpenAI:
		return headerAuth("Authorization", "Bearer "+fields.String("apiKey")), nil
	case credential.GitHub:
		return headerAuth("Authorization", "token "+fields.String("accessToken")), nil
	case credential.Slack:
		return headerAuth("Authorization", "Bearer "+fields.String("accessToken")), nil
	}
	return customAuth(fields.String("json"))
}

func headerAuth(name, text string) auth { return auth{headers: value.NewObject(name, text)} }

// customAuth reads the JSON of a custom credential, which may have "headers", "qs" and "body".
func customAuth(json string) (auth, error) {
	object, err := value.AsObject(json)
	if err != nil {
		return auth{}, err
	}
	custom := node.Args{Object: object}
	return auth{
		headers: custom.Nested("headers").Object,
		query:   custom.Nested("qs").Object,
		body:    custom.Nested("body").Object,
	}, nil
}

// digestAuth gives no answer to a challenge that it does not understand, so the 401 is reported.
func digestAuth(user, password string) auth {
	answer := func(response *http.Response) string {
		challenge, err := digest.FindChallenge(response.Header)
		if err != nil {
			return ""
		}
		credentials, err := digest.Digest(challenge, digest.Options{
			Method:   response.Request.Method,
			URI:      response.Request.URL.RequestURI(),
			GetBody:  response.Request.GetBody,
			Count:    1,
			Username: user,
			Password: password,
		})
		if err != nil {
			return ""
		}
		return credentials.String()
	}
	return auth{answerChallenge: answer}
}
