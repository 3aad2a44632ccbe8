// Builds the page from nodes, never from markup, so whatever players wrote stays text.

const SVG = "http://www.w3.org/2000/svg";
const [PLOT_WIDTH, PLOT_HEIGHT] = [90, 18];

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
export function node(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @type {(label: string, onclick: () => void, className?: string) => HTMLElement} */
export const button = (label, onclick, className = "") => Object.assign(node("button", className, label), { onclick });

/** @type {(label: string, choices: string[], choose: (choice: string) => void) => HTMLElement} */
export function menu(label, choices, choose) {
  const select = document.createElement("select");
  select.ariaLabel = label;
  select.append(new Option(label, ""), ...choices.map((choice) => new Option(choice)));
  select.onchange = () => {
    choose(select.value);
    select.value = "";
  };
  return select;
}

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
 * Replaces only what has changed, so that an open menu, a selection or a click survives a refresh.
 * @type {(parent: Element, fresh: Element[]) => void}
 */
export function update(parent, fresh) {
  fresh.forEach((element, at) => {
    const old = parent.children[at];
    if (!old) parent.append(element);
    else if (old.tagName === "TR" && old.firstChild?.isEqualNode(element.firstChild)) update(old, [...element.children]);
    else if (!old.isEqualNode(element)) old.replaceWith(element);
  });
  [...parent.children].slice(fresh.length).forEach((old) => old.remove());
}
