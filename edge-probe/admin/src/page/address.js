// The search and the open panel live in the address, so that a reload or a pasted link shows the same.

import { node } from "./dom.js";

/** @typedef {"room" | "player" | "version"} Kind What the panel can show. */

/** @type {Kind[]} */
const KINDS = ["room", "player", "version"];
/** Stands for an empty address, because a bare `#` would scroll to the top. */
const EMPTY = "overview";

/** @type {() => URLSearchParams} */
function read() {
  const address = new URLSearchParams(location.hash.slice(1));
  address.delete(EMPTY);
  return address;
}

/** @type {() => string} */
export const searchText = () => read().get("search") ?? "";

/** @type {(text: string) => void} */
export function setSearchText(text) {
  const address = read();
  if (text) address.set("search", text);
  else address.delete("search");
  history.replaceState(null, "", `#${address}`);
}

/** @type {() => { kind: Kind, id: string } | null} */
export function subject() {
  const kind = KINDS.find((one) => read().get(one));
  return kind ? { kind, id: read().get(kind) ?? "" } : null;
}

/**
 * Opens the panel, or closes it if given nothing. The browser's Back button undoes either.
 * @type {(chosen?: { kind: Kind, id: string }) => void}
 */
export function choose(chosen) {
  const address = read();
  for (const kind of KINDS) address.delete(kind);
  if (chosen) address.set(chosen.kind, chosen.id);
  location.hash = address.toString() || EMPTY;
}

/** @type {(kind: Kind, id: string) => HTMLElement} */
export function link(kind, id) {
  const href = `#${new URLSearchParams({ [kind]: id })}`;
  const anchor = Object.assign(node("a", "link", id), { href, title: id });
  anchor.onclick = (event) => {
    const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (wantsNewTab) return;
    event.preventDefault();
    choose({ kind, id });
  };
  return anchor;
}
