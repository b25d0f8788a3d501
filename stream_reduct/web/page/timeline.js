// Which attributes were in the reduct when.

const AXES = {
  rows: {
    at: (report) => report.seen,
    end: (table) => table.seen,
    label: amount,
    tick: TICK.format,
    steps: [...Array(15).keys()].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power)),
  },
  time: {
    at: (report) => Date.parse(report.time),
    end: (table, overview) => Date.parse(overview.time),
    label: moment,
    tick: (time, span) => (span > 3 * 86400e3 ? DAY : CLOCK).format(time),
    steps: [1, 5, 15, 30, 60, 300, 900, 3600, 10800, 43200, 86400, 259200, 604800, 2592000].map(
      (seconds) => seconds * 1000,
    ),
  },
};

/** The newest events that are in order along an axis: a rebuilt table counts its rows anew. */
function inOrder(events, axis) {
  const restart = events.findLastIndex((event, i) => i && axis.at(event) < axis.at(events[i - 1]));
  return events.slice(Math.max(restart, 0));
}

/** Each attribute's stays as [from, to], the attributes in order of first appearance. */
function stays(events, axis, end) {
  const found = new Map();
  events.forEach((event, index) => {
    const from = axis.at(event);
    const to = index + 1 < events.length ? axis.at(events[index + 1]) : end;
    for (const attribute of event.reduct) {
      if (!found.has(attribute)) found.set(attribute, []);
      const last = found.get(attribute).at(-1);
      if (last?.[1] === from) last[1] = to;
      else found.get(attribute).push([from, to]);
    }
  });
  return found;
}

function ticks(axis, start, end) {
  const step = axis.steps.find((size) => (end - start) / size <= 6) ?? end - start;
  const found = [];
  for (let at = Math.ceil(start / step) * step; at <= end; at += step) found.push(at);
  return found;
}

function timelineCard(table, history, overview) {
  const unit = LIVE && chosen("axis") === "time" ? "time" : "rows";
  const option = (axis, text) => el(axis === unit ? "a.on" : "a", linkTo({ axis }), text);
  const aside = LIVE
    ? el("span.switch", option("rows", "By rows seen"), option("time", "By time"))
    : "by rows seen";
  const body = history.length
    ? lanes(table, inOrder(history, AXES[unit]), AXES[unit], overview)
    : el("p.empty", "No attribute has been in the reduct yet.");
  return card("timeline", "Timeline", aside, body);
}

function lanes(table, events, axis, overview) {
  const start = axis === AXES.rows && events[0].version === 1 ? 0 : axis.at(events[0]);
  const end = Math.max(axis.end(table, overview), axis.at(events.at(-1)), start + 1);
  const x = (at) => Math.round(((at - start) / (end - start)) * 10000) / 10;
  const marks = ticks(axis, start, end);
  const grid = marks.map((at) => `M${x(at)} 0V100`).join("");

  const present = new Set(events.at(-1).reduct);
  const lastStay = ([, spans]) => spans.at(-1)[1];
  const rows = [...stays(events, axis, end)]
    .sort((a, b) => present.has(b[0]) - present.has(a[0]) || lastStay(b) - lastStay(a))
    .map(([attribute, spans]) => {
      const d = spans.map(([from, to]) => `M${x(from)} 50H${x(to)}`).join("");
      const told = spans.slice(-8).map((span) => span.map(axis.label).join(" to "));
      return el(
        present.has(attribute) ? "div.lane.present" : "div.lane",
        named(attribute),
        el(
          "div",
          { title: told.join("\n") },
          drawing("track", el("path.grid", { d: grid }), el("path.stay", { d })),
        ),
      );
    });

  const labels = marks.map((at) => {
    const label = el("span", axis.tick(at, end - start));
    label.style.left = `${x(at) / 10}%`;
    return label;
  });
  const since = el("span", events[0].version > 1 && `from version ${events[0].version}`);
  return [
    el(rows.length > 16 ? "div.scroll.dense" : "div.scroll", rows),
    el("div.lane.axis", since, el("div", labels)),
  ];
}
