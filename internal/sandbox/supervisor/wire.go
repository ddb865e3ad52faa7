package supervisor

import (
	"errors"
	"io"
	"time"
)

// A message is its fields in a fixed order. A number is eight bytes, the lowest first. A text
// or a list is its length as a number, and then its bytes or its elements.

// maxLength bounds a text. It is more than a system lets a command be given.
const maxLength = 1 << 28

func (p *Plan) fields() []any {
	return []any{
		&p.Args, &p.Env, &p.Dir, &p.Listen, &p.Sandboxed, &p.BlockSocketFiles, &p.Pinned,
		&p.RlimitThreads, &p.MaxProcesses, &p.MaxThreads, &p.MaxMemory, &p.MemoryDirs, &p.InCgroup,
	}
}

func (r *Report) fields() []any {
	return []any{&r.Failure, &r.ExitCode, &r.Signal, &r.Limit, &r.CPUTime, &r.MaxRSS, &r.Landlock}
}

func (o *Overlay) fields() []any { return []any{&o.Lower, &o.Upper, &o.Work, &o.Target} }

// EncodeOverlays returns what a process with [OverlaysArg] reads: one message for each overlay.
func EncodeOverlays(overlays []Overlay) []byte {
	var b []byte
	for _, o := range overlays {
		b = encode(b, o.fields()...)
	}
	return b
}

// Send writes the plan to a supervisor.
func (p *Plan) Send(control io.Writer) error {
	_, err := control.Write(encode(nil, p.fields()...))
	return err
}

// Receive reads the report of a supervisor.
func (r *Report) Receive(control io.Reader) error { return decode(control, r.fields()...) }

func encode(b []byte, fields ...any) []byte {
	number := func(n int64) {
		for i := range 8 {
			b = append(b, byte(n>>(8*i)))
		}
	}
	for _, field := range fields {
		switch field := field.(type) {
		case *int:
			number(int64(*field))
		case *int64:
			number(*field)
		case *time.Duration:
			number(int64(*field))
		case *bool:
			if *field {
				number(1)
			} else {
				number(0)
			}
		case *string:
			number(int64(len(*field)))
			b = append(b, *field...)
		case *[]string:
			number(int64(len(*field)))
			for _, text := range *field {
				b = encode(b, &text)
			}
		case *[]Pin:
			number(int64(len(*field)))
			for _, pin := range *field {
				b = encode(b, &pin.FD, &pin.Place)
			}
		}
	}
	return b
}

func decode(r io.Reader, fields ...any) error {
	for _, field := range fields {
		n, err := readNumber(r)
		if err != nil {
			return err
		}
		switch field := field.(type) {
		case *int:
			*field = int(n)
		case *int64:
			*field = n
		case *time.Duration:
			*field = time.Duration(n)
		case *bool:
			*field = n != 0
		case *string:
			if n < 0 || n > maxLength {
				return errors.New("a text is too long")
			}
			text := make([]byte, n)
			_, err = io.ReadFull(r, text)
			*field = string(text)
		case *[]string:
			for ; n > 0 && err == nil; n-- {
				var text string
				err = decode(r, &text)
				*field = append(*field, text)
			}
		case *[]Pin:
			for ; n > 0 && err == nil; n-- {
				var pin Pin
				err = decode(r, &pin.FD, &pin.Place)
				*field = append(*field, pin)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readNumber(r io.Reader) (n int64, err error) {
	var digits [8]byte
	_, err = io.ReadFull(r, digits[:])
	for i, digit := range digits {
		n |= int64(digit) << (8 * i)
	}
	return n, err
}
