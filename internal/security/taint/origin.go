// Package taint has the marks that untrusted data carries.
//
// An [Origin] says where untrusted data came from, and through which nodes. [Marks] give an origin
// for each field of an item, and [Places] for each path that such data was written to. A nil
// *Origin or *Marks means trusted, and every method accepts that. All three are never changed once
// they are made, so they can be shared.
package taint

import (
	"slices"
	"strings"
)

// Origin is the route that untrusted data has taken. It is a list of stops, from the latest back to
// the source.
type Origin struct {
	stop     string
	previous *Origin
}

// From returns the origin of data that comes straight from source.
func From(source string) *Origin { return &Origin{stop: source} }

// Along returns the origin that has the given stops, starting with its source.
func Along(stops []string) *Origin {
	var o *Origin
	for _, stop := range stops {
		o = &Origin{stop: stop, previous: o}
	}
	return o
}

// Then returns the origin of what was made of the data at a further stop.
func (o *Origin) Then(stop string) *Origin {
	if o == nil || o.stop == stop {
		return o
	}
	return &Origin{stop: stop, previous: o}
}

// Source returns where the route begins.
func (o *Origin) Source() string {
	source := ""
	for ; o != nil; o = o.previous {
		source = o.stop
	}
	return source
}

// Stops lists the route, starting with its source. The middle of a long one is left out.
func (o *Origin) Stops() []string {
	const keptAtStart, keptAtEnd = 4, 5
	var stops []string
	for ; o != nil; o = o.previous {
		stops = append(stops, o.stop)
	}
	slices.Reverse(stops)
	if len(stops) > keptAtStart+1+keptAtEnd {
		return slices.Replace(stops, keptAtStart, len(stops)-keptAtEnd, "…")
	}
	return stops
}

// String returns the route for a message.
func (o *Origin) String() string { return strings.Join(o.Stops(), " → ") }
