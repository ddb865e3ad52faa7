package expr

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"path"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/google/uuid"
	"golang.org/x/text/collate"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/nightherd-dev/nightherd/internal/value"
)

const maxRandomBytes = 1 << 20

// compute answers the requests that need none of the step's data. They are the work that the
// modules in lib leave to Go's libraries.
func compute(req request) (any, error) {
	topic, text := req.text(0), req.text(1)
	switch topic {
	case "compile":
		return compileForScript(text), nil
	case "hash":
		return digest(req)
	case "uuid":
		return uuid.NewString(), nil
	case "random":
		return randomBase64(req.number(1))
	case "encode":
		return base64.StdEncoding.EncodeToString([]byte(text)), nil
	case "charset":
		return charsetName(text), nil
	case "decode":
		return decodeText(req.bytes(1), req.text(2))
	case "offset":
		return zoneOffset(text, time.UnixMilli(int64(req.number(2)))), nil
	case "ascii":
		return toASCII(text), nil
	case "compare":
		options := collation{locale: req.text(3), sensitivity: req.text(4), numeric: req.number(5) == 1}
		order, err := compare(text, req.text(2), options)
		return value.Int(order), err
	}
	return nil, fmt.Errorf("there is no topic %q", topic)
}

func randomBase64(size int) (string, error) {
	if size < 0 || size > maxRandomBytes {
		return "", fmt.Errorf("randomBytes takes a size from 0 to %d", maxRandomBytes)
	}
	data := make([]byte, size)
	rand.Read(data)
	return base64.StdEncoding.EncodeToString(data), nil
}

// charsetName returns the standard name of a character set, or "" if the label is unknown.
func charsetName(label string) string {
	charset, _ := htmlindex.Get(label)
	name, _ := htmlindex.Name(charset)
	return name
}

func decodeText(data []byte, label string) (string, error) {
	charset, err := htmlindex.Get(label)
	if err != nil {
		return "", err
	}
	decoded, err := charset.NewDecoder().Bytes(data)
	return string(decoded), err
}

// compileForScript splits a template for $evaluateExpression.
func compileForScript(text string) (parts []any) {
	for _, s := range Compile("="+text, false).segments {
		if !s.isExpression() {
			parts = append(parts, value.NewObject("text", s.text))
		} else {
			parts = append(parts, value.NewObject("source", javaScript(s.text)))
		}
	}
	return parts
}

// digest is given an algorithm, the data and, for an HMAC, a key. It answers in hex.
func digest(req request) (string, error) {
	name := req.text(1)
	algorithm := hashNamed(name)
	if algorithm == nil {
		const known = "md5, sha1, sha224, sha256, sha384, sha512, sha3-256 and sha3-512"
		return "", fmt.Errorf("there is no hash named %q; there are %s", name, known)
	}
	h := algorithm()
	if len(req) > 3 {
		h = hmac.New(algorithm, req.bytes(3))
	}
	h.Write(req.bytes(2))
	return hex.EncodeToString(h.Sum(nil)), nil
}

// hashNamed returns the constructor of a hash, or nil for an unknown name.
func hashNamed(name string) func() hash.Hash {
	switch strings.Replace(name, "sha-", "sha", 1) {
	case "md5":
		return md5.New
	case "sha1":
		return sha1.New
	case "sha224":
		return sha256.New224
	case "sha256":
		return sha256.New
	case "sha384":
		return sha512.New384
	case "sha512":
		return sha512.New
	case "sha3-256":
		return func() hash.Hash { return sha3.New256() }
	case "sha3-512":
		return func() hash.Hash { return sha3.New512() }
	}
	return nil
}

// zones holds the locations that have been loaded, by name.
var zones sync.Map

// zoneOffset returns a time zone's minutes east of UTC. It returns nil if Go knows no zone by
// exactly that name, and the script then asks Intl.
func zoneOffset(name string, at time.Time) any {
	zone, ok := zones.Load(name)
	if !ok {
		location, err := time.LoadLocation(name)
		if err != nil || name != path.Clean(name) {
			return nil
		}
		zones.Store(name, location)
		zone = location
	}
	_, seconds := at.In(zone.(*time.Location)).Zone()
	return value.Float(float64(seconds) / 60)
}

// collation is the options of Intl.Collator.
type collation struct {
	locale, sensitivity string
	numeric             bool
}

// lastCollator is kept because a sort asks for the same collator again and again, and making one is slow.
var lastCollator struct {
	sync.Mutex
	collation
	*collate.Collator
}

// compare orders two strings as Intl.Collator does.
func compare(a, b string, c collation) (int, error) {
	lastCollator.Lock()
	defer lastCollator.Unlock()
	if lastCollator.Collator == nil || lastCollator.collation != c {
		collator, err := newCollator(c)
		if err != nil {
			return 0, err
		}
		lastCollator.collation = c
		lastCollator.Collator = collator
	}
	return lastCollator.CompareString(a, b), nil
}

func newCollator(c collation) (*collate.Collator, error) {
	tag, err := language.Parse(c.locale)
	if err != nil {
		return nil, fmt.Errorf("%q is not a locale", c.locale)
	}
	var options []collate.Option
	switch c.sensitivity {
	case "base":
		options = append(options, collate.Loose)
	case "accent":
		options = append(options, collate.IgnoreCase)
	case "case":
		options = append(options, collate.IgnoreDiacritics)
	}
	if c.numeric {
		options = append(options, collate.Numeric)
	}
	return collate.New(tag, options...), nil
}

// spellings gives the usual ASCII for the lower-case letters and signs that are not simply an
// ASCII letter with an accent. Its rows are Latin, punctuation, Cyrillic and Greek.
const spellings = ` ß=ss æ=ae œ=oe ø=o đ=d ð=d þ=th ł=l ħ=h ı=i ŋ=ng` +
	` ‘=' ’=' ‚=, “=" ”=" „=,, «=<< »=>> –=- —=-- ‐=- •=* ×=x ©=(c) ®=(r) €=EUR` +
	` а=a б=b в=v г=g д=d е=e ё=yo ж=zh з=z и=i й=y к=k л=l м=m н=n о=o п=p р=r с=s т=t у=u ф=f х=h ц=c ч=ch ш=sh щ=shch` +
	` ъ= ы=y ь= э=e ю=yu я=ya є=ie і=i ї=yi ґ=g` +
	` α=a β=v γ=g δ=d ε=e ζ=z η=i θ=th ι=i κ=k λ=l μ=m ν=n ξ=x ο=o π=p ρ=r σ=s ς=s τ=t υ=y φ=f χ=ch ψ=ps ω=o `

// toASCII spells Latin, Greek and Cyrillic text in ASCII. Any other character becomes "?".
func toASCII(text string) string {
	var b strings.Builder
	for _, r := range text {
		if spelled, ok := spell(r); ok {
			b.WriteString(spelled)
			continue
		}
		// Split the character into its letters and accents, and spell those.
		for _, part := range norm.NFKD.String(string(r)) {
			spelled, _ := spell(part)
			b.WriteString(spelled)
		}
	}
	return b.String()
}

// spell returns the ASCII for one character. An accent has none, and an unknown character gives "?".
func spell(r rune) (spelled string, known bool) {
	if r <= unicode.MaxASCII {
		return string(r), true
	}
	_, rest, listed := strings.Cut(spellings, " "+string(unicode.ToLower(r))+"=")
	if !listed && !unicode.Is(unicode.Mn, r) {
		return "?", false
	}
	spelled, _, _ = strings.Cut(rest, " ")
	if spelled != "" && unicode.IsUpper(r) {
		return strings.ToUpper(spelled[:1]) + spelled[1:], true
	}
	return spelled, true
}
