// Luxon, in the workflow's timezone. A runtime serves only one workflow.
(core) => {
  const { ask, load } = core;
  load("intl");
  __load("luxon");
  const { DateTime, Duration, Interval, IANAZone, Settings } = __luxon;
  const { timezone } = ask("facts");
  Settings.defaultZone = timezone;

  // Luxon finds an offset by formatting a date and reading that back, which takes ten
  // times as long as asking Go.
  const { offset } = IANAZone.prototype;
  IANAZone.prototype.offset = function (millis) {
    return (this.valid && Number.isFinite(millis) ? ask("offset", this.name, millis) : null) ?? offset.call(this, millis);
  };

  const now = () => (core.now ??= DateTime.now()); // one moment for a whole expression, or run of code
  return {
    DateTime, Duration, Interval,
    get $now() { return now(); },
    get $today() { return now().startOf("day"); },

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
