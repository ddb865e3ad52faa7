package credential

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/golang-jwt/jwt/v5"

	"github.com/nightherd-dev/nightherd/internal/value"
)

// JWT is the type of credential that checks and signs JSON Web Tokens.
const JWT = "jwtAuth"

func jwtType() Type {
	return Type{Name: JWT, checkTogether: checkJWT, Fields: []Field{
		{Name: "algorithm", Prompt: "Algorithm (empty for HS256)"},
		{Name: "secret", Prompt: "Shared secret, for HS256 to HS512", Secret: true, check: checkOneLine, keepSpaces: true},
		{Name: "publicKey", Prompt: "File with the public key, to check the others (may be empty)", File: true},
		{Name: "privateKey", Prompt: "File with the private key, to sign them (may be empty)", Secret: true, File: true},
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
func JWTKey(fields *value.Object, signing bool) (jwt.SigningMethod, any, error) {
	name := cmp.Or(value.Text(fields.Get("algorithm")), "HS256")
	method := jwt.GetSigningMethod(name)
	if method == nil || !slices.Contains([]string{"HS", "RS", "PS", "ES"}, name[:2]) {
		return nil, nil, errors.New("algorithm: expected HS, RS, PS or ES and then 256, 384 or 512")
	}
	family := name[:2]
	field := jwtKeyField(family, signing)
	text := value.Text(fields.Get(field))
	if text == "" {
		return nil, nil, fmt.Errorf("%s: it is required for %s", field, name)
	}
	key, err := parseJWTKey(family, signing, []byte(text))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: expected a key for %s, as PEM", field, name)
	}
	return method, key, nil
}

func jwtKeyField(family string, signing bool) string {
	switch {
	case family == "HS":
		return "secret"
	case signing:
		return "privateKey"
	}
	return "publicKey"
}

func parseJWTKey(family string, signing bool, text []byte) (any, error) {
	switch {
	case family == "HS":
		return text, nil
	case family == "ES" && signing:
		return jwt.ParseECPrivateKeyFromPEM(text)
	case family == "ES":
		return jwt.ParseECPublicKeyFromPEM(text)
	case signing:
		return jwt.ParseRSAPrivateKeyFromPEM(text)
	}
	return jwt.ParseRSAPublicKeyFromPEM(text)
}
