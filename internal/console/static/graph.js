import { h } from "./dom.js";

const width = 176, gapX = 48, gapY = 14, margin = 16, lineHeight = 16, maxLineLength = 26;

/**
 * Renders nodes in columns, each to the right of its inputs. An input that matches no node is shown as a route's stream.
 * @param {GraphNode[]} graphNodes
 * @param {{selected?: string, onselect?: (name: string) => void}} [selection]
 */
export function renderGraph(graphNodes, { selected, onselect } = {}) {
  const byName = new Map(graphNodes.map((node) => [node.name, node]));
  const findProducer = (/** @type {string} */ stream) => (byName.has(stream) ? stream : [...byName.keys()].findLast((name) => stream.startsWith(`${name}.`)) ?? stream);
  for (const name of graphNodes.flatMap((node) => node.inputStreams.map(findProducer))) {
    if (!byName.has(name)) byName.set(name, { name, lines: ["stream"], inputStreams: [], stream: true });
  }
  const getSources = (/** @type {GraphNode} */ node) => node.inputStreams.map(findProducer);
  const height = 30 + lineHeight * Math.max(1, ...graphNodes.map((node) => node.lines.length));
  const positions = computeLayout(byName, getSources);
  const getCoordinates = (/** @type {string} */ name) => {
    const { column, row } = positions.get(name) ?? { column: 0, row: 0 };
    return { x: margin + column * (width + gapX), y: margin + row * (height + gapY) };
  };
  const all = [...byName.values()];
  const getExtent = (/** @type {"x" | "y"} */ axis) => margin + Math.max(0, ...all.map((node) => getCoordinates(node.name)[axis]));
  const edges = all.flatMap((node) => getSources(node).map((source) => {
    const from = getCoordinates(source), to = getCoordinates(node.name), [x, y1, y2] = [from.x + width, from.y + height / 2, to.y + height / 2];
    const d = `M${x},${y1}H${to.x - gapX}C${to.x - gapX / 2},${y1} ${to.x - gapX / 2},${y2} ${to.x - 6},${y2}H${to.x}m-6,-4l6,4l-6,4`;
    return h([source, node.name].includes(selected ?? "") ? "path.edge.selected" : "path.edge", { d });
  }));
  const boxes = all.map((node) => {
    const selectNode = onselect && !node.stream ? () => onselect(node.name) : null;
    const classes = [node.stream && ".stream", node.hasError && ".danger", node.name === selected && ".selected"].filter(Boolean).join("");
    return h(`g.node${classes}`, {
      transform: `translate(${getCoordinates(node.name).x},${getCoordinates(node.name).y})`, "data-name": node.name,
      role: selectNode && "button", tabindex: selectNode && 0, onclick: selectNode,
      onkeydown: selectNode && ((/** @type {KeyboardEvent} */ event) => (["Enter", " "].includes(event.key) ? (selectNode(), false) : true)),
    }, h("title", {}, [node.name, ...node.lines].join("\n")), h("rect", { width, height, rx: node.stream ? 14 : 5 }),
      [node.name, ...node.lines].map((line, i) => h(i ? "text" : "text.name", { x: 12, y: 20 + i * lineHeight + Math.sign(i) * 2 }, truncate(line, maxLineLength - (i ? 0 : 4)))));
  });
  return h("div.panel.scroll.graph", { tabindex: 0, role: "group", "aria-label": "Graph" }, h("svg", { width: getExtent("x") + width, height: getExtent("y") + height }, edges, boxes));
}

/**
 * @param {string} text
 * @param {number} maxLength
 */
const truncate = (text, maxLength) => (text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text);

/**
 * Assigns each node a column, and the first free row at or below its sources. An edge that crosses a column reserves its row.
 * @param {Map<string, GraphNode>} nodes
 * @param {(node: GraphNode) => string[]} getSources
 */
function computeLayout(nodes, getSources) {
  /** @type {Map<string, {column: number, row: number}>} */
  const positions = new Map();
  /** @type {(name: string) => number} */
  const getColumn = (name) => {
    const position = positions.get(name) ?? { column: 0, row: 0 }, node = nodes.get(name);
    if (node && !positions.has(name)) {
      positions.set(name, position); // before recursing, because a draft may have a cycle
      position.column = Math.max(-1, ...getSources(node).map(getColumn)) + 1;
    }
    return position.column;
  };
  const all = [...nodes.values()], getRow = (/** @type {string} */ name) => positions.get(name)?.row ?? 0;
  for (let column = 0; column <= Math.max(...all.map((node) => getColumn(node.name))); column++) {
    const crossingEdges = all.filter((node) => getColumn(node.name) > column).flatMap(getSources).filter((name) => getColumn(name) < column);
    const occupiedRows = new Set(crossingEdges.map(getRow));
    const getPreferredRow = (/** @type {GraphNode} */ node) => Math.min(...getSources(node).map(getRow), column ? Infinity : 0);
    for (const node of all.filter((node) => getColumn(node.name) === column).sort((a, b) => getPreferredRow(a) - getPreferredRow(b))) {
      let row = getPreferredRow(node);
      while (occupiedRows.has(row)) row++;
      occupiedRows.add(row);
      positions.set(node.name, { column, row });
    }
  }
  return positions;
}
