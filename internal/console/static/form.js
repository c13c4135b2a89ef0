import { parseJSON } from "./api.js";
import { h } from "./dom.js";
import { renderField, renderSelect } from "./widgets.js";

/** @typedef {(value: any) => void} Setter receives undefined to omit the value */

/**
 * Renders a form field for each property.
 * @param {string} id
 * @param {Property[]} properties
 * @param {Record<string, any> | undefined} values
 * @param {Setter} set
 * @returns {Element}
 */
export function renderForm(id, properties, values, set) {
  return h("div", {}, properties.map((p) => {
    const change = (/** @type {unknown} */ value) => set(withMember(values, p.name, value));
    const label = p.label + (p.required ? " *" : ""), input = renderControl(`${id}-${p.name}`, p, values?.[p.name], change, p.label);
    return input.id ? renderField(label, input, p.description) : h("fieldset.field", {}, h("legend", {}, label), input, h("small", {}, p.description));
  }));
}

/**
 * @param {Record<string, unknown> | undefined} object
 * @param {string} name
 * @param {unknown} value
 */
const withMember = (object, name, value) => fromPairs(Object.entries({ ...object, [name]: value }).filter(([, member]) => member !== undefined));

/** @param {[string, unknown][]} pairs */
const fromPairs = (pairs) => (pairs.length > 0 ? Object.fromEntries(pairs) : undefined);

/** @param {unknown} value */
export const asList = (value) => /** @type {any[]} */ (value == null ? [] : [value].flat());

/**
 * @param {string} id
 * @param {Shape & Partial<Property>} shape
 * @param {any} value
 * @param {Setter} set
 * @param {string} label
 * @returns {Element}
 */
function renderControl(id, shape, value, set, label) {
  const common = { id, "aria-label": label }, { of = { type: "any" } } = shape;
  const createChangeHandler = (/** @type {(text: string) => unknown} */ convert) => (/** @type {any} */ event) => set(event.target.value === "" ? undefined : convert(event.target.value));
  if (shape.choices ?? shape.suggestions) {
    return renderSelect({ ...common, value, onchange: createChangeHandler(String) }, ["", ...(shape.choices ?? shape.suggestions ?? [])], shape.default ?? "");
  }
  switch (shape.type) {
    case "boolean":
      return h("input", { ...common, type: "checkbox", checked: String(value ?? shape.default) === "true",
        onchange: (/** @type {any} */ event) => set(event.target.checked === (shape.default === "true") ? undefined : event.target.checked) });
    case "object":
      return renderForm(id, shape.members ?? [], value, set);
    case "list":
      return renderList(id, of, asList(value), set, label);
    case "mapping":
      return renderMapping(id, of, Object.entries(value ?? {}), set, label);
  }
  const literal = ["integer", "number", "any"].includes(shape.type);
  return h("input", { ...common, placeholder: shape.default ?? (shape.type === "duration" && "such as 5m"), spellcheck: "false",
    value: typeof value === "object" && value ? JSON.stringify(value) : value, onchange: createChangeHandler(literal ? parseJSONOrText : String) });
}

/** @param {string} text */
function parseJSONOrText(text) {
  try {
    return parseJSON(text);
  } catch {
    return text;
  }
}

/**
 * Renders a list editor. A trailing blank row adds an item, and clearing a row removes its item.
 * @param {string} id
 * @param {Shape} of
 * @param {unknown[]} items
 * @param {Setter} set
 * @param {string} label
 */
function renderList(id, of, items, set, label) {
  const change = (/** @type {number} */ i) => (/** @type {unknown} */ item) => {
    const next = items.toSpliced(i, 1, item).filter((element) => element !== undefined);
    set(next.length > 0 ? next : undefined);
  };
  if (of.type !== "object") return h("div.rows", {}, [...items, undefined].map((item, i) => renderControl(`${id}-${i}`, of, item, change(i), `${label} ${i + 1}`)));
  return h("div.rows", {},
    h("div.rows", {}, items.map((item, i) => h("div.group", {}, renderControl(`${id}-${i}`, of, item, (value) => change(i)(value ?? {}), label),
      h("button", { onclick: () => change(i)(undefined) }, "Remove")))),
    h("button", { id: `${id}-add`, onclick: () => change(items.length)({}) }, `Add to ${label.toLowerCase()}`));
}

/**
 * @param {string} id
 * @param {Shape} of
 * @param {[string, unknown][]} pairs
 * @param {Setter} set
 * @param {string} label
 */
function renderMapping(id, of, pairs, set, label) {
  /** @type {(i: number, name: string, value: unknown) => void} */
  const change = (i, name, value) => set(fromPairs(pairs.toSpliced(i, 1, [name, value ?? ""]).filter(([name, value]) => name || value !== "")));
  return h("div.rows", {}, [...pairs, /** @type {[string, unknown]} */ (["", undefined])].map(([name, value], i) => h("div.pair", {},
    h("input", { id: `${id}-${i}-name`, value: name, placeholder: "name", "aria-label": `${label} ${i + 1}, name`, onchange: (/** @type {any} */ event) => change(i, event.target.value, value) }),
    renderControl(`${id}-${i}`, of, value, (next) => change(i, name, next), `${label} ${i + 1}, value`))));
}
