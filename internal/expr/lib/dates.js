// The extension methods of Luxon's DateTime and of Date.
({ refuse, load }) => {
  const { DateTime } = load("luxon");
  const toDateTime = (v) => (typeof v === "string" ? load("strings").toDateTime(v) : v?.isLuxonDateTime ? v : DateTime.fromJSDate(v));

  const units = ["millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year"];
  const short = { ms: "millisecond", sec: "second", min: "minute", hr: "hour" };
  const unit = (name) => {
    const singular = String(name).replace(/(?<=..)s$/, "");
    return short[singular] ?? (units.includes(singular) ? singular : name);
  };
  const span = (...args) => (args.length === 1 ? args[0] : { [unit(args[1] ?? "minute")]: args[0] ?? 0 });

  const diffTo = (date, other, names = "days") => {
    const wanted = [names].flat();
    for (const name of wanted) if (!units.includes(unit(name))) refuse(`"${name}" is not a unit of time; there are ${units.join("s, ")}s`);
    const difference = date.diff(toDateTime(other), wanted.length ? wanted : "days");
    return wanted.length > 1 ? difference.toObject() : difference.as(wanted[0] ?? "days");
  };

  const methods = {
    diffTo,
    diffToNow: (date, names) => diffTo(date, DateTime.now(), names),
    beginningOf: (date, name = "week") => date.startOf(unit(name)),
    endOfMonth: (date) => date.endOf("month"),
    plus: (date, ...args) => date.plus(span(...args)),
    minus: (date, ...args) => date.minus(span(...args)),
    extract: (date, part = "week") => date.get({ week: "weekNumber", yearDayNumber: "ordinal" }[part] ?? unit(part)),
    format: (date, format, options) => date.toFormat(format, options),
    isBetween(date, ...ends) {
      if (ends.length !== 2) refuse("isBetween() takes two dates");
      const [a, b] = ends.map((end) => (typeof end === "string" ? Date.parse(end) : typeof end === "object" && end ? +end : NaN));
      return isNaN(a + b) ? undefined : Math.min(a, b) < date && date < Math.max(a, b);
    },
    isInLast: (date, amount, name) => DateTime.now().minus(span(amount, name)) <= date && date <= DateTime.now(),
    isDst: (date) => date.isInDST,
    isWeekend: (date) => date.weekday > 5,
    toInt: Number,
    toFloat: Number,
    toBoolean() {},
    isEmpty: () => false,
    isNotEmpty: () => true,
  };
  // The methods above work on a DateTime. When one is called on a Date, a DateTime result becomes a Date too.
  const forBoth = (method) => (date, ...args) => {
    const result = method(toDateTime(date), ...args);
    return date instanceof Date && result?.isLuxonDateTime ? result.toJSDate() : result;
  };
  return { ...Object.fromEntries(Object.entries(methods).map(([name, method]) => [name, forBoth(method)])), toDateTime };
}
