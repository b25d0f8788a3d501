// The list of all tables.

const TABLES_SHOWN = 200;
const BY_NAME = new Intl.Collator("en", { numeric: true });

function overviewRow(table) {
  const { warnings } = table;
  const number = (value) => el("td.number", value === null ? "–" : amount(value));
  return el(
    "tr",
    el("th", { scope: "row" }, el("a", linkTo({ table: table.table }), named(table.table))),
    el(
      "td",
      el(
        "div.chips",
        warnings.length &&
          el(
            "span.chip.warning",
            { title: warnings.join("\n") },
            counted(warnings.length, "warning"),
          ),
        chips("member", table.reduct, 5),
        labelNote(table) && el("span.more", labelNote(table)),
      ),
    ),
    [table.version, table.rows, table.rates.at(-1) ?? null].map(number),
    LIVE && number(table.status.lag),
    number(table.rejected),
  );
}

function overviewPage(overview, filter) {
  const troubled = (table) => table.warnings.length > 0;
  const matches = (text) => text.toLowerCase().includes(filter.toLowerCase());
  const tables = overview.tables
    .filter((table) => matches(table.table) || table.reduct.some(matches))
    .sort((a, b) => troubled(b) - troubled(a) || BY_NAME.compare(a.table, b.table));
  const numbers = ["Version", "Rows", "Rows a second", LIVE && "Lag", "Rejected"].filter(Boolean);
  const warned = overview.tables.filter(troubled).length;
  const total = counted(overview.tables.length, "table");
  return [
    el(
      "div.title",
      el("h1", filter ? `${amount(tables.length)} of ${total}` : total),
      el("p.verdict", warned ? `${amount(warned)} with warnings` : "No warnings"),
    ),
    el(
      "section.card.overview",
      el(
        "table",
        el(
          "thead",
          el(
            "tr",
            el("th", "Table"),
            el("th", "Reduct"),
            numbers.map((text) => el("th.number", text)),
          ),
        ),
        el("tbody", tables.slice(0, TABLES_SHOWN).map(overviewRow)),
      ),
      tables.length > TABLES_SHOWN &&
        el("p.empty", `${amount(tables.length - TABLES_SHOWN)} more: use the filter to find one.`),
    ),
  ];
}
