// N/format, and the user's preferences for dates: `{zone, dateFormat, timeFormat, repeatedHour}`.
const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const DAY = 86400000;
const TOKENS = /YYYY|MONTH|Mon|MM|M|DD|D|mm|ss|H|h|a/g;
const clocks = new Map();

const pad = (number) => String(number).padStart(2, '0');

/** What the user's clock reads at `time`, as if that were UTC. */
function wallOf({ zone }, time) {
  if (!clocks.has(zone)) {
    clocks.set(zone, new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' }));
  }
  const [, sign, hours = 0, minutes = 0] = /GMT(?:([+-])(\d\d):(\d\d))?$/.exec(clocks.get(zone).format(time));
  return time + (sign === '-' ? -1 : 1) * (hours * 60 + Number(minutes)) * 60000;
}

/** Oracle does not say which instant a repeated time means, so `repeatedHour` is "earlier" or "later". */
function instantOf(user, wall) {
  const guesses = [wall - DAY, wall + DAY].map((near) => wall - (wallOf(user, near) - near));
  const fitting = guesses.filter((time) => wallOf(user, time) === wall);
  return (user.repeatedHour === 'later' ? fitting.at(-1) : fitting[0]) ?? guesses[0];
}

function render(pattern, wall) {
  const at = new Date(wall);
  const [M, D, H] = [at.getUTCMonth() + 1, at.getUTCDate(), at.getUTCHours()];
  const day = { YYYY: at.getUTCFullYear(), MONTH: MONTHS[M - 1], Mon: MONTHS[M - 1].slice(0, 3), M, D };
  const time = { H, h: H % 12 || 12, mm: pad(at.getUTCMinutes()), ss: pad(at.getUTCSeconds()) };
  const parts = { ...day, MM: pad(M), DD: pad(D), ...time, a: H < 12 ? 'am' : 'pm' };
  return pattern.replace(TOKENS, (token) => parts[token]);
}

/** NaN unless the text is exactly what `render` gives. */
function read(pattern, text) {
  const source = pattern.replace(TOKENS, (token) => `(?<${token}>[0-9A-Za-z]+)`);
  const { YYYY, MONTH, Mon = MONTH, MM, M = MM, DD, D = DD, H, h = 0, a, mm = 0, ss = 0 } =
    new RegExp(`^${source}$`).exec(text)?.groups ?? {};
  const month = Mon ? MONTHS.findIndex((name) => name.startsWith(Mon)) : M - 1;
  const wall = Date.UTC(YYYY, month, D, H ?? (h % 12) + (a === 'pm' ? 12 : 0), mm, ss);
  return !Number.isNaN(wall) && render(pattern, wall) === text ? wall : NaN;
}

const toMinutes = (user) => `${user.dateFormat} ${user.timeFormat}`;
const toSeconds = (user) => toMinutes(user).replace(/(.)mm/, '$1mm$1ss');

function formatModule({ user }) {
  function parse({ value, type }) {
    const wall = read(type === 'date' ? user.dateFormat : toSeconds(user), value);
    if (Number.isNaN(wall)) {
      return value;
    }
    // A day is built in the server's zone.
    return new Date(type === 'date' ? new Date(wall).toISOString().slice(0, 19) : instantOf(user, wall));
  }

  const format = ({ value }) => render(toSeconds(user), wallOf(user, value.getTime()));
  return { Type: { DATE: 'date', DATETIMETZ: 'datetimetz' }, format, parse };
}

module.exports = { formatModule, instantOf, read, render, toMinutes, wallOf };
