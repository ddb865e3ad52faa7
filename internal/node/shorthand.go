package node

// Flag describes a boolean parameter that is false by default.
func Flag(name, doc string) Param {
	return Param{Name: name, Kind: Boolean, Default: false, Doc: doc}
}

// ObjectOf describes the elements of a list as objects with the given fields. It is for [Param.Of].
func ObjectOf(fields ...Param) *Param {
	return &Param{Kind: Object, Fields: fields}
}
