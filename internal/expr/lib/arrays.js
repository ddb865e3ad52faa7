// The extension methods of arrays.
({ refuse, load }) => {
  const isObject = (v) => typeof v === "object" && v !== null;
  const numbers = (list, method) => (list.every((v) => typeof v === "number") ? list : refuse(`${method}() needs a list of numbers`));
  const other = (list, method) => (Array.isArray(list) ? list : refuse(`${method}() takes a list`));
  const sum = (list, method) => numbers(list, method).reduce((a, b) => a + b, 0);

  // Equal values have the same fingerprint, so sets of them take linear time.
  const fingerprint = (v) => {
    if (!isObject(v)) return typeof v === "string" ? JSON.stringify(v) : String(v);
    if (Array.isArray(v)) return `[${v.map(fingerprint)}]`;
    if (typeof v.toJSON === "function") return `<${fingerprint(v.toJSON())}>`;
    return `{${Object.keys(v).sort().map((key) => JSON.stringify(key) + fingerprint(v[key]))}}`;
  };
  const unique = (list, ...fields) => {
    const seen = new Set();
    return list.filter((v) => seen.size < seen.add(fingerprint(fields.length && isObject(v) ? fields.map((f) => v[f]) : v)).size);
  };
  const sift = (list, others, wanted) => {
    const set = new Set(others.map(fingerprint));
    return unique(list.filter((v) => set.has(fingerprint(v)) === wanted));
  };

  // Of two fields with one name, the earlier wins.
  const combine = (objects) => {
    const fields = new Map();
    for (const [key, v] of objects.filter(isObject).flatMap(Object.entries)) if (!fields.has(key)) fields.set(key, v);
    return Object.fromEntries(fields);
  };
  // Within a pair of elements the left one wins, and among pairs the later.
  const pairwise = (left, right, takes) =>
    Object.fromEntries(Array.from({ length: Math.max(left.length, right.length) }, (_, i) => [left[i], right[i]])
      .filter((pair) => pair.every(takes)).flatMap((pair) => Object.entries(combine(pair))));

  const chunk = (list, size) =>
    typeof size === "number" && size > 0
      ? Array.from({ length: Math.ceil(list.length / size) }, (_, i) => list.slice(i * size, (i + 1) * size))
      : refuse("chunk() takes a size above 0");

  return {
    chunk, unique, removeDuplicates: unique,
    first: (list) => list[0],
    last: (list) => list.at(-1),
    randomItem: (list) => list[Math.floor(Math.random() * list.length)],
    isEmpty: (list) => list.length === 0,
    isNotEmpty: (list) => list.length > 0,
    reverse: (list) => list.toReversed(),
    append: (list, ...more) => [...list, ...more],
    sum: (list) => sum(list, "sum"),
    average: (list) => sum(list, "average") / (list.length || 1),
    min: (list) => numbers(list, "min").reduce((a, b) => Math.min(a, b), Infinity),
    max: (list) => numbers(list, "max").reduce((a, b) => Math.max(a, b), -Infinity),
    union: (list, others) => unique([...list, ...other(others, "union")]),
    difference: (list, others) => sift(list, other(others, "difference"), false),
    intersection: (list, others) => sift(list, other(others, "intersection"), true),
    compact: (list) => Object.values(load("objects").compact(list)),
    merge: (list, others) =>
      others === undefined ? combine(list.filter((v) => !Array.isArray(v))) : pairwise(list, other(others, "merge"), (v) => typeof v === "object"),
    mergeIntoObject: (list, others) => pairwise(list, other(others, "mergeIntoObject"), () => true),
    pluck(list, ...fields) {
      if (fields.length === 0) return list;
      return list.filter(isObject).flatMap((o) => {
        const found = Object.keys(o).filter((key) => fields.includes(key)).map((key) => o[key]);
        return found.length > 1 ? [found] : found;
      });
    },
    smartJoin(list, key, value) {
      if (![key, value].every((name) => typeof name === "string" && name)) refuse("smartJoin() takes the field with the names, and the field with the values");
      return Object.fromEntries(list.filter((o) => isObject(o) && Object.hasOwn(o, key) && Object.hasOwn(o, value)).map((o) => [o[key], o[value]]));
    },
    renameKeys(list, ...names) {
      if (names.length === 0 || names.length % 2) refuse("renameKeys() takes pairs of names, the old and the new");
      const rename = (o, [from, to]) => {
        if (!Object.hasOwn(o, from)) return o;
        const { [from]: v, ...rest } = o;
        return { ...rest, [to]: v };
      };
      return list.map((v) => (isObject(v) ? chunk(names, 2).reduce(rename, v) : v));
    },
    toJsonString: (list) => JSON.stringify(list),
    toInt() {}, toFloat() {}, toBoolean() {}, toDateTime() {},
  };
}
