// Builds the page from nodes, so that players' names stay text.

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => HTMLElement} */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(text: string) => void} */
export const say = (text) => void (byId("status").textContent = text);
