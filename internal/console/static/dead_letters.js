import { callAPI } from "./api.js";
import { createActionHandler, getLatestSample, poll } from "./app.js";
import { h } from "./dom.js";
import { formatCount, renderEmptyState, renderEventLink, renderField, renderHeading, renderJSON, renderSelect, renderTime, renderTopologyLink } from "./widgets.js";

/** @type {Record<string, number>} */
const timeRangeMillis = { "10 minutes": 600e3, "1 hour": 3600e3, "1 day": 86400e3, "7 days": 7 * 86400e3 };

/** @type {Page} */
export async function deadLetters({ name, query, signal }) {
  const filterValues = { topology: name, bolt: query.get("bolt") ?? "", error: "", within: "" }, id = query.get("id") ?? "";
  const filter = () => {
    const { within, ...rest } = filterValues;
    return { ...rest, id, since: within ? new Date(Date.now() - timeRangeMillis[within]) : undefined };
  };
  /** @type {{letters: DeadLetter[], total: number}} */
  let found = await callAPI("dead/list", filter());
  let fromEntry = false;
  const refresh = async () => void (found = await callAPI("dead/list", filter()));
  poll(signal, 2000, refresh);

  const redrive = (/** @type {() => object} */ getRequest) => createActionHandler(async () => {
    const result = await callAPI("dead/redrive", { ...getRequest(), from_entry: fromEntry });
    await refresh();
    if (result.left > 0) throw new Error(`${result.redriven} queued again. ${result.left} cannot be, the first because ${result.why}.`);
    return `${formatCount(result.redriven, "dead letter")} queued again.`;
  });
  const drop = (/** @type {() => object} */ getRequest) => createActionHandler(async () => {
    const request = getRequest();
    if (confirm(`If you go on, ${(await callAPI("dead/drop", request)).summary}.`)) await callAPI("dead/drop", { ...request, yes: true });
    await refresh();
  });
  const bindFilter = (/** @type {keyof typeof filterValues} */ key) => ({ id: key, value: filterValues[key], onchange: createActionHandler((event) => ((filterValues[key] = event.target.value), refresh())) });

  /** @param {DeadLetter} letter */
  function renderLetter(letter) {
    const getRequest = () => ({ topology: letter.topology, bolt: letter.bolt, id: letter.id });
    return h("article.panel.dead-letter", {},
      h("div.heading", {}, h("div", {}, renderTopologyLink(letter.topology), letter.partition !== undefined && `, partition ${letter.partition}`, letter.bolt && [" › ", h("strong", {}, letter.bolt)], h("span.muted", {}, " · ", renderTime(letter.failed), letter.stream && [" · event ", renderEventLink(letter.entry)])),
        h("div.actions", {}, h("button.redrive", { onclick: redrive(getRequest) }, "Redrive"), h("button", { onclick: drop(getRequest) }, "Drop"))),
      h("pre.danger", {}, letter.error), renderJSON(letter.payload));
  }

  return () => [
    renderHeading("Dead letters", found.total > found.letters.length ? `The first ${found.letters.length} of ${formatCount(found.total, "tuple")} that failed.` : `${formatCount(found.total, "tuple")} failed${id && " for this event"}.`,
      found.total > 0 && [h("button.primary", { onclick: redrive(filter) }, "Redrive all of these"), h("button", { onclick: drop(filter) }, "Drop all of these")]),
    h("div.filters", {},
      renderField("Topology", renderSelect(bindFilter("topology"), ["", ...getLatestSample().status.topologies.map((t) => t.name)], "any")),
      renderField("Bolt", h("input", { ...bindFilter("bolt"), placeholder: "any" })),
      renderField("Error has", h("input", { ...bindFilter("error"), placeholder: "any text" })),
      renderField("Failed within", renderSelect(bindFilter("within"), ["", ...Object.keys(timeRangeMillis)], "any time")),
      renderField("Redrive from", renderSelect({ id: "from", value: fromEntry ? "the original event" : "", onchange: (/** @type {any} */ event) => (fromEntry = event.target.value !== "") }, ["", "the original event"], "the bolt that failed"))),
    found.total > 0 ? h("div.rows", {}, found.letters.map(renderLetter)) : renderEmptyState("No dead letter matches."),
  ];
}
