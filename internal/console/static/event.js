import { callAPI } from "./api.js";
import { poll } from "./app.js";
import { h } from "./dom.js";
import { formatPageURL, renderEmptyState, renderHeading, renderJSON, renderTable, renderTime, renderTopologyLink } from "./widgets.js";

/** @type {Record<string, string>} */
const stateDescriptions = {
  waiting: "It is in the log, and the topology has yet to finish it.",
  done: "The topology has processed it.",
  dead: "A tuple of it is a dead letter.",
  before: "It came before the topology began.",
};

/** @type {Page} */
export async function event({ name: id, signal }) {
  /** @type {SearchResult} */
  let result = await callAPI("search", { id });
  poll(signal, 2000, async () => (result = await callAPI("search", { id })));
  return () => [
    renderHeading("Event", [h("span.mono", {}, id), result.received && [` · on stream ${result.stream} · received `, renderTime(result.received)]]),
    result.topologies.length > 0 && renderTable(["Topology", "State", ""], result.topologies.map(({ topology, state }) => [
      renderTopologyLink(topology), state === "dead" ? h("a.danger", { href: formatPageURL("dead", topology, { id }) }, state) : state, h("span.muted", {}, stateDescriptions[state]),
    ])),
    result.retained ? [h("h2", {}, "Payload"), h("div.panel", {}, renderJSON(result.payload, 2))]
      : renderEmptyState("The log does not have this event. It is past retention, or another gateway took it."),
  ];
}
