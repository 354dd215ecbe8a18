/**
 * Searches speak of time in the calling user's formats and zone, which only N/format knows.
 *
 * @NApiVersion 2.1
 */
define(['N/format'], (format) => {
  const MINUTE = 60000;
  // How far clocks are put back, anywhere.
  const SHIFTS = [120, 60, 30].map((minutes) => minutes * MINUTE);
  const TIME_OF_DAY = /(\s\d\d?([:.-])\d\d)(\D*)$/;

  const pad = (number, width = 2) => String(number).padStart(width, '0');
  const utcText = (time) => new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
  const userText = (time) => format.format({ value: new Date(time), type: format.Type.DATETIMETZ });

  /** The other instant at which the user's clock reads the same, in `direction` -1 or 1, or undefined. */
  function twinOf(time, direction) {
    const text = userText(time);
    return SHIFTS.map((shift) => time + direction * shift).find((other) => userText(other) === text);
  }

  /** A filter's value: the first whole minute, from `instant` on in `direction`, that can be read in only one way. */
  function bound(instant, direction) {
    const round = direction < 0 ? Math.floor : Math.ceil;
    let time = round(Date.parse(instant) / MINUTE) * MINUTE;
    while (twinOf(time, -1) !== undefined || twinOf(time, 1) !== undefined) {
      time += direction * MINUTE;
    }
    // A filter takes no seconds.
    return userText(time).replace(/(\d([:.-])\d\d)\2(?:00)(\D*)$/, '$1$3');
  }

  // N/format hands back what it cannot parse.
  function parse(value, type) {
    const parsed = format.parse({ value, type });
    return parsed && typeof parsed.getTime === 'function' && !isNaN(parsed.getTime()) ? parsed : null;
  }

  /** Null if the text is no date. NetSuite builds a day in the server's zone, so the local getters give it back. */
  function date(text) {
    const day = parse(text.replace(TIME_OF_DAY, ''), format.Type.DATE);
    return day && `${pad(day.getFullYear(), 4)}-${pad(day.getMonth() + 1)}-${pad(day.getDate())}`;
  }

  /** Null if the text is no time. Of a time that occurs twice, the earlier. */
  function timestamp(text) {
    // A search shows no seconds, and N/format may insist on them.
    const withSeconds = text.replace(TIME_OF_DAY, (_, time, mark, rest) => `${time}${mark}00${rest}`);
    const parsed = parse(withSeconds, format.Type.DATETIMETZ) || parse(text, format.Type.DATETIMETZ);
    if (!parsed) {
      return null;
    }
    const earlier = twinOf(parsed.getTime(), -1);
    return utcText(earlier === undefined ? parsed.getTime() : earlier);
  }

  return { utcText, bound, date, timestamp };
});
