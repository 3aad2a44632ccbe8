// Keys, by their position. `KeyW` is the key above `KeyS` on any layout, whatever is printed on it.

/** @import { Bindings } from "./bindings.js" */

export const isDialogOpen = () => document.querySelector("dialog[open]") !== null;

/** Whether the page's own form or dialog needs this key. @param {KeyboardEvent} event */
function isForThePage({ target, code }) {
  if (isDialogOpen()) return true;
  if (!(target instanceof HTMLElement)) return false;
  if (target.isContentEditable || target.matches("input, textarea, select")) return true;
  return code === "Enter" ? target.matches("a, button") : code === "Space" && target.matches("button");
}

/** A shortcut goes by its letter, as in every other program; on a layout without Latin letters, by its position. @param {KeyboardEvent} event */
function shortcutOf({ key, code, shiftKey }) {
  const letter = /^[a-z]$/i.test(key) ? key.toUpperCase() : code.replace("Key", "");
  return `Ctrl+${shiftKey ? "Shift+" : ""}${letter}`;
}

/** Writes a key's letter into each `<kbd data-code="KeyW">`. @type {(code: string, letter: string) => void} */
function label(code, letter) {
  if (!/^Key[A-Z]$/.test(code) || letter.length !== 1) return;
  for (const kbd of document.querySelectorAll(`kbd[data-code="${code}"]`)) kbd.textContent = letter.toUpperCase();
}

/** @type {(bindings: Bindings, onUse: () => void) => void} */
export function listenToKeyboard(bindings, onUse) {
  addEventListener("keydown", (event) => {
    if (isForThePage(event) || event.altKey) return;
    const isShortcut = event.ctrlKey || event.metaKey;
    if (!isShortcut) label(event.code, event.key);
    const isBound = isShortcut ? bindings.handleTap(shortcutOf(event)) : bindings.handlePress(event.code);
    if (!isBound) return;
    event.preventDefault();
    onUse();
  });
  addEventListener("keyup", ({ code, key }) => {
    // While Command is down, macOS does not tell of the release of other keys.
    if (key === "Meta") bindings.releaseAll();
    bindings.handleRelease(code);
  });

  // Only Chromium tells the layout. Elsewhere, a label is put right when its key is first pressed.
  /** @type {Promise<Map<string, string>> | undefined} */
  const layout = /** @type {any} */ (navigator).keyboard?.getLayoutMap();
  layout?.then((letters) => letters.forEach((letter, code) => label(code, letter))).catch(() => {});
}
