package value

// Box holds a value of this package inside a struct that encoding/json handles.
type Box struct{ Value any }

// MarshalJSON keeps the order of keys, and every digit of a number.
func (b Box) MarshalJSON() ([]byte, error) { return []byte(JSON(b.Value)), nil }

// UnmarshalJSON keeps the order of keys, and every digit of a number.
func (b *Box) UnmarshalJSON(text []byte) (err error) {
	b.Value, err = ParseStored(string(text))
	return err
}
