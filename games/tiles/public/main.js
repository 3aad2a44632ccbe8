// The page of the game `tiles`.

import { Controls, Sound, byId, inviteFrom, join, say } from "roomd-client/kit";
import { Picture } from "./picture.js";

/** How far from the character a gamepad aims, in metres. */
const PAD_REACH = { rest: 1.2, tilted: 4 };

const client = await join({ room: "lobby" });
// For trying the client in the browser's console.
Object.assign(window, { client });
inviteFrom(byId("invite"));

const canvas = /** @type {HTMLCanvasElement} */ (byId("view"));
const picture = new Picture(canvas, client);
const controls = new Controls(canvas, { shift: ["ShiftLeft", "ShiftRight"] });
const sound = new Sound(client, {
  build: { seconds: 0.12, hertz: [220, 110], noise: 0.4 },
  dig: { seconds: 0.18, hertz: [1200, 300], noise: 1 },
  reset: { seconds: 0.15, hertz: [440, 660] },
});

/** Where the character last walked. */
let facing = [1, 0];
client.controls = () => {
  const move = controls.takeMove();
  const pace = Math.hypot(...move);
  if (pace > 0) facing = move.map((part) => part / pace);
  return { move };
};

/** @returns {[number, number] | undefined} */
function aimedCell() {
  if (controls.device !== "gamepad") return controls.aim && picture.cellAt(controls.aim);
  const [x, , z] = client.pose()?.position ?? [0, 0, 0];
  const isTilted = Math.hypot(...controls.rightStick) > 0;
  const [right, down] = isTilted ? controls.rightStick.map((part) => part * PAD_REACH.tilted) : facing.map((part) => part * PAD_REACH.rest);
  return client.ground.cellAt(x + right, z + down);
}

/** @param {string} action */
function use(action) {
  const cell = aimedCell();
  if (!cell) return;
  const [x, y] = cell;
  client.act(action, { x, y }).then(() => sound.play(action, { position: [x + 0.5, 0, y + 0.5] }), say);
}

let tool = "build";
const buttons = byId("tools").querySelectorAll("button");
for (const button of buttons) {
  button.onclick = () => {
    tool = button.name;
    for (const each of buttons) each.ariaPressed = String(each === button);
  };
}
controls.on(["Press"], () => use(controls.isHeld("shift") ? "reset" : tool));
controls.on(["RightPress", "PadX"], () => use("dig"));
controls.on(["PadA"], () => use("build"));
controls.on(["PadB"], () => use("reset"));

requestAnimationFrame(function frame(now) {
  requestAnimationFrame(frame);
  // From a welcome to the first state there are no entities, and the last picture stays.
  if (client.entities.size === 0) return;
  picture.draw(now / 1000, controls.isAiming ? aimedCell() : undefined);
  sound.update();
  const figures = `${client.welcome?.roomId} · ${Math.round(client.stats.roundTripMs ?? 0)} ms ·`;
  if (byId("figures").textContent !== figures) byId("figures").textContent = figures;
});
