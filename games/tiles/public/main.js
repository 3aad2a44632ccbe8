// The page of the game `tiles`. Its address takes `room`, and `player` or `token`.

import { connect } from "roomd-client";
import { cellUnder, draw } from "./draw.js";

const NOTICE_MS = 3000;

const query = new URLSearchParams(location.search);
const room = query.get("room") ?? "lobby";
const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const status = /** @type {HTMLElement} */ (document.querySelector("#status"));
document.querySelector("#invite")?.setAttribute("href", `?room=${encodeURIComponent(room)}`);

const held = new Set();
addEventListener("keydown", ({ code }) => held.add(code));
addEventListener("keyup", ({ code }) => held.delete(code));
addEventListener("blur", () => held.clear());
const down = (/** @type {string[]} */ ...codes) => Number(codes.some((code) => held.has(code)));

const client = connect({
  room,
  player: query.get("player") ?? (sessionStorage.player ??= `guest-${Math.floor(Math.random() * 10_000)}`),
  token: query.get("token") ?? undefined,
  controls: () => ({
    move: [down("KeyD", "ArrowRight") - down("KeyA", "ArrowLeft"), down("KeyS", "ArrowDown") - down("KeyW", "ArrowUp")],
  }),
});
// For trying the client in the browser's console.
Object.assign(window, { client });

let notice = { text: "", until: 0 };
client.on("closed", ({ code, reason }) => (notice = { text: `Closed (${code}): ${reason}`, until: Infinity }));

/** @type {PointerEvent | undefined} */
let pointer;
canvas.addEventListener("pointermove", (event) => (pointer = event));
canvas.addEventListener("contextmenu", (event) => event.preventDefault());
canvas.addEventListener("pointerdown", (event) => {
  const [x, y] = cellUnder(client, event);
  client
    .act(event.shiftKey ? "reset" : event.button === 0 ? "build" : "dig", { x, y })
    .catch((error) => (notice = { text: error.message, until: Date.now() + NOTICE_MS }));
});

requestAnimationFrame(function frame() {
  const { isLive, roundTripMs = 0, epoch } = client.stats;
  const figures = isLive ? `${room} · round trip ${Math.round(roundTripMs)} ms · epoch ${epoch}` : "Connecting…";
  status.textContent = Date.now() < notice.until ? notice.text : figures;
  if (isLive) draw(canvas, client, pointer && cellUnder(client, pointer));
  requestAnimationFrame(frame);
});
