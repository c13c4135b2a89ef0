import { callAPI } from "./api.js";
import { createActionHandler, getLatestSample, poll } from "./app.js";
import { h } from "./dom.js";
import { formatPageURL, renderEmptyState, renderEventLink, renderHeading, renderJSON, renderTable, renderTime } from "./widgets.js";

const maxTuples = 200;

/** @type {Page} */
export async function tap({ name, query, signal }) {
  const { streams, topologies } = getLatestSample().overview;
  const stream = name || streams[0]?.name, topology = query.get("topology") ?? "";
  /** @type {TappedTuple[]} */
  let tuples = [];
  let paused = false;
  poll(signal, 0, async () => {
    const sample = await callAPI("tap", { stream, topology });
    if (!paused) tuples = [...sample.tuples.reverse(), ...tuples].slice(0, maxTuples);
  });
  /** @type {(label: string, streams: Stream[], query: Record<string, string>) => Child} */
  const renderGroup = (label, streams, query) => h("optgroup", { label }, streams.map((s) => h("option", { value: formatPageURL("tap", s.name, query) }, s.name)));
  return () => [
    renderHeading("Tap", "Up to 20 tuples a second, the latest first. Watching slows nothing.",
      h("select", { id: "stream", "aria-label": "Stream", value: formatPageURL("tap", stream, topology ? { topology } : {}), onchange: (/** @type {any} */ event) => (location.hash = event.target.value) },
        renderGroup("Routes", streams, {}), topologies.map((t) => renderGroup(t.name, t.bolts.flatMap((b) => b.outputs), { topology: t.name }))),
      h("button", { onclick: createActionHandler(() => void (paused = !paused)) }, paused ? "Go on" : "Hold")),
    tuples.length > 0 ? renderTable(["Received", "Tuple", "Event"], tuples.map((t) => [renderTime(t.received), renderJSON(t.payload), renderEventLink(t.entry)]))
      : renderEmptyState(stream ? `Waiting for a tuple on ${stream}.` : "There is no stream."),
  ];
}
