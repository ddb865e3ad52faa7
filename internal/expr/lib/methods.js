// n8n's extension methods. No prototype has them: an expression's a.first() was
// rewritten as __method(a, "first")(), which also works when a is null.
({ refuse, load }) => {
  const isISOTimestamp = (text) => text.length === 24 && text[23] === "Z" && new Date(text).toJSON() === text;
  const kindOf = (v) => {
    if (Array.isArray(v)) return "arrays";
    if (v instanceof Date || v?.isLuxonDateTime) return "dates";
    return v === null ? undefined : { string: "strings", number: "numbers", boolean: "booleans", object: "objects" }[typeof v];
  };
  const booleans = { toBoolean: (b) => b, toInt: Number, toFloat: Number, toNumber: Number, toDateTime() {} };
  const forAnyValue = { isEmpty: (v) => !v, isNotEmpty: (v) => !!v };
  const extension = (v, name) => {
    const kind = kindOf(v);
    const method = kind && (kind === "booleans" ? booleans : load(kind))[name];
    return method && ((...args) => method(v, ...args));
  };

  const __method = (v, name, optional) => {
    const native = typeof v?.[name] === "function" && v[name].bind(v);
    if (native && Object.hasOwn(v, name)) return native; // An own method wins, as with $input.first or Math.round.
    // As in n8n, what toISOString() writes counts as a date.
    const found = (typeof v === "string" && !name.startsWith("toDate") && isISOTimestamp(v) && extension(new Date(v), name)) ||
      extension(v, name) || native || forAnyValue[name]?.bind(null, v);
    if (found || optional) return found;
    refuse(v == null ? `${name}() was called on ${v}; to allow that, write ?.${name}()` : `${kindOf(v) ?? "functions"} have no method ${name}()`);
  };
  // __maybe stands for "?.": it skips the rest of a chain when v is null or undefined.
  return { __method, __maybe: (v, rest) => (v == null ? undefined : rest(v)) };
}
