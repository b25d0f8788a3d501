// Where the figures come from: the JSON saved in a report, or the worker's API.

const SAVED = JSON.parse(document.getElementById("saved").textContent);
const LIVE = SAVED === null;
const RATE_SAMPLES = 5;
const TREND_SAMPLES = 60;

const histories = new Map(SAVED?.history);
const trends = new Map();

async function ask(route, query = {}) {
  // Beside the page, so that it works under a proxy's prefix too.
  const url = new URL(
    `api/${route}?${new URLSearchParams(query)}`,
    location.origin + location.pathname,
  );
  const response = await fetch(url, { signal: AbortSignal.timeout(10000) }).catch(() => {
    throw new Error("the worker does not answer");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** A configured table of which nothing is stored yet. */
function unstarted({ name, rejections }) {
  const rejected = Object.values(rejections).reduce((sum, count) => sum + count, 0);
  const conflicts = { reduct: 0, all: 0 };
  return { table: name, version: 0, reduct: [], seen: 0, rows: 0, conflicts, rejected };
}

/** The rates and lags of the last polls, with this one's added. */
function trend(summary, status, time) {
  const past = trends.get(summary.table) ?? { counts: [], rates: [], lags: [] };
  const counts = past.counts.filter(({ seen }) => seen <= summary.seen);
  const [first] = counts;
  const rate =
    first && time > first.time ? [(summary.seen - first.seen) / (time - first.time)] : [];
  const next = {
    counts: [...counts, { seen: summary.seen, time }].slice(-RATE_SAMPLES),
    rates: [...past.rates, ...rate].slice(-TREND_SAMPLES),
    lags: [...past.lags, status.lag ?? []].flat().slice(-TREND_SAMPLES),
  };
  trends.set(summary.table, next);
  return next;
}

/** Every table and segment: its summary, with its trends and its configured table's `status`. */
async function readOverview() {
  const overview = LIVE ? await ask("tables") : SAVED.overview;
  const time = performance.now() / 1000;
  const tables = overview.tables.flatMap((status) =>
    (LIVE && !status.summaries.length ? [unstarted(status)] : status.summaries).map((summary) => ({
      ...summary,
      ...(LIVE
        ? trend(summary, status, time)
        : { rates: overview.seconds ? [summary.seen / overview.seconds] : [] }),
      status,
      warnings: [
        ...(status.workers === 0 ? ["No running worker reports on this table."] : []),
        ...(status.problems ?? []),
        ...(summary.warnings ?? []),
      ],
    })),
  );
  return { ...overview, tables };
}

/** Fetch a table's events unless the newest is here already. It is published after the summary. */
async function readHistory({ table, version }) {
  if (LIVE && version > 0 && histories.get(table)?.at(-1)?.version !== version) {
    histories.set(table, await ask("history", { table }));
  }
}
