import { maxSamples } from "./app.js";
import { h } from "./dom.js";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} n */
export const formatNumber = (n) => (n >= 10_000 ? compact.format(n) : n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 }));

/**
 * @param {number} n
 * @param {string} singular
 */
export const formatCount = (n, singular, plural = `${singular}s`) => `${formatNumber(n)} ${n === 1 ? singular : plural}`;

/**
 * @param {number} n
 * @param {[size: number, name: string][]} units from the smallest up
 */
function formatWithUnit(n, units) {
  const [size, name] = units.findLast(([size]) => n >= size) ?? units[0];
  return `${formatNumber(n / size)} ${name}`;
}

/** @param {number} n */
export const formatBytes = (n) => formatWithUnit(n, [[1, "B"], [2 ** 10, "KiB"], [2 ** 20, "MiB"], [2 ** 30, "GiB"], [2 ** 40, "TiB"]]);

/** @param {number} seconds */
export const formatDuration = (seconds) => formatWithUnit(seconds, [[1e-6, "µs"], [1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "days"]]);

/** @param {string | undefined} time */
export const getAgeSeconds = (time) => (time ? Math.max(0, (Date.now() - Date.parse(time)) / 1000) : 0);

/** @param {string} time */
export const renderTime = (time) => h("time", { datetime: time, title: time }, new Date(time).toLocaleString("sv"));

/** @param {unknown} value */
export const renderJSON = (value, indent = 0) => h("code.json", {}, JSON.stringify(value, null, indent));

/**
 * Renders text, in the error colour if hasError is truthy. Colour never replaces text.
 * @param {Child} text
 * @param {unknown} hasError
 */
export const renderStatusText = (text, hasError) => h(hasError ? "span.danger" : "span", {}, text);

/** @param {Child[]} text */
export const renderEmptyState = (...text) => h("p.empty", {}, text);

/**
 * @param {string} page
 * @param {Record<string, string>} query
 */
export const formatPageURL = (page, name = "", query = {}) => `#/${page}/${encodeURIComponent(name)}?${new URLSearchParams(query)}`.replace(/\/?\??$/, "");

/** @param {string} name */
export const renderTopologyLink = (name) => h("a", { href: formatPageURL("topology", name) }, name);

/** @param {string} id */
export const renderEventLink = (id) => h("a.mono", { href: formatPageURL("event", id) }, id);

/**
 * @param {Child} title
 * @param {Child} subtitle
 * @param {Child[]} actions
 */
export const renderHeading = (title, subtitle, ...actions) =>
  h("div.heading", {}, h("div", {}, h("h1", {}, title), h("p.muted", {}, subtitle)), h("div.actions", {}, actions));

/**
 * @param {string[]} columns a name that starts with "#" marks a numeric column
 * @param {Child[][]} rows
 */
export function renderTable(columns, rows) {
  const getColumnClass = (/** @type {number} */ i) => (columns[i].startsWith("#") ? ".number" : "");
  return h("div.panel.scroll", { tabindex: 0 }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map((name, i) => h(`th${getColumnClass(i)}`, { scope: "col" }, name.replace("#", ""))))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell, i) => h(`td${getColumnClass(i)}`, {}, cell)))))));
}

/**
 * @param {string} label
 * @param {Element} control
 * @param {Child} [help]
 */
export const renderField = (label, control, help) => h("div.field", {}, h("label", { for: control.id }, label), control, h("small", {}, help));

/**
 * @param {Record<string, any>} attributes
 * @param {string[]} choices
 */
export const renderSelect = (attributes, choices, none = "") =>
  h("select", attributes, [...new Set([...choices, attributes.value ?? ""])].map((choice) => h("option", { value: choice }, choice || none)));

/**
 * Renders a current value, with a line chart of its last two minutes.
 * @param {string} label
 * @param {Child} currentValue
 * @param {Child} subtitle
 * @param {number[]} values
 */
export function renderChart(label, currentValue, subtitle, values) {
  const maxValue = Math.max(...values, 1);
  const points = values.map((value, i) => `${maxSamples - values.length + i + 1},${(39 - (36 * value) / maxValue).toFixed(1)}`);
  const line = points.length > 1 ? `M${points.join("L")}` : "";
  return h("figure.panel.chart", {}, h("figcaption.muted", {}, label), h("strong", {}, currentValue), h("small", {}, subtitle),
    h("svg", { viewBox: `0 0 ${maxSamples} 40`, preserveAspectRatio: "none", "aria-hidden": true },
      h("path.area", { d: line && `${line}V40H${maxSamples - values.length + 1}Z` }), h("path.line", { d: line })));
}
