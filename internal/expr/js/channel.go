package js

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strings"
)

// maxValues is the most that one message holds.
const maxValues = 1 << 10

var errMalformed = errors.New("it sent a malformed message")

// channel carries messages, each a list of values. A value is a letter for its type and
// eight bytes, and for a string that many more. JSON would not do: it has no NaN, and
// cannot tell 1 from 1.0.
type channel struct {
	in       *bufio.Reader
	out      io.Writer
	maxBytes int // of the strings in one message
}

func (c *channel) exchange(m []any) ([]any, error) {
	var b []byte
	put := func(typ byte, n uint64) { b = binary.LittleEndian.AppendUint64(append(b, typ), n) }
	for _, v := range m {
		switch v := v.(type) {
		case string:
			put('s', uint64(len(v)))
			b = append(b, v...)
		case int:
			put('i', uint64(v))
		case float64:
			put('f', math.Float64bits(v))
		case bool:
			put(map[bool]byte{true: 'T', false: 'F'}[v], 0)
		default:
			put('n', 0)
		}
	}
	put('.', 0)
	if _, err := c.out.Write(b); err != nil {
		return nil, err
	}
	return c.receive()
}

func (c *channel) receive() (m []any, err error) {
	var head [9]byte
	for room := uint64(c.maxBytes); len(m) <= maxValues; {
		if _, err := io.ReadFull(c.in, head[:]); err != nil {
			return nil, err
		}
		switch n := binary.LittleEndian.Uint64(head[1:]); {
		case head[0] == '.':
			return m, nil
		case head[0] == 's' && n <= room:
			var text strings.Builder
			if _, err := io.CopyN(&text, c.in, int64(n)); err != nil {
				return nil, err
			}
			m, room = append(m, text.String()), room-n
		case head[0] == 'i':
			m = append(m, int(n))
		case head[0] == 'f':
			m = append(m, math.Float64frombits(n))
		case head[0] == 'T', head[0] == 'F':
			m = append(m, head[0] == 'T')
		case head[0] == 'n':
			m = append(m, nil)
		default:
			return nil, errMalformed
		}
	}
	return nil, errMalformed
}
