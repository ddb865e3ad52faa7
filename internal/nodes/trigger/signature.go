package trigger

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
	"github.com/nightherd-dev/nightherd/internal/workflow"
)

// signedReceiver checks the signature of a request's body against a key, and then reads the event in it.
type signedReceiver func(r *node.Request, key string, body []byte) node.Delivery

// signedEndpoint takes the requests of a service, such as GitHub or Slack, that signs them with a
// field of a credential.
func signedEndpoint(path, credentialType, field string, receive signedReceiver) *node.Endpoint {
	return &node.Endpoint{
		Path:    path,
		Methods: []string{http.MethodPost},
		Ready: func(find node.FindCredential) error {
			_, err := signingSecret(find, credentialType, field)
			return err
		},
		Receive: func(_ context.Context, r *node.Request) (node.Delivery, error) {
			key, err := signingSecret(r.Credential, credentialType, field)
			if err != nil {
				return node.Delivery{}, err
			}
			body, err := r.Content()
			if err != nil {
				return node.Delivery{}, err
			}
			return receive(r, key, body), nil
		},
	}
}

// servicePath returns the address of a service's trigger. Without a path parameter, a node that
// was exported from n8n keeps the address that n8n gave it.
func servicePath(workflowID string, n *workflow.Node, args node.Args, service string) string {
	if n.WebhookID != "" {
		return cmp.Or(configuredPath(args), n.WebhookID+"/webhook")
	}
	return cmp.Or(configuredPath(args), workflowID+"/"+service)
}

// signingSecret returns the field of a credential that signatures are checked with.
func signingSecret(find node.FindCredential, credentialType, field string) (string, error) {
	fields, err := find(credentialType)
	if err != nil {
		return "", err
	}
	if !fields.Has(field) {
		return "", fmt.Errorf("the %s credential has no %s, and no request is taken unsigned", credentialType, field)
	}
	return value.Text(fields.Get(field)), nil
}

// sign returns the HMAC-SHA256 of the parts, in hexadecimal.
func sign(key string, parts ...[]byte) string {
	mac := hmac.New(sha256.New, []byte(key))
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// equalSecrets compares hashes, so that the time it takes does not even reveal a secret's length.
func equalSecrets(a, b string) bool {
	hashA := sha256.Sum256([]byte(a))
	hashB := sha256.Sum256([]byte(b))
	return hmac.Equal(hashA[:], hashB[:])
}

func parseEvent(body []byte) (node.Args, error) {
	parsed, err := parseJSON(body)
	if err != nil {
		return node.Args{}, err
	}
	event, isObject := parsed.(*value.Object)
	if !isObject {
		return node.Args{}, errors.New("expected a JSON object")
	}
	return node.Args{Object: event}, nil
}

// ignoreEvent acknowledges an event without starting anything, so that the service does not send it again.
func ignoreEvent() node.Delivery {
	return refuse(http.StatusOK, "the workflow does not wait for this event")
}
