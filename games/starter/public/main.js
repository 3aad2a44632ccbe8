import { connect } from "roomd-client";

/** Pixels to the metre. */
const SCALE = 48;

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const [status, scores] = document.querySelectorAll("#status, #scores");

const query = new URLSearchParams(location.search);
// A tab keeps its name, so that it gets its seat back when it reloads.
sessionStorage.player ??= `guest-${Math.floor(Math.random() * 10_000)}`;
const client = connect({
  room: query.get("room") ?? "main",
  player: query.get("player") ?? sessionStorage.player,
  token: query.get("token") ?? undefined,
  controls: () => ({ move: steer() }),
});

const keys = new Set();
/** Where a finger or the mouse is pressed, as a share of the canvas from its middle. @type {number[] | null} */
let pressed = null;
addEventListener("keydown", (event) => keys.add(event.code));
addEventListener("keyup", (event) => keys.delete(event.code));
addEventListener("blur", () => keys.clear());
canvas.onpointerdown = canvas.onpointermove = canvas.onpointerup = (/** @type {PointerEvent} */ { buttons, offsetX, offsetY }) => {
  pressed = buttons ? [offsetX / canvas.clientWidth - 0.5, offsetY / canvas.clientHeight - 0.5] : null;
};

/** @returns {[number, number]} */
function steer() {
  const at = client.pose()?.position;
  if (pressed && at) return [(pressed[0] * canvas.width) / SCALE - at[0], (pressed[1] * canvas.height) / SCALE - at[2]];
  /** @type {(...codes: string[]) => number} */
  const held = (...codes) => Number(codes.some((code) => keys.has(code)));
  return [held("ArrowRight", "KeyD") - held("ArrowLeft", "KeyA"), held("ArrowDown", "KeyS") - held("ArrowUp", "KeyW")];
}

/** @type {(x: number, z: number, radius: number, color: string, label: string) => void} */
function drawDisc(x, z, radius, color, label) {
  const [left, top] = [canvas.width / 2 + x * SCALE, canvas.height / 2 + z * SCALE];
  pen.beginPath();
  pen.arc(left, top, radius * SCALE, 0, 2 * Math.PI);
  pen.fillStyle = color;
  pen.fill();
  pen.stroke();
  Object.assign(pen, { fillStyle: "#14201a", font: "600 17px system-ui", textAlign: "center" });
  pen.fillText(label, left, top - radius * SCALE - 6);
}

function draw() {
  requestAnimationFrame(draw);
  const terrain = client.welcome?.place.terrain;
  if (!terrain?.size) return;
  const [width, height] = terrain.size;
  [canvas.width, canvas.height] = [width * SCALE, height * SCALE];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      pen.fillStyle = terrain.tiles?.[client.ground.tileAt(x, y) ?? ""]?.color ?? "#1c2620";
      pen.fillRect(x * SCALE, y * SCALE, SCALE - 1, SCALE - 1);
    }
  }
  for (const { id, coin, player, position } of client.entities.values()) {
    const [x, , z] = client.pose(id)?.position ?? position;
    if (coin) drawDisc(x, z, coin > 1 ? 0.36 : 0.22, coin > 1 ? "#ff9f43" : "#ffd45c", coin > 1 ? `${coin}` : "");
    if (player) drawDisc(x, z, 0.4, id === client.welcome?.entity ? "#ffffff" : "#e0607e", player);
  }
}
draw();

client.on("state", ({ tick }) => {
  if (!client.view || !client.welcome) return;
  const { round, endTick, winner } = client.view;
  const seconds = Math.max(0, Math.ceil((endTick - tick) / client.welcome.tickRate));
  status.textContent = `Round ${round} · ${seconds} s${winner ? ` · ${winner} won the last` : ""}`;
  const players = [...client.entities.values()].filter((entity) => entity.player).sort((a, b) => b.score - a.score);
  scores.textContent = players.map(({ player, score }) => `${player}: ${score}`).join(" · ");
});
client.on("disconnected", () => (status.textContent = "Connecting again…"));
client.on("closed", ({ reason }) => (status.textContent = `Closed: ${reason}`));

// The version covers this page too, so a saved edit of it shows at once.
let version = "";
client.on("welcome", ({ gameVersion }) => {
  if (version && version !== gameVersion) location.reload();
  version = gameVersion;
});
