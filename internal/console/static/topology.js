import { callAPI } from "./api.js";
import { computeRate, createActionHandler, getLatestSample, rateSeconds, takeSample } from "./app.js";
import { h } from "./dom.js";
import { renderGraph } from "./graph.js";
import { renderMissingFields } from "./missing_fields.js";
import { renderState } from "./overview.js";
import { formatCount, formatDuration, formatNumber, formatPageURL, getAgeSeconds, renderEmptyState, renderHeading, renderStatusText, renderTable } from "./widgets.js";

/**
 * Returns a bolt's rates, mean time per tuple and back-pressure over the last rateSeconds.
 * @param {string} topology
 * @param {Bolt} bolt
 */
function computeBoltRates(topology, bolt) {
  const getRate = (/** @type {"executed" | "emitted" | "failed" | "busy_seconds"} */ count) =>
    computeRate((s) => s.overview.topologies.find((t) => t.name === topology)?.bolts.find((b) => b.name === bolt.name)?.[count]);
  return {
    in: getRate("executed"), out: getRate("emitted"), failed: getRate("failed"),
    each: getRate("executed") ? formatDuration(getRate("busy_seconds") / getRate("executed")) : "–",
    pressure: bolt.queued >= 0.9 ? "high" : bolt.queued >= 0.3 ? "low" : "none",
  };
}

/** @param {TopologyStatus} status */
const partitions = ({ name, partitions = 0, held = [] }) => partitions > 0 && [
  h("div.heading", {}, h("h2", {}, "Partitions"), h("p.muted", {}, `This worker holds ${held.length} of ${partitions}.`)),
  held.length > 0 && renderTable(["#Partition", "State", "#Offset", "#Lag", "#Dead letters", "Last error"], held.map((p) => [
    String(p.partition), renderStatusText(p.state, p.state !== "running"), p.offset.toLocaleString("en"), formatNumber(p.lag),
    p.dead_letters ? h("a.danger", { href: formatPageURL("dead", name) }, `${formatNumber(p.dead_letters)} dead`) : "0", h("span.error", {}, p.error),
  ])),
];

/** @type {Page} */
export const topology = async ({ name }) => () => {
  const deployed = getLatestSample().overview.topologies.find((t) => t.name === name), status = getLatestSample().status.topologies.find((t) => t.name === name);
  if (!deployed && !status) return [renderHeading(name, ""), renderEmptyState("No topology has this name.")];
  const bolts = (deployed?.bolts ?? []).map((bolt) => ({ bolt, ...computeBoltRates(name, bolt) }));
  const paused = status?.state === "paused";
  const toggle = createActionHandler(async () => {
    await callAPI(paused ? "resume" : "pause", { topology: name });
    await takeSample();
  });
  const nodes = bolts.map(({ bolt, ...m }) => {
    const hasError = m.failed > 0 ? `${formatNumber(m.failed)} failed/s` : m.pressure === "high" ? "back-pressure high" : bolt.dead > 0 ? `${formatNumber(bolt.dead)} dead` : "";
    const kind = [bolt.use ?? (bolt.spout ? "spout" : "bolt"), bolt.parallelism > 1 && `× ${bolt.parallelism}`].filter(Boolean).join(" ");
    return {
      name: bolt.name, inputStreams: bolt.inputs.map((input) => input.stream), hasError: hasError !== "",
      lines: [hasError ? `${kind} · ${hasError}` : kind, m.in ? `${formatNumber(m.in)}/s · ${m.each} each` : `${formatNumber(m.out)}/s`],
    };
  });
  return [
    renderHeading(name, [
      status ? [renderState(status), ` · ${formatCount(status.backlog, "entry", "entries")} waiting`, status.oldest && `, the oldest for ${formatDuration(getAgeSeconds(status.oldest))}`] : "answers queries",
      deployed && ` · ${deployed.file ?? (deployed.consumer ? "a consumer in headgate.yaml" : "written in Go, so view-only")}`,
    ], status && h("button", { onclick: toggle }, paused ? "Resume" : "Pause"),
    deployed?.file && getLatestSample().overview.writable && h("a.button", { href: formatPageURL("edit", name) }, "Edit")),
    status?.error && status.state !== "running" && h("pre.panel.danger", {}, status.error),
    deployed && [
      renderMissingFields([deployed]),
      renderGraph(nodes),
      status && partitions(status),
      h("div.heading", {}, h("h2", {}, "Bolts"), h("p.muted", {}, `Over the last ${rateSeconds} seconds; dead letters since it was deployed.`)),
      renderTable(["Name", "Reads", "#In/s", "#Out/s", "#Time each", "Back-pressure", "#Failed/s", "#Dead", "Last error", "Tap"], bolts.map(({ bolt, ...m }) => [
        h("strong", {}, bolt.name),
        bolt.inputs.map((input) => input.stream + (input.grouping === "shuffle" ? "" : ` (${[input.grouping, ...(input.fields ?? [])].join(" ")})`)).join(", "),
        formatNumber(m.in), formatNumber(m.out), m.each, renderStatusText(m.pressure, m.pressure === "high"), formatNumber(m.failed),
        bolt.dead ? h("a.danger", { href: formatPageURL("dead", name, { bolt: bolt.name }) }, `${formatNumber(bolt.dead)} dead`) : "0",
        h("span.error", {}, bolt.error),
        bolt.outputs.map((stream) => [h("a", { href: formatPageURL("tap", stream.name, { topology: name }) }, stream.name), " "]),
      ])),
    ],
  ];
};
