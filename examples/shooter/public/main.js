// The shooter's page.

import { Sound, inviteFrom, join } from "roomd-client/kit";
import { makeControls } from "./controls.js";
import { DASH_REST_SECONDS, STAMINA_SECONDS, move } from "./move.js";
import { Picture } from "./picture.js";

/** @type {(id: string) => any} */
const element = (id) => document.getElementById(id);

const client = await join({
  match: { queue: "shooter" },
  move,
  describeEnding: ({ result }) => (result ? `The ${result.winner} team has won.` : undefined),
});
// For trying the client in the browser's console.
Object.assign(window, { client });
inviteFrom(element("invite"));

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const picture = new Picture(canvas, client);
const takeControls = makeControls(canvas);
client.controls = () => takeControls(client.pose()?.position ?? [0, 0, 0], picture.side);
const sound = new Sound(client, {
  shot: { seconds: 0.14, hertz: [1400, 180], noise: 0.6 },
  reload: { seconds: 0.3, hertz: [200, 500], noise: 0.3 },
});

let reloadedAt = 0;
client.on("event", ({ name, data }) => {
  if (name === "shot") {
    picture.addTracer(data);
    sound.play("shot", { position: [data.from[0], 0, data.from[1]] });
  }
  if (name === "reloading") {
    reloadedAt = performance.now() + data;
    sound.play("reload");
  }
  if (name === "killed") element("news").textContent = `${data.by} got ${data.who}`;
});
client.on("view", ({ score, killsToWin, kills }) => {
  element("score").textContent = `Red ${score.red} · Blue ${score.blue} · to ${killsToWin}`;
  element("kills").textContent = kills.map((/** @type {[string, number]} */ [player, count]) => `${String(count).padStart(3)}  ${player}`).join("\n");
});
client.on("ready", () => (element("news").textContent = `You are ${client.entities.get(client.welcome?.entity ?? "")?.sight.team}.`));

/** @param {number} now */
function frame(now) {
  requestAnimationFrame(frame);
  const own = client.entities.get(client.welcome?.entity ?? "");
  // While the room moves, the last picture of it stays.
  if (!own) return;
  picture.paint(now);
  sound.update();
  const { stamina = STAMINA_SECONDS, dashRest = 0 } = client.motion ?? {};
  element("health").value = own.health;
  element("stamina").value = stamina / STAMINA_SECONDS;
  element("dash").value = 1 - dashRest / DASH_REST_SECONDS;
  element("rounds").value = now < reloadedAt ? "reloading" : own.ammo.rounds;
}
requestAnimationFrame(frame);
