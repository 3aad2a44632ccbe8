// The shooter's page. Its address takes `room`, and `player` or `token`. Without a room it asks quick-match for one.

import { connect, quickMatch } from "roomd-client";
import { Controls } from "./controls.js";
import { DASH_REST_SECONDS, STAMINA_SECONDS, move } from "./move.js";
import { Picture } from "./picture.js";

/** @type {(id: string) => any} */
const element = (id) => document.getElementById(id);

const query = new URLSearchParams(location.search);
const access = {
  player: query.get("player") ?? (sessionStorage.player ??= `guest-${Math.floor(Math.random() * 10_000)}`),
  token: query.get("token") ?? undefined,
};
const room = query.get("room") ?? (await quickMatch({ queue: "shooter", ...access }));
const client = connect({ room, ...access, move });
// For trying the client in the browser's console.
Object.assign(window, { client });

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const picture = new Picture(canvas, client);
const controls = new Controls(canvas);
client.controls = () => controls.read(client.pose()?.position ?? [0, 0, 0], picture.side);

let reloadedAt = 0;
client.on("event", ({ name, data }) => {
  if (name === "shot") picture.addTracer(data);
  if (name === "reloading") reloadedAt = performance.now() + data;
  if (name === "killed") element("news").textContent = `${data.by} got ${data.who}`;
});
client.on("view", ({ score, killsToWin, kills }) => {
  element("score").textContent = `Red ${score.red} · Blue ${score.blue} · to ${killsToWin}`;
  element("kills").textContent = kills.map((/** @type {[string, number]} */ [player, count]) => `${String(count).padStart(3)}  ${player}`).join("\n");
});
client.on("ready", () => (element("news").textContent = `You are ${client.entities.get(client.welcome?.entity ?? "")?.sight.team}.`));
client.on("closed", ({ reason, result }) => {
  element("news").textContent = result ? `The ${result.winner} team has won.` : `Closed: ${reason}`;
  element("again").hidden = false;
});

/** @param {number} now */
function frame(now) {
  requestAnimationFrame(frame);
  const own = client.entities.get(client.welcome?.entity ?? "");
  // While the room moves, the last picture of it stays.
  if (!own) return;
  picture.paint(now);
  const { stamina = STAMINA_SECONDS, dashRest = 0 } = client.motion ?? {};
  element("health").value = own.health;
  element("stamina").value = stamina / STAMINA_SECONDS;
  element("dash").value = 1 - dashRest / DASH_REST_SECONDS;
  element("rounds").value = now < reloadedAt ? "reloading" : own.ammo.rounds;
}
requestAnimationFrame(frame);
