// Builds the page from nodes, never from markup, so whatever players wrote stays text.

const SVG = "http://www.w3.org/2000/svg";
const [PLOT_WIDTH, PLOT_HEIGHT] = [56, 18];

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
export function node(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @type {(label: string, onclick: () => void) => HTMLElement} */
export const button = (label, onclick) => Object.assign(node("button", "", label), { onclick, type: "button" });

export const closeDialog = () => document.querySelector("dialog")?.close();

/** @typedef {Node | string | number | (Node | string)[]} Cell */

/** @type {(...cells: Cell[]) => HTMLElement} */
export function row(...cells) {
  const contents = cells.map((cell) => (typeof cell === "number" ? [String(cell)] : [cell].flat()));
  return node("tr", "", ...contents.map((content) => node("td", "", ...content)));
}

/** @type {(headings: string[], rows: HTMLElement[]) => HTMLElement} */
export function table(headings, rows) {
  const head = node("tr", "", ...headings.map((heading) => node("th", "", heading)));
  return node("div", "", node("table", "", node("thead", "", head), node("tbody", "", ...rows)));
}

/**
 * A time of today is shown without its date.
 * @type {(timestamp: string) => HTMLElement}
 */
export function time(timestamp) {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = isToday ? date.toLocaleTimeString() : date.toLocaleString();
  return Object.assign(node("time", "", text), { title: timestamp });
}

/** @type {(timestamp: string, className: string, ...parts: (Node | string)[]) => HTMLElement} */
export const entry = (timestamp, className, ...parts) => node("li", className, time(timestamp), ...parts);

/** @type {(micros: number) => string} */
export const tickCost = (micros) => (micros < 1000 ? `${Math.round(micros)} µs` : `${(micros / 1000).toFixed(1)} ms`);

/** @type {(values: number[], floor: number) => Node} */
export function plot(values, floor) {
  const top = Math.max(floor, ...values);
  const x = (/** @type {number} */ at) => (at * PLOT_WIDTH) / Math.max(1, values.length - 1);
  const line = document.createElementNS(SVG, "polyline");
  line.setAttribute("points", values.map((value, at) => `${x(at)},${1 + (PLOT_HEIGHT - 2) * (1 - value / top)}`).join(" "));
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("width", String(PLOT_WIDTH));
  svg.setAttribute("height", String(PLOT_HEIGHT));
  svg.append(line);
  return svg;
}

/**
 * Whether `old` can stay, with only its children updated. A row stays only if its first cell, which
 * names its subject, is the same. Otherwise a button could go on acting on the subject before.
 * @type {(old: Element, fresh: Element) => boolean}
 */
function isSameContainer(old, fresh) {
  if (old.tagName !== fresh.tagName) return false;
  if (old.tagName === "TR") return old.children[0].isEqualNode(fresh.children[0]);
  return ["DIV", "TABLE", "TBODY", "OL"].includes(old.tagName);
}

/** @type {(element: Element) => boolean} */
function hasSelection(element) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && element.contains(selection.anchorNode);
}

/**
 * Replaces only what has changed, so that the focus, a selection or a click survives a refresh.
 * @type {(parent: Element, fresh: Element[]) => void}
 */
export function update(parent, fresh) {
  // A new line at the top of a list would replace all the others.
  if (parent.tagName === "OL" && hasSelection(parent)) return;
  fresh.forEach((element, at) => {
    const old = parent.children[at];
    if (!old) parent.append(element);
    else if (isSameContainer(old, element)) update(old, [...element.children]);
    else if (!old.isEqualNode(element)) old.replaceWith(element);
  });
  [...parent.children].slice(fresh.length).forEach((old) => old.remove());
}
