import { getLatestSample } from "./app.js";
import { h } from "./dom.js";
import { fromInputs, getInputs } from "./draft.js";
import { renderForm } from "./form.js";
import { renderField } from "./widgets.js";

const groupings = ["shuffle", "fields", "partial_key", "all", "global", "direct"];
const nameListShape = { type: "list", of: { type: "text" } };

/**
 * Renders the settings form of one spout or bolt of a draft.
 * @param {import("./draft.js").Draft} draft
 * @param {ReturnType<import("./draft.js").Draft["steps"]>[number]} chosen
 * @param {Component | undefined} component
 * @param {(name: string) => void} select
 */
export function renderInspector(draft, { section, name, step }, component, select) {
  const { streams, stores, destinations, programs, clusters } = getLatestSample().overview, others = draft.steps().filter((s) => s.name !== name);
  const set = (/** @type {Step} */ next) => draft.setSteps(draft.steps().map((s) => (s.name === name ? { ...s, step: next } : s)));
  const emitted = draft.checked.bolts.filter((b) => b.name !== name && !b.name.includes(".")).flatMap((b) => b.outputs);
  const readable = [...new Set([...streams, ...others, ...emitted].map((s) => s.name))];
  const inputFields = getInputs(step).flatMap((input) => [...streams, ...emitted].find((s) => s.name === input.stream)?.fields ?? []);

  /** @type {Property} */
  const inputs = { name: "from", label: "Inputs", type: "list", description: inputFields.length > 0 ? `Fields: ${inputFields.map((f) => f.name).join(", ")}` : "", of: { type: "object", members: [
    { name: "stream", label: "Stream", type: "text", suggestions: readable },
    { name: "grouping", label: "Grouping", type: "text", choices: groupings, default: "shuffle, the default" },
    ...(getInputs(step).some((input) => input.fields ?? ["fields", "partial_key"].includes(input.grouping ?? "")) ? [{ name: "fields", label: "By fields", ...nameListShape }] : []),
  ] } };
  /** @type {Record<string, string[]>} */
  const declared = { store: stores, destination: destinations, program: programs, cluster: clusters };
  const properties = (component?.properties ?? []).map((p) => (p.type === "text" && Object.hasOwn(declared, p.name) ? { ...p, suggestions: declared[p.name] } : p));
  const rename = (/** @type {any} */ event) => {
    const to = event.target.value.trim(), isInvalidName = to === "" || others.some((s) => s.name === to);
    event.target.setCustomValidity(isInvalidName ? "Give it a name that no other step has." : "");
    if (event.target.reportValidity()) {
      draft.rename(name, to);
      select(to);
    }
  };
  return h("section.panel.inspector", { "aria-label": `Settings of ${name}`, inert: draft.pendingParseCount > 0 },
    h("div.heading", {}, h("h2", {}, component?.label ?? step.use), h("button", { id: "remove", onclick: () => draft.setSteps(others) }, "Remove")),
    h("p.muted", {}, component?.description, component?.outputs.map((port) => ` It emits ${port.key === "default" ? "" : `${port.key}: `}${port.description}.`)),
    renderField("Name", h("input", { id: "step-name", value: name, spellcheck: "false", onchange: rename })),
    section === "bolts" && renderForm("step", [inputs], { from: getInputs(step) }, (next) => set({ ...step, from: fromInputs(next?.from ?? []) })),
    renderForm("with", properties, step.with, (values) => set({ ...step, with: values })),
    renderForm("step", [
      ...(section === "bolts" ? [{ name: "parallelism", label: "Parallelism", type: "integer", default: "1" }] : []),
      { name: "fields", label: "Fields of its stream", description: "Only for a component that does not know them itself.", ...nameListShape },
    ], step, set));
}
