// The functions that only expressions have.
({ refuse, load }) => {
  const average = (...numbers) => load("arrays").average(numbers);
  const not = (v) => !v;
  return {
    average, not, $average: average, $not: not, min: Math.min, max: Math.max,
    numberList: (from, to) => Array.from({ length: Math.abs(to - from) + 1 }, (_, i) => (from < to ? from + i : from - i)),
    zip: (keys, values) =>
      Array.isArray(keys) && Array.isArray(values) && keys.length === values.length
        ? Object.fromEntries(keys.map((key, i) => [key, values[i]]))
        : refuse("zip() takes two lists of the same length"),
    toPathSegment: (v) => (/^\.{0,2}$/.test(v ?? "") ? refuse(`"${v}" cannot be a segment of a path`) : encodeURIComponent(v)),
  };
}
