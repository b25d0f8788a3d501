// Numbers and times as people read them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const TICK = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 9 });
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

/** In full while that is short. */
function amount(value) {
  const size = Math.abs(value);
  return (size >= 100 && size < 1e7 ? WHOLE : COMPACT).format(value);
}

function counted(count, noun) {
  return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** The local time, with the day unless that is today. */
function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? CLOCK.format(date) : `${DAY.format(date)} ${CLOCK.format(date)}`;
}

/** A JSON object as a Map, in which a name such as "constructor" is like any other. */
function byName(object) {
  return new Map(Object.entries(object ?? {}));
}
