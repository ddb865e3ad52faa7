// The extension methods of numbers.
({ refuse, load }) => {
  const whole = (n, method) => (Number.isInteger(n) ? n : refuse(`${method}() needs a whole number, not ${n}`));
  const round = (n, digits = 0) => Number(n.toFixed(digits));
  const excelEpoch = 25569; // the day that Excel calls 1 January 1970
  const toMillis = { ms: (n) => n, s: (n) => n * 1000, us: (n) => n / 1000, excel: (n) => (n - excelEpoch) * 86400 * 1000 };
  return {
    abs: Math.abs, ceil: Math.ceil, floor: Math.floor, isInteger: Number.isInteger, round,
    format: (n, locales, options) => n.toLocaleString(locales, options),
    isEven: (n) => whole(n, "isEven") % 2 === 0,
    isOdd: (n) => whole(n, "isOdd") % 2 !== 0,
    toBoolean: (n) => n !== 0,
    toInt: (n) => round(n),
    toFloat: (n) => n,
    toDateTime: (n, unit = "ms") =>
      Object.hasOwn(toMillis, unit)
        ? load("luxon").DateTime.fromMillis(toMillis[unit](n))
        : refuse(`toDateTime() counts in "ms", "s", "us" or "excel", not "${unit}"`),
  };
}
