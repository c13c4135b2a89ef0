import { h } from "./dom.js";
import { renderTopologyLink } from "./widgets.js";

/**
 * Renders a notice for each field that a bolt reads and that no recent tuple had.
 * @param {Topology[]} topologies
 */
export function renderMissingFields(topologies) {
  const notices = topologies.flatMap(({ name, bolts }) => bolts.flatMap((bolt) => bolt.missing_fields ?? []).map(({ bolt, field, suggestion }) =>
    h("div", {}, renderTopologyLink(name), `: bolt "${bolt}" reads `, h("code", {}, field), ", which no recent tuple had",
      suggestion ? ["; did you mean ", h("code", {}, h("bdi", {}, suggestion)), "?"] : ".")));
  return notices.length > 0 && h("div.panel.danger", {}, notices);
}
