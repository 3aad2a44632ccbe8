// Tints the edges of the page when the room calls `player.vignette`.

/** @import { Client } from "../client.js" */
import { addStyle, element } from "./dom.js";

/** Quick enough to feel like a hit, and slow enough not to flicker. */
const RISE_MS = 80;
/** How long one that does not decay takes to reach its new intensity. */
const CHANGE_MS = 300;

const STYLE = `
  .roomd-vignette { position: fixed; z-index: 10; inset: 0; opacity: 0; pointer-events: none;
    background: radial-gradient(farthest-corner, transparent 45%, currentColor); }`;

/** @param {Client} client */
export function showVignettes(client) {
  addStyle(STYLE);
  const veil = document.body.appendChild(element("div", { className: "roomd-vignette" }));
  /** @type {Animation | undefined} */
  let animation;

  /** @param {{intensity: number, color?: string, decaySeconds?: number}} vignette */
  function show({ intensity, color = "", decaySeconds }) {
    // It starts from what is on the screen, so one that interrupts another does not jump.
    const start = { opacity: getComputedStyle(veil).opacity };
    animation?.cancel();
    if (intensity > 0) veil.style.color = CSS.supports("color", color) ? color : "black";
    if (decaySeconds === undefined) {
      animation = veil.animate([start, { opacity: intensity }], { duration: CHANGE_MS, easing: "ease-out", fill: "forwards" });
      return;
    }
    const duration = RISE_MS + 1000 * decaySeconds;
    animation = veil.animate([start, { opacity: intensity, offset: RISE_MS / duration, easing: "ease-out" }, { opacity: 0 }], { duration });
  }

  /** @type {string | undefined} */
  let known;
  client.on("welcome", ({ incarnation }) => {
    // After a rewind, whatever caused it has not happened.
    if (known !== undefined && incarnation !== known) show({ intensity: 0 });
    known = incarnation;
  });
  client.on("event", ({ name, data }) => {
    if (name === "engine.vignette") show(data);
  });
}
