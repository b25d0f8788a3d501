// The change events, newest first.

const EVENTS_AT_FIRST = 50;

function evidenceNote(evidence) {
  const [before, after] = [evidence.explained_before, evidence.explained_after].map(PERCENT.format);
  const weights = [...byName(evidence.attributes)].map(([attribute, nats]) => [
    named(attribute),
    `\u00a0${nats < 0 ? "−" : "+"}${amount(Math.abs(nats))}`,
  ]);
  return el(
    "div.evidence",
    el(
      "p",
      `Explains ${after} of the label, against ${before} before, on the newest `,
      `${counted(evidence.rows, "row")}. Began near row ${amount(evidence.began)}.`,
    ),
    el(
      "p",
      "Evidence in nats: ",
      weights.map((weight, index) => [index && ", ", weight]),
    ),
  );
}

function eventItem(event) {
  return el(
    "li",
    el(
      "div.when",
      el("span.version", `v${event.version}`),
      `at row ${amount(event.seen)}`,
      LIVE && el("time", { datetime: event.time, title: event.time }, moment(event.time)),
    ),
    el("div.chips", chips("added", event.added, 16), chips("removed", event.removed, 16)),
    event.evidence && evidenceNote(event.evidence),
  );
}

function eventsCard(history) {
  const shown = chosen("changes") === "all" ? history : history.slice(-EVENTS_AT_FIRST);
  const list = el(
    "div.scroll",
    el("ol", shown.map(eventItem).reverse()),
    shown.length < history.length &&
      el("a.rest", linkTo({ changes: "all" }), `Show all ${amount(history.length)}`),
  );
  const body = history.length ? list : el("p.empty", "No change yet.");
  return card("changes", "Changes", "newest first", body);
}
