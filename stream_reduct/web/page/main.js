// Keeps the page in step with the tables and with what the reader chose.

const POLL_MILLISECONDS = 1000;

const filterBox = document.getElementById("filter");
let latest = null;

function chosenTable() {
  const { tables } = latest;
  return tables.length === 1 ? tables[0] : tables.find(({ table }) => table === chosen("table"));
}

function draw() {
  if (latest === null) return;
  const table = chosenTable();
  const page = table
    ? tablePage(table, histories.get(table.table) ?? [], latest)
    : overviewPage(latest, filterBox.value);
  update(document.querySelector("main"), el("main", page));
  update(document.getElementById("name"), el("bdi", latest.name));
  document.title = `${table?.table ?? latest.name} · stream-reduct`;
  filterBox.hidden = Boolean(table);
}

function announce(kind, text) {
  const status = document.getElementById("status");
  status.className = kind;
  update(status, el("span", text));
}

async function refresh(poll) {
  try {
    if (poll) latest = await readOverview();
    const table = latest && chosenTable();
    if (table) await readHistory(table);
    if (poll) announce(...(LIVE ? ["live", "Live"] : ["saved", "Saved report"]));
  } catch (error) {
    announce("stale", `Not updating: ${error.message}`);
  }
  draw();
}

filterBox.addEventListener("input", draw);
addEventListener("hashchange", () => refresh(false));
do {
  if (!document.hidden || latest === null) await refresh(true);
  await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
} while (LIVE);
