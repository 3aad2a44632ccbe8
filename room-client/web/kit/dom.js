// Builds pages from nodes, so that players' names stay text.

/** The element with this id, which must exist. @type {(id: string) => HTMLElement} */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new TypeError(`the page has no element with the id \`${id}\``);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** The kit's rules are in a layer, so any rule of the page's own wins over them. @param {string} css */
export function addStyle(css) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`@layer roomd { ${css} }`);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
}
