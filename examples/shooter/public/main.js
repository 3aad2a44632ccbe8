import { connect } from "roomd-client";

const SIDE = 24;
const TRACER_MS = 150;

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const ink = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const [kills, news] = document.querySelectorAll("#kills, #news");
// From here on, everything is drawn in metres from the middle of the map.
ink.setTransform(canvas.width / SIDE, 0, 0, canvas.height / SIDE, canvas.width / 2, canvas.height / 2);

/** @type {Record<string, number>} */
const held = { KeyW: 0, KeyA: 0, KeyS: 0, KeyD: 0 };
const mouse = { x: 0, z: 0, isDown: false, wasClicked: false };
window.onkeydown = window.onkeyup = ({ code, type }) => void (held[code] = Number(type === "keydown"));
window.onblur = () => Object.keys(held).forEach((code) => (held[code] = 0));
canvas.onpointermove = canvas.onpointerdown = canvas.onpointerup = (/** @type {PointerEvent} */ { offsetX, offsetY, buttons }) => {
  [mouse.x, mouse.z] = [offsetX, offsetY].map((pixels) => (pixels / canvas.clientWidth - 0.5) * SIDE);
  mouse.isDown = buttons > 0;
  // A click may begin and end between two ticks.
  mouse.wasClicked ||= mouse.isDown;
};

const { room = "main", player = `guest-${Math.floor(Math.random() * 10_000)}`, token } = Object.fromEntries(new URLSearchParams(location.search));
const client = connect({ room, player, token, controls });

/** @returns {{ move: [number, number], yaw: number, data: unknown }} */
function controls() {
  const [x, , z] = client.pose()?.position ?? [0, 0, 0];
  const data = mouse.isDown || mouse.wasClicked ? { fire: true } : undefined;
  mouse.wasClicked = false;
  return { move: [held.KeyD - held.KeyA, held.KeyS - held.KeyW], yaw: Math.atan2(mouse.x - x, mouse.z - z), data };
}

/** @type {{ from: number[], to: number[], at: number }[]} */
let tracers = [];
client.on("event", ({ name, data }) => {
  if (name === "shot") tracers = [...tracers.slice(-63), { ...data, at: performance.now() }];
  if (name === "killed") news.textContent = `${data.by} got ${data.who}`;
});
client.on("state", () => {
  const fighters = [...client.entities.values()].filter((entity) => entity.player).sort((a, b) => b.kills - a.kills);
  kills.textContent = fighters.map((one) => `${String(one.kills).padStart(3)}  ${one.player} (${one.health.now} hp)`).join("\n");
});
client.on("ready", () => (news.textContent = ""));
client.on("closed", ({ reason }) => (news.textContent = `Closed: ${reason}`));

/** @type {(color: string, width: number, from: number[], to: number[]) => void} */
function line(color, width, from, to) {
  Object.assign(ink, { strokeStyle: color, lineWidth: width, lineCap: "round" });
  ink.stroke(new Path2D(`M ${from.join(" ")} L ${to.join(" ")}`));
}

/** @param {number} now */
function paint(now) {
  requestAnimationFrame(paint);
  if (!client.welcome) return;
  ink.clearRect(-SIDE / 2, -SIDE / 2, SIDE, SIDE);
  for (let cell = 0; cell < SIDE * SIDE; cell++) {
    const [x, y] = [cell % SIDE, Math.floor(cell / SIDE)];
    ink.fillStyle = client.ground.tileAt(x, y) === "wall" ? "#5a6a92" : "#171c29";
    ink.fillRect(x - SIDE / 2, y - SIDE / 2, 0.97, 0.97);
  }
  for (const { from, to } of tracers.filter(({ at }) => now - at < TRACER_MS)) line("#ffe08a", 0.07, from, to);
  for (const { id, position, yaw, health } of client.entities.values()) {
    const [x, , z] = client.pose(id)?.position ?? position;
    const color = id === client.welcome.entity ? "#5ce1e6" : yaw === undefined ? "#b48cff" : "#ff6b6b";
    line(color, yaw === undefined ? 1 : 0.7, [x, z], [x, z + 0.001]);
    if (yaw !== undefined) line(color, 0.16, [x, z], [x + 0.7 * Math.sin(yaw), z + 0.7 * Math.cos(yaw)]);
    line("#39445e", 0.12, [x - 0.5, z - 0.8], [x + 0.5, z - 0.8]);
    line("#7be07b", 0.12, [x - 0.5, z - 0.8], [x - 0.5 + health.now / health.max, z - 0.8]);
  }
}
requestAnimationFrame(paint);
