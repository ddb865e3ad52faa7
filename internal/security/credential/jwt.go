package credential

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/golang-jwt/jwt/v5"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// JWT is the type of credential that checks and signs JSON Web Tokens.
const JWT = "jwtAuth"

func jwtType() Type {
	together := func(string) error { return nil } // see checkJWT
	return Type{JWT, []Field{
		{Name: "algorithm", Prompt: "Algorithm (empty for HS256)", check: together},
		{Name: "secret", Prompt: "Shared secret, for HS256 to HS512", Secret: true, check: checkKey, keepSpaces: true},
		{Name: "publicKey", Prompt: "File with the public key, to check the others (may be empty)", File: true, check: together},
		{Name: "privateKey", Prompt: "File with the private key, to sign them (may be empty)", Secret: true, File: true, check: together},
	}}
}

func checkJWT(fields *value.Object) error {
	_, _, err := JWTKey(fields, fields.Has("privateKey"))
	if err == nil && fields.Has("publicKey") {
		_, _, err = JWTKey(fields, false)
	}
	return err
}

// JWTKey returns the algorithm of a [JWT] credential, and its key for signing or for checking.
func JWTKey(fields *value.Object, signing bool) (method jwt.SigningMethod, key any, err error) {
	name, field := cmp.Or(value.Text(fields.Get("algorithm")), "HS256"), "publicKey"
	if method = jwt.GetSigningMethod(name); method == nil || name[1] != 'S' {
		return nil, nil, errors.New("algorithm: expected HS, RS, PS or ES and then 256, 384 or 512")
	}
	if name[0] == 'H' {
		field = "secret"
	} else if signing {
		field = "privateKey"
	}
	switch text := []byte(value.Text(fields.Get(field))); {
	case len(text) == 0:
		return nil, nil, fmt.Errorf("%s: it is required for %s", field, name)
	case name[0] == 'H':
		key = text
	case name[0] == 'E' && signing:
		key, err = jwt.ParseECPrivateKeyFromPEM(text)
	case name[0] == 'E':
		key, err = jwt.ParseECPublicKeyFromPEM(text)
	case signing:
		key, err = jwt.ParseRSAPrivateKeyFromPEM(text)
	default:
		key, err = jwt.ParseRSAPublicKeyFromPEM(text)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: expected a key for %s, as PEM", field, name)
	}
	return method, key, nil
}
