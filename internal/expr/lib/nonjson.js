// Packs an expression's result that JSON cannot hold, such as a date, a Map or Infinity. Go gets
// "u" and a JSON pair: the value, and how it is written among text.
({ refuse, pack }) => (v) => {
  if (typeof v === "function") refuse("it gives a function; to call it, add ()");
  if (typeof v === "bigint") return String(v);
  let text = Number.isNaN(v) ? "" : typeof v.toString === "function" ? String(v) : "[object Object]";
  if (v instanceof Date && !isNaN(v)) {
    // V8 names the zone here, and QuickJS does not.
    text += ` (${new Intl.DateTimeFormat("en-US", { timeZoneName: "long" }).formatToParts(v).at(-1).value})`;
  }
  return "u" + pack([v.isLuxonDateTime ? text : v, text]);
}
