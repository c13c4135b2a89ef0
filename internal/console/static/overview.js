import { app, computeRate, createActionHandler, getLatestSample, rateSeconds } from "./app.js";
import { h } from "./dom.js";
import { renderMissingFields } from "./missing_fields.js";
import { formatBytes, formatCount, formatDuration, formatNumber, formatPageURL, getAgeSeconds, renderChart, renderEmptyState, renderHeading, renderStatusText, renderTable, renderTopologyLink } from "./widgets.js";

/** A topology whose oldest waiting entry is older than this, in seconds, is shown as behind. */
const maxLagSeconds = 60;

/** @param {TopologyStatus} t */
const isLagging = (t) => getAgeSeconds(t.oldest) > maxLagSeconds;

/** @param {TopologyStatus} t */
export const renderState = (t) => (t.state === "running" && isLagging(t) ? renderStatusText("behind", true) : renderStatusText(t.state, t.state !== "running"));

/**
 * Returns the page's title and subtitle, which say whether all accepted events are being stored.
 * @param {Status} status
 */
function summarizeHealth({ refusing, topologies }) {
  const unhealthy = topologies.filter((t) => t.state !== "running" || isLagging(t)), dead = topologies.reduce((sum, t) => sum + t.dead_letters, 0);
  if (refusing) return [renderStatusText("Events are being refused", true), refusing];
  if (unhealthy.length > 0) {
    return [renderStatusText(`${formatCount(unhealthy.length, "topology is", "topologies are")} not keeping up`, true), "Nothing is lost: their events wait in the log."];
  }
  if (dead > 0) return [renderStatusText(`All is being stored, but for ${formatCount(dead, "dead letter")}`, true), h("a", { href: "#/dead" }, "See them, and redrive")];
  return ["Everything accepted is being stored", `Rates are over ${rateSeconds} seconds, and lines over two minutes.`];
}

/** @param {Sample} sample */
const getMaxBacklog = (sample) => Math.max(0, ...sample.status.topologies.map((t) => t.backlog));

/** @param {string} name */
function getBusiestBoltRate(name) {
  const bolts = (/** @type {Sample} */ s) => s.overview.topologies.find((t) => t.name === name)?.bolts ?? [];
  return Math.max(0, ...bolts(getLatestSample()).map((_, i) => computeRate((s) => bolts(s)[i]?.executed)));
}

function renderCharts() {
  const { disk, topologies } = getLatestSample().status, accepted = (/** @type {Sample} */ s) => s.status.accepted;
  const oldest = Math.max(0, ...topologies.map((t) => getAgeSeconds(t.oldest)));
  return h("div.charts", {},
    renderChart("Backlog", formatNumber(getMaxBacklog(getLatestSample())), oldest ? `the oldest has waited ${formatDuration(oldest)}` : "nothing waits", app.samples.map(getMaxBacklog)),
    renderChart("Accepted", `${formatNumber(computeRate(accepted))}/s`, `${formatCount(accepted(getLatestSample()), "event")} since the start`, app.samples.slice(1).map((s, i) => computeRate(accepted, app.samples[i], s))),
    renderChart("Log on disk", formatBytes(disk.bytes),
      disk.full_in_seconds ? renderStatusText(`full in ${formatDuration(disk.full_in_seconds)}`, disk.full_in_seconds < 86400) : `room for ${formatBytes(disk.room)} more`,
      app.samples.map((s) => s.status.disk.bytes)));
}

const create = createActionHandler((/** @type {Event} */ submitted) => {
  location.hash = formatPageURL("edit", String(new FormData(/** @type {HTMLFormElement} */ (submitted.target)).get("name")));
});

/** @type {Page} */
export const overview = async () => () => {
  const { status, overview } = getLatestSample(), [title, subtitle] = summarizeHealth(status);
  const rows = status.topologies.map((t) => [
    renderTopologyLink(t.name), renderState(t), formatNumber(t.backlog), t.oldest ? formatDuration(getAgeSeconds(t.oldest)) : "–",
    formatNumber(getBusiestBoltRate(t.name)),
    t.dead_letters ? h("a.danger", { href: formatPageURL("dead", t.name) }, `${formatNumber(t.dead_letters)} dead`) : "0", h("span.error", {}, t.error),
  ]).concat(overview.topologies.filter((t) => t.query).map((t) => [renderTopologyLink(t.name), "answers queries", "–", "–", "–", "–", ""]));
  return [
    renderHeading(title, subtitle),
    status.rejected && h("pre.panel.danger", {}, `A change to the files was refused, and the version before it goes on:\n${status.rejected}`),
    renderMissingFields(overview.topologies),
    renderCharts(),
    h("div.heading", {}, h("h2", {}, "Topologies"), overview.writable && h("form.actions", { onsubmit: create },
      h("input", { id: "new-name", name: "name", required: true, pattern: "[\\p{L}\\p{N}_][\\p{L}\\p{N}_\\-]{0,63}", placeholder: "name", "aria-label": "Name of a new topology" }),
      h("button", {}, "New topology"))),
    rows.length > 0 ? renderTable(["Name", "State", "#Backlog", "#Oldest", "#Busiest bolt, in/s", "#Dead letters", "Last error"], rows) : renderEmptyState("There is no topology yet."),
  ];
};
