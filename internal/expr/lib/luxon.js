// Luxon, in the workflow's timezone. A runtime serves only one workflow.
(core) => {
  const { askGo, load } = core;
  load("intl");
  __load("luxon");
  const { DateTime, Duration, Interval, IANAZone, Settings } = __luxon;
  const { timezone } = askGo("facts");
  Settings.defaultZone = timezone;

  // Luxon finds an offset by formatting a date and reading that back, which takes ten
  // times as long as asking Go.
  const { offset } = IANAZone.prototype;
  IANAZone.prototype.offset = function (millis) {
    return (this.valid && Number.isFinite(millis) ? askGo("offset", this.name, millis) : null) ?? offset.call(this, millis);
  };

  const now = () => (core.now ??= DateTime.now()); // It stays the same during one expression or one run of code.
  return {
    DateTime, Duration, Interval,
    get $now() { return now(); },
    get $today() { return now().startOf("day"); },

    // Parses a date in any of the usual formats, and keeps its offset. The result may be an invalid DateTime.
    read(text) {
      for (const parse of ["fromISO", "fromHTTP", "fromRFC2822", "fromSQL"]) {
        const date = DateTime[parse](text.trim(), { setZone: true });
        if (date.isValid) return date;
      }
      return DateTime.fromJSDate(new Date(text));
    },
  };
}
