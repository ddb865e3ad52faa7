package taint

import "slices"

// Stops lists the way from its source, as [Origin.String] shows it.
func (o *Origin) Stops() (stops []string) {
	for ; o != nil; o = o.from {
		stops = append(stops, o.stop)
	}
	if slices.Reverse(stops); len(stops) > 10 {
		stops = slices.Replace(stops, 4, len(stops)-5, "…")
	}
	return stops
}

// Along returns the origin that has the given stops.
func Along(stops []string) (o *Origin) {
	for _, stop := range stops {
		o = &Origin{stop, o}
	}
	return o
}

// Parts returns what [Mark] takes to make the same marks. The map must not be changed.
func (m *Marks) Parts() (rest *Origin, fields map[string]*Origin) { return m.rest, m.fields }

// All yields each place's path and origin.
func (ps Places) All(yield func(string, *Origin) bool) {
	for _, p := range ps {
		if !yield(p.path, p.origin) {
			return
		}
	}
}
