const svgTags = new Set(["svg", "g", "path", "rect", "text", "title"]);
const handlers = ["onclick", "onchange", "oninput", "onkeydown", "onsubmit"];

/**
 * Creates an element. String children become text nodes, and are never parsed as HTML.
 * @param {string} selector a tag, with any classes after dots
 * @param {Record<string, any>} attributes
 * @param {Child[]} children
 * @returns {Element}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.append(...toNodes(children));
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name) || name === "checked") Object.assign(element, { [name]: value });
    else if (name === "value") Object.assign(element, { value: value ?? "" });
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * Flattens child to nodes. An omitted child becomes an empty text node, so that its siblings keep their indexes for patch.
 * @param {Child} child
 * @returns {Node[]}
 */
function toNodes(child) {
  if (Array.isArray(child)) return child.flatMap(toNodes);
  return [child instanceof Node ? child : new Text(child === false || child == null ? "" : String(child))];
}

/**
 * Updates the children of parent in place to match content, which preserves focus, selection and scroll position.
 * @param {Node} parent
 * @param {Child} content
 */
export function patch(parent, content) {
  const nextNodes = toNodes(content);
  nextNodes.forEach((next, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.appendChild(next);
    else if (old.nodeName !== next.nodeName) parent.replaceChild(next, old);
    else if (old instanceof Element && next instanceof Element) updateElement(old, next);
    else if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
  });
  while (parent.childNodes.length > nextNodes.length) parent.lastChild?.remove();
}

/**
 * @param {any} old
 * @param {any} next
 */
function updateElement(old, next) {
  const { value, checked } = next;
  const isBeingEdited = old === document.activeElement && old.id === next.id && old.matches("textarea, input:not([type=checkbox])");
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of handlers) old[name] = next[name];
  patch(old, [...next.childNodes]);
  if (!isBeingEdited && old.matches("input, select, textarea") && (old.value !== value || old.checked !== checked)) Object.assign(old, { value, checked });
}
