// One table's page.

const SIGNIFICANCE = {
  granularity: "conflicts added without it",
  "positive-region": "rows left undecided without it",
  neighborhood: "conflicts added without it",
  robust: "evidence in nats",
};

/** Why a table may have no reduct to speak of. */
function labelNote(table) {
  if (table.rows === 0) return "No rows so far";
  if (table.labels === 0) return "No labels so far";
  return table.labels === 1 ? "Only one label so far" : null;
}

function verdict(table) {
  const size = table.reduct.length;
  if (size === 0) return labelNote(table) ?? "No attribute tells the labels apart";
  const [subject, s] = [counted(size, "attribute"), size === 1 ? "s" : ""];
  if (labelNote(table)) return `${labelNote(table)}; ${subject} tell${s} the rows apart`;
  if (table.method === "robust") return `${subject} explain${s} the label`;
  if (table.conflicts.reduct === 0) return `${subject} determine${s} the label`;
  return `${subject} tell${s} the labels apart as well as all of them together`;
}

function sparkline(values) {
  const top = Math.max(...values, 1);
  const points = values.map(
    (value, index) => `${(1000 * index) / (values.length - 1)} ${100 - (100 * value) / top}`,
  );
  const d = `M${points.join("L")}`;
  return (
    values.length > 1 && drawing("spark", el("path.area", { d: `${d}V100H0` }), el("path", { d }))
  );
}

function tile(title, value, notes, trend = []) {
  return el(
    "div.tile",
    el("h2", title),
    el("div.figure", el("strong", value === null ? "–" : amount(value)), sparkline(trend)),
    notes.filter(Boolean).map((note) => el("p", note)),
  );
}

function tiles(table) {
  const { status, rates, lags } = table;
  const shared = LIVE && status.name !== table.table && "in all segments";
  const some = (count, what) => count && `${amount(count)} ${what}`;
  const reasons = [...byName(status.rejections)].map(([reason, count]) => some(count, reason));
  return el(
    "div.tiles",
    tile("Throughput", rates.at(-1) ?? null, ["rows a second"], rates),
    LIVE &&
      tile(
        "Lag",
        status.lag,
        ["messages in Kafka", `${counted(status.waiting_blocks, "block")} in Redis`, shared],
        lags,
      ),
    tile("Rows", table.rows, [
      `of ${amount(table.seen)} seen`,
      some(table.unlabelled, "unlabelled"),
      some(table.waiting, "waiting"),
      some(table.expired, "expired"),
      some(table.late, "late"),
    ]),
    tile("Conflicts", table.conflicts.reduct, [
      `${amount(table.conflicts.all)} with all attributes`,
      table.dependency !== undefined && `dependency ${PERCENT.format(table.dependency)}`,
    ]),
    tile("Rejected", table.rejected, reasons.length ? [...reasons, shared] : ["unusable rows"]),
  );
}

function reductCard(table) {
  const significance = byName(table.significance);
  const standIns = byName(table.stand_ins);
  const top = Math.max(...significance.values()) || 1;
  const rows = table.reduct
    .toSorted((a, b) => significance.get(b) - significance.get(a))
    .map((attribute) => {
      const value = significance.get(attribute);
      const others = standIns.get(attribute) ?? [];
      const core = table.core?.includes(attribute);
      return el(
        "li",
        el(
          "span.member",
          named(attribute),
          core && el("span.tag", { title: "In every reduct" }, "core"),
        ),
        drawing("bar", el("path", { d: `M0 50H${Math.round((1000 * Math.max(value, 0)) / top)}` })),
        el("span.value", { title: value }, amount(value)),
        others.length && el("div.chips", "could give way to", chips("plain", others, 6)),
      );
    });
  const body = rows.length
    ? el("div.scroll", el(rows.length > 12 ? "ol.dense" : "ol", rows))
    : el("p.empty", "The reduct is empty.");
  const meaning = SIGNIFICANCE[table.method] + (LIVE ? ", at the last change" : "");
  return card("reduct", "Reduct", rows.length && meaning, body);
}

function tablePage(table, history, overview) {
  const count = overview.tables.length;
  return [
    el(
      "div.title",
      count > 1 && el("a.back", { href: "#" }, `← All ${counted(count, "table")}`),
      el(
        "h1",
        named(table.table),
        table.method && el("span.tag", table.method),
        el("span.tag", `v${table.version}`),
      ),
      el("p.verdict", verdict(table)),
    ),
    el(
      "ul.warnings",
      table.warnings.map((warning) => el("li", warning)),
    ),
    tiles(table),
    el("div.cards", reductCard(table), timelineCard(table, history, overview), eventsCard(history)),
  ];
}
