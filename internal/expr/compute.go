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

// compute answers the questions that are about no step: the work that the modules
// leave to Go's libraries.
func compute(q question) (any, error) {
	switch text := q.text(1); q.text(0) {
	case "compile":
		return compileForScript(text), nil
	case "hash":
		return digest(q)
	case "uuid":
		return uuid.NewString(), nil
	case "random":
		if n := q.number(1); n >= 0 && n <= maxRandomBytes {
			data := make([]byte, n)
			rand.Read(data)
			return base64.StdEncoding.EncodeToString(data), nil
		}
		return nil, fmt.Errorf("randomBytes takes a size from 0 to %d", maxRandomBytes)
	case "encode":
		return base64.StdEncoding.EncodeToString([]byte(text)), nil
	case "charset":
		charset, _ := htmlindex.Get(text)
		name, _ := htmlindex.Name(charset) // an unknown one has none
		return name, nil
	case "decode":
		charset, err := htmlindex.Get(q.text(2))
		if err != nil {
			return nil, err
		}
		decoded, err := charset.NewDecoder().Bytes(q.bytes(1))
		return string(decoded), err
	case "offset":
		return zoneOffset(text, time.UnixMilli(int64(q.number(2)))), nil
	case "ascii":
		return toASCII(text), nil
	case "compare":
		order, err := compare(text, q.text(2), collation{q.text(3), q.text(4), q.number(5) == 1})
		return value.Int(order), err
	}
	return nil, fmt.Errorf("there is no topic %q", q.text(0))
}

// compileForScript splits a template for $evaluateExpression.
func compileForScript(text string) (parts []any) {
	for _, s := range Compile("="+text, false).segments {
		if s.function == "" {
			parts = append(parts, value.NewObject("text", s.text))
		} else {
			parts = append(parts, value.NewObject("source", javaScript(s.text)))
		}
	}
	return parts
}

// digest is given an algorithm, the data and perhaps a key, and answers in hex.
func digest(q question) (string, error) {
	algorithm := map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
		"sha3-256": func() hash.Hash { return sha3.New256() }, "sha3-512": func() hash.Hash { return sha3.New512() },
	}[strings.Replace(q.text(1), "sha-", "sha", 1)]
	if algorithm == nil {
		return "", fmt.Errorf("there is no hash named %q; there are md5, sha1, sha224, sha256, sha384, sha512, sha3-256 and sha3-512", q.text(1))
	}
	h := algorithm()
	if len(q) > 3 {
		h = hmac.New(algorithm, q.bytes(3))
	}
	h.Write(q.bytes(2))
	return hex.EncodeToString(h.Sum(nil)), nil
}

// zones holds the locations that have been loaded, by name.
var zones sync.Map

// zoneOffset returns minutes east of UTC, or nil for a name that Go spells differently.
func zoneOffset(name string, at time.Time) any {
	zone, ok := zones.Load(name)
	if !ok {
		var err error
		if zone, err = time.LoadLocation(name); err != nil || name != path.Clean(name) {
			return nil
		}
		zones.Store(name, zone)
	}
	_, seconds := at.In(zone.(*time.Location)).Zone()
	return value.Float(float64(seconds) / 60)
}

// collation is the options of Intl.Collator.
type collation struct {
	locale, sensitivity string
	numeric             bool
}

// A sort asks for the same collator again and again, and making one is slow.
var lastCollator struct {
	sync.Mutex
	collation
	*collate.Collator
}

func compare(a, b string, c collation) (int, error) {
	last := &lastCollator
	last.Lock()
	defer last.Unlock()
	if last.Collator == nil || last.collation != c {
		tag, err := language.Parse(c.locale)
		if err != nil {
			return 0, fmt.Errorf("%q is not a locale", c.locale)
		}
		options := map[string][]collate.Option{
			"base": {collate.Loose}, "accent": {collate.IgnoreCase}, "case": {collate.IgnoreDiacritics},
		}[c.sensitivity]
		if c.numeric {
			options = append(options, collate.Numeric)
		}
		last.collation, last.Collator = c, collate.New(tag, options...)
	}
	return last.CompareString(a, b), nil
}

// spellings gives, for each small letter or sign that is not ASCII with accents,
// the usual ASCII for it.
const spellings = ` ß=ss æ=ae œ=oe ø=o đ=d ð=d þ=th ł=l ħ=h ı=i ŋ=ng ‘=' ’=' ‚=, “=" ”=" „=,, «=<< »=>> –=- —=-- ‐=- •=* ×=x ©=(c) ®=(r) €=EUR` +
	` а=a б=b в=v г=g д=d е=e ё=yo ж=zh з=z и=i й=y к=k л=l м=m н=n о=o п=p р=r с=s т=t у=u ф=f х=h ц=c ч=ch ш=sh щ=shch ъ= ы=y ь= э=e ю=yu я=ya` +
	` є=ie і=i ї=yi ґ=g α=a β=v γ=g δ=d ε=e ζ=z η=i θ=th ι=i κ=k λ=l μ=m ν=n ξ=x ο=o π=p ρ=r σ=s ς=s τ=t υ=y φ=f χ=ch ψ=ps ω=o `

// toASCII spells Latin, Greek and Cyrillic text in ASCII. The rest becomes "?".
func toASCII(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r <= unicode.MaxASCII {
			b.WriteRune(r)
		} else if spelled, ok := spell(r); ok {
			b.WriteString(spelled)
		} else {
			for _, part := range norm.NFKD.String(string(r)) {
				spelled, _ := spell(part)
				b.WriteString(spelled)
			}
		}
	}
	return b.String()
}

func spell(r rune) (_ string, known bool) {
	if r <= unicode.MaxASCII {
		return string(r), true
	}
	_, rest, known := strings.Cut(spellings, " "+string(unicode.ToLower(r))+"=")
	spelled, _, _ := strings.Cut(rest, " ")
	switch {
	case !known && !unicode.Is(unicode.Mn, r):
		return "?", false
	case spelled != "" && unicode.IsUpper(r):
		return strings.ToUpper(spelled[:1]) + spelled[1:], true
	}
	return spelled, true
}
