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

// A value is sent as one byte for its type and eight bytes of payload. For a string the payload is
// the length, and the string follows.
const (
	tagString = 's'
	tagInt    = 'i'
	tagFloat  = 'f'
	tagTrue   = 'T'
	tagFalse  = 'F'
	tagNil    = 'n'
	tagEnd    = '.' // This ends a message.
)

// channel carries messages, each of which is a list of values. JSON would not do, because it has
// no NaN and cannot tell 1 from 1.0.
type channel struct {
	in  *bufio.Reader
	out io.Writer
	// maxBytes limits the total size of the strings in one received message.
	maxBytes int
}

// exchange sends a message and returns the answer.
func (c *channel) exchange(message []any) ([]any, error) {
	var data []byte
	for _, v := range message {
		data = appendValue(data, v)
	}
	data = appendHeader(data, tagEnd, 0)
	if _, err := c.out.Write(data); err != nil {
		return nil, err
	}
	return c.receive()
}

// appendValue encodes v. A value of any other type than these is sent as nil.
func appendValue(data []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return append(appendHeader(data, tagString, uint64(len(v))), v...)
	case int:
		return appendHeader(data, tagInt, uint64(v))
	case float64:
		return appendHeader(data, tagFloat, math.Float64bits(v))
	case bool:
		if v {
			return appendHeader(data, tagTrue, 0)
		}
		return appendHeader(data, tagFalse, 0)
	}
	return appendHeader(data, tagNil, 0)
}

func appendHeader(data []byte, tag byte, payload uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(data, tag), payload)
}

func (c *channel) receive() ([]any, error) {
	var message []any
	var header [9]byte
	bytesLeft := uint64(c.maxBytes)
	for len(message) <= maxValues {
		if _, err := io.ReadFull(c.in, header[:]); err != nil {
			return nil, err
		}
		tag, payload := header[0], binary.LittleEndian.Uint64(header[1:])
		switch tag {
		case tagEnd:
			return message, nil
		case tagString:
			if payload > bytesLeft {
				return nil, errMalformed
			}
			bytesLeft -= payload
			var text strings.Builder
			if _, err := io.CopyN(&text, c.in, int64(payload)); err != nil {
				return nil, err
			}
			message = append(message, text.String())
		case tagInt:
			message = append(message, int(payload))
		case tagFloat:
			message = append(message, math.Float64frombits(payload))
		case tagTrue, tagFalse:
			message = append(message, tag == tagTrue)
		case tagNil:
			message = append(message, nil)
		default:
			return nil, errMalformed
		}
	}
	return nil, errMalformed
}
