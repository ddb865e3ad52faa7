// Luxon, in the workflow's timezone. A runtime serves only one workflow.
({ ask, load }) => {
  load("intl");
  __load("luxon");
  const { DateTime, Duration, Interval, Settings } = __luxon;
  const { timezone } = ask("facts");
  Settings.defaultZone = timezone;
  return {
    DateTime, Duration, Interval,
    get $now() { return DateTime.now(); },
    get $today() { return DateTime.now().startOf("day"); },

    // Reads any usual way of writing a moment, and keeps its offset. It may be invalid.
    read(text) {
      for (const parse of ["fromISO", "fromHTTP", "fromRFC2822", "fromSQL"]) {
        const date = DateTime[parse](text.trim(), { setZone: true });
        if (date.isValid) return date;
      }
      return DateTime.fromJSDate(new Date(text));
    },
  };
}
