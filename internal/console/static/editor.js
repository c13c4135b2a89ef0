import { callAPI } from "./api.js";
import { app, createActionHandler, getLatestSample, poll, takeSample } from "./app.js";
import { h } from "./dom.js";
import { Draft, getInputs } from "./draft.js";
import { renderGraph } from "./graph.js";
import { renderInspector } from "./inspector.js";
import { formatCount, formatPageURL, renderEmptyState, renderHeading, renderJSON, renderTable, renderTime } from "./widgets.js";

/** @type {Map<string, Draft>} drafts by topology, kept while the user visits other pages */
const drafts = new Map();

addEventListener("beforeunload", (event) => [...drafts.values()].some((draft) => draft.changed) && event.preventDefault());

/** @type {Page} */
export async function editor({ name, signal }) {
  /** @type {[Source, ComponentSet[]]} */
  let [onDisk, sets] = await Promise.all([callAPI("source", { topology: name }), callAPI("components")]);
  if (!onDisk.editable) return () => [renderHeading(name, ""), renderEmptyState("This topology is written in Go, or is a consumer, or its directory is read-only, so it is view-only.")];
  const savedDraft = drafts.get(name), draft = savedDraft?.changed ? savedDraft : new Draft(name, onDisk);
  drafts.set(name, draft);
  await draft.setText(draft === savedDraft ? draft.checked.text : onDisk.text);
  poll(signal, 1000, async () => {
    const sourceAtRequest = draft.source, current = await callAPI("source", { topology: name });
    if (draft.source === sourceAtRequest) onDisk = current; // otherwise a deploy has made this response stale
  });

  let selected = draft.steps()[0]?.name ?? "", tab = "Changes";
  /** @type {DryRunResult | undefined} */
  let dryRunResult;
  const select = (/** @type {string} */ step) => ((selected = step), app.render());

  /** Adds a component. A new bolt reads the selected step, or else the first route's stream. */
  const add = (/** @type {Component} */ component) => createActionHandler(() => {
    const steps = draft.steps(), usedNames = new Set([...steps, ...getLatestSample().overview.streams].map((s) => s.name));
    let newName = component.name;
    for (let n = 2; usedNames.has(newName); n++) newName = `${component.name}${n}`;
    const from = component.kind === "bolt" ? (steps.find((s) => s.name === selected) ?? getLatestSample().overview.streams[0])?.name : undefined;
    selected = newName;
    draft.setSteps([...steps, { section: component.kind === "bolt" ? "bolts" : "spouts", name: newName, step: { use: component.name, from } }]);
    document.getElementById("step-name")?.focus();
  });
  const runDryRun = createActionHandler(async () => {
    await draft.pendingRequest;
    dryRunResult = await callAPI("try", { topology: name, text: draft.checked.text });
    tab = "Trial";
  });
  const deploy = createActionHandler(async () => {
    await draft.pendingRequest;
    draft.source = onDisk = await callAPI("deploy", { topology: name, text: draft.checked.text, revision: draft.source.revision });
    await Promise.all([draft.setText(onDisk.text), takeSample()]);
    return `Deployed ${name}.`;
  });
  const adoptDiskRevision = (/** @type {string | undefined} */ text) => createActionHandler(() => ((draft.source = onDisk), draft.setText(text ?? draft.checked.text)));

  /** @type {Record<string, () => Child>} */
  const tabs = {
    Changes: () => (draft.changed ? renderDiff(draft.checked.diff) : renderEmptyState("There is no change from the file.")),
    YAML: () => h("textarea", { id: "yaml", rows: 18, spellcheck: "false", "aria-label": "YAML", value: draft.checked.text, onchange: (/** @type {any} */ event) => draft.setText(event.target.value) }),
    Trial: () => (dryRunResult ? renderDryRun(dryRunResult) : renderEmptyState("Try it runs the draft on the latest 50 events. Nothing is written or called.")),
    History: () => (onDisk.history.length === 0 ? renderEmptyState("No deploy has replaced a version yet.") : renderTable(["Replaced at", "Version", ""], onDisk.history.map((version) => [
      renderTime(version.replaced), h("details", {}, h("summary", {}, formatCount(version.text.trim().split("\n").length, "line")), h("pre", {}, version.text)),
      h("button", { onclick: createActionHandler(async () => (await draft.setText(version.text), (tab = "Changes"), "That version is now the draft. Deploy it to go back.")) }, "Go back to it"),
    ]))),
  };

  return () => {
    const steps = draft.steps(), selectedStep = steps.find((s) => s.name === selected), errors = draft.checked.text.trim() ? draft.checked.errors : [];
    const component = sets.flatMap((set) => set.components).find((c) => c.name === selectedStep?.step.use && `${c.kind}s` === selectedStep?.section);
    const nodes = steps.map(({ name, step }) => {
      const hasError = errors.some((error) => error.includes(`bolt "${name}"`) || error.includes(`spout "${name}"`));
      return { name, hasError, lines: [`${step.use}${hasError ? " · has a mistake" : ""}`], inputStreams: getInputs(step).map((input) => input.stream).filter(Boolean) };
    });
    return [
      renderHeading(`Edit ${name}`, [draft.changed ? "Not deployed yet" : "As it is on disk", onDisk.revision && [" · ", h("a", { href: formatPageURL("topology", name) }, "watch it run")]],
        h("button", { id: "try", onclick: runDryRun }, "Try it"), h("button.primary", { id: "deploy", onclick: deploy }, "Deploy")),
      onDisk.revision !== draft.source.revision && h("div.panel.danger.heading", { role: "alert" }, "Someone else has changed this file.",
        h("div.actions", {}, h("button", { onclick: adoptDiskRevision(onDisk.text) }, "Load their version"), h("button", { onclick: adoptDiskRevision(undefined) }, "Keep mine, and compare"))),
      h("div.editor-layout", {},
        h("div.editor-main", {},
          h("div.palette", { role: "group", "aria-label": "Add a component", inert: draft.pendingParseCount > 0 }, draft.model && sets.map((set) => [
            h("span.muted", {}, set === sets[0] ? "Add" : set.label),
            set.components.filter((c) => c.kind !== "handler").sort((a, b) => a.kind.localeCompare(b.kind)).map((c) =>
              h("button", { id: `add-${c.kind}-${c.name}`, title: c.description, onclick: add(c) }, c.label + (c.kind === "spout" ? " spout" : ""))),
          ])),
          h("div", {}, steps.length > 0 ? renderGraph(nodes, { selected, onselect: select }) : renderEmptyState(draft.model ? "Add a component to begin. Each new one reads the one that is selected." : "Fix the YAML to see the graph.")),
          errors.length > 0 && h("ul.panel.danger.error-list", { "aria-label": "Mistakes" }, errors.map((error) => h("li", {}, error.replace(/^\S*?\.ya?ml:(\d+):/, "Line $1:")))),
          h("div.tabs", {}, Object.keys(tabs).map((label) => h("button", { id: `tab-${label}`, "aria-pressed": label === tab ? "true" : "false", onclick: createActionHandler(() => void (tab = label)) }, label))),
          h("div", {}, tabs[tab]())),
        selectedStep && renderInspector(draft, selectedStep, component, select)),
    ];
  };
}

/** @param {string} text a unified diff */
const renderDiff = (text) => h("pre.panel.diff", {}, text.trimEnd().split("\n").filter((line, i) => i > 0 || !line.startsWith("@@")).map((line) =>
  h({ "+": "ins", "-": "del" }[line[0]] ?? "span", {}, `${line.startsWith("@@") ? "⋯" : line}\n`)));

/** @param {DryRunResult} result */
function renderDryRun({ streams, tables, dead, stubbed }) {
  /** @type {(title: string, unit: string, values: unknown[]) => Child} */
  const renderSection = (title, unit, values) => h("details.panel", { open: unit !== "tuple" && values.length > 0 },
    h(unit === "dead letter" ? "summary.danger" : "summary", {}, `${title}: ${formatCount(values.length, unit)}`), values.slice(0, 50).map((value) => h("div", {}, renderJSON(value))));
  return h("div.rows", {},
    stubbed.length > 0 && h("p.muted", {}, `Not run, because they reach outside: ${stubbed.join(", ")}.`),
    Object.entries(streams).map(([name, tuples]) => renderSection(`Stream ${name}`, "tuple", tuples)),
    Object.entries(tables).map(([name, rows]) => renderSection(`Table ${name}`, "row", rows)),
    dead.length > 0 && renderSection("Failed", "dead letter", dead));
}
