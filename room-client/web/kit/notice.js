// The one place where a page says what is going on: a notice that stays, and short messages below it.

import { addStyle, element } from "./dom.js";

const MESSAGE_MS = 4000;
const MESSAGES_MAX = 3;

// The notice fades in late, so a hiccup that is over by then shows nothing.
const STYLE = `
  .roomd-notices { position: fixed; z-index: 20; top: var(--roomd-notices-top, 12px); inset-inline: 12px; display: grid; gap: 6px;
    justify-items: center; pointer-events: none; font: 15px/1.4 system-ui, sans-serif; text-align: center; }
  .roomd-notices p { max-width: 30em; margin: 0; padding: 8px 16px; border-radius: 12px; background: #10161ff0; color: #f4f7fa;
    box-shadow: 0 0 0 1px #fff3, 0 4px 18px #0005; overflow-wrap: anywhere; }
  .roomd-notices .roomd-notice { animation: roomd-appear 0.15s 0.3s backwards; }
  .roomd-notices a { display: inline-block; margin-left: 10px; padding: 6px 12px; border-radius: 8px; background: #ffd479; color: #10161f;
    font-weight: 600; text-decoration: none; pointer-events: auto; }
  @keyframes roomd-appear { from { opacity: 0; } }`;

/**
 * @typedef {object} Notice
 * @property {string} text
 * @property {{label: string, href: string}} [link] What the player can do about it.
 */

/** @type {{notice: HTMLElement, messages: HTMLElement} | undefined} */
let parts;
let shown = "";

function mount() {
  addStyle(STYLE);
  const notice = element("p", { className: "roomd-notice", hidden: true });
  const messages = element("div", { className: "roomd-messages" });
  messages.style.display = "contents";
  document.body.append(element("div", { className: "roomd-notices", role: "status", ariaAtomic: "false" }, notice, messages));
  return { notice, messages };
}

/** Replaces the notice, or takes it away. @param {Notice} [next] */
export function showNotice(next) {
  const { notice } = (parts ??= mount());
  // A screen reader would read it again, and a link that is replaced under a finger loses the tap.
  const description = JSON.stringify(next ?? null);
  if (description === shown) return;
  shown = description;
  notice.hidden = !next;
  notice.replaceChildren(next?.text ?? "");
  if (next?.link) notice.append(element("a", { href: next.link.href }, next.link.label));
}

/** Shows a text, or an error's message, for a few seconds. @param {string | {message: string, code?: string}} what */
export function say(what) {
  // The notice says so already, in plain words.
  if (typeof what !== "string" && what.code === "closed") return;
  const { messages } = (parts ??= mount());
  // An error's message usually starts in lower case.
  const text = typeof what === "string" ? what : what.message.replace(/^./, (letter) => letter.toUpperCase());
  if (messages.lastElementChild?.textContent === text) messages.lastElementChild.remove();
  const message = messages.appendChild(element("p", {}, text));
  if (messages.childElementCount > MESSAGES_MAX) messages.firstElementChild?.remove();
  setTimeout(() => message.remove(), MESSAGE_MS);
}
