// The extension methods of objects.
({ refuse }) => {
  const keep = (o, test) => Object.fromEntries(Object.entries(o).filter(([key, v]) => test(v, key)));
  const holding = (text, method) =>
    typeof text === "string" && text ? (v) => typeof v === "string" && v.includes(text) : refuse(`${method}() needs the text to look for`);

  const isBlank = (v) => v == null || v === "" || v === "nil" || (typeof v === "object" && Object.keys(v).length === 0);
  const compacted = (v) => (typeof v === "object" ? compact(v) : v);
  // As in n8n, a list inside comes out as an object.
  const compact = (o) => Object.fromEntries(Object.entries(o).flatMap(([key, v]) => (isBlank(v) ? [] : [[key, compacted(v)]])));

  const formEncode = (v) =>
    encodeURIComponent(String(v).toWellFormed()).replace(/%20|[!'()~]/g, (c) => (c === "%20" ? "+" : "%" + c.charCodeAt(0).toString(16).toUpperCase()));

  return {
    compact,
    keys: Object.keys,
    values: Object.values,
    isEmpty: (o) => Object.keys(o).length === 0,
    isNotEmpty: (o) => Object.keys(o).length > 0,
    hasField: (o, name) => name in o,
    removeField: (o, name) => keep(o, (_, key) => key !== String(name)),
    keepFieldsContaining: (o, text) => keep(o, holding(text, "keepFieldsContaining")),
    removeFieldsContaining(o, text) {
      const holds = holding(text, "removeFieldsContaining");
      return keep(o, (v) => !holds(v));
    },
    urlEncode: (o) => Object.entries(o).map((pair) => pair.map(formEncode).join("=")).join("&"),
    toJsonString: (o) => JSON.stringify(o),
    toInt() {}, toFloat() {}, toBoolean() {}, toDateTime() {},
  };
}
