// Intl. Dates and numbers have data for American English only. The library beneath
// would answer in that for any locale, so the others are refused here.
({ refuse }) => {
  delete globalThis.Intl; // Remove the lazy getter that loaded this module.
  __load("intl");
  const { Intl } = globalThis;
  const first = (locales) => [locales ?? []].flat()[0];
  const english = (locales) => {
    const locale = first(locales);
    if (locale !== undefined && !/^(default|en(-us)?(-u(-ca-gregory|-ca-iso8601|-nu-latn)+)?)$/i.test(locale)) {
      refuse(`the locale "${locale}" is not supported, only en-US; spell the format out, as in toFormat("dd.MM.yyyy")`);
    }
  };
  const guarded = (f) =>
    new Proxy(f, {
      apply: (_, self, args) => (english(args[0]), f.apply(self, args)),
      construct: (_, args) => (english(args[0]), new f(...args)),
    });
  for (const [owner, names] of [
    [Intl, ["DateTimeFormat", "NumberFormat"]],
    [Date.prototype, ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]],
    [Number.prototype, ["toLocaleString"]],
    [BigInt.prototype, ["toLocaleString"]],
  ]) {
    for (const name of names) owner[name] = guarded(owner[name]);
  }

  // Comparing strings works for every locale, because Go does it.
  const compare = (a, b, locales, { sensitivity = "variant", numeric = false } = {}) =>
    +__ask("compare", String(a), String(b), String(first(locales) ?? "en"), sensitivity, +numeric);
  Intl.Collator = function (locales, options) {
    return { compare: (a, b) => compare(a, b, locales, options) };
  };
  String.prototype.localeCompare = function (other, locales, options) {
    return compare(this, other, locales, options);
  };

  Intl.ListFormat = function (locales, { type = "conjunction", style = "long" } = {}) {
    english(locales);
    const word = { disjunction: "or ", conjunction: { long: "and ", short: "& " }[style] }[type];
    const comma = type === "unit" && style === "narrow" ? " " : ", ";
    return {
      format([...list]) {
        if (!word || list.length < 2) return list.join(comma);
        const last = word + list.pop();
        return list.length === 1 ? `${list[0]} ${last}` : [...list, last].join(comma);
      },
    };
  };
  return { Intl };
}
