import { Controls, Sound, byId, inviteFrom, join, say } from "roomd-client/kit";

/** Pixels to the metre. */
const SCALE = 48;

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

// This picks a name for the tab, connects, and tells the player whenever something is wrong.
const client = await join({ room: "main" });
inviteFrom(byId("invite"));
const sound = new Sound(client, { coin: { seconds: 0.15, hertz: [900, 1500] } });
const controls = new Controls(canvas, { steer: ["Press"] });

client.controls = () => ({ move: steer() });

/** @returns {[number, number]} */
function steer() {
  const at = client.pose()?.position;
  if (!controls.take("steer") || !controls.aim || !at) return controls.takeMove();
  const [right, down] = controls.aim;
  return [(right * canvas.width) / SCALE - at[0], (down * canvas.height) / SCALE - at[2]];
}

/** @type {(x: number, z: number, radius: number, color: string, label: string) => void} */
function drawDisc(x, z, radius, color, label) {
  const [left, top] = [canvas.width / 2 + x * SCALE, canvas.height / 2 + z * SCALE];
  pen.beginPath();
  pen.arc(left, top, radius * SCALE, 0, 2 * Math.PI);
  pen.fillStyle = color;
  pen.fill();
  pen.stroke();
  // Labels are 13 px high on the screen, however small the canvas is shown.
  Object.assign(pen, { fillStyle: "#14201a", font: `600 ${(13 * canvas.width) / canvas.clientWidth}px system-ui`, textAlign: "center" });
  const margin = pen.measureText(label).width / 2 + 4;
  pen.fillText(label, Math.min(Math.max(left, margin), canvas.width - margin), top - radius * SCALE - 6);
}

function draw() {
  requestAnimationFrame(draw);
  const terrain = client.welcome?.place.terrain;
  // While the room moves there are no entities, and the last picture stays.
  if (!terrain?.size || client.entities.size === 0) return;
  sound.update();
  const [width, height] = terrain.size;
  [canvas.width, canvas.height] = [width * SCALE, height * SCALE];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      pen.fillStyle = terrain.tiles?.[client.ground.tileAt(x, y) ?? ""]?.color ?? "#1c2620";
      pen.fillRect(x * SCALE, y * SCALE, SCALE, SCALE);
      pen.fillStyle = "#0000000c";
      if ((x + y) % 2) pen.fillRect(x * SCALE, y * SCALE, SCALE, SCALE);
    }
  }
  for (const { id, coin, player, position } of client.entities.values()) {
    const [x, , z] = client.pose(id)?.position ?? position;
    if (coin) drawDisc(x, z, coin > 1 ? 0.36 : 0.22, coin > 1 ? "#ff9f43" : "#ffd45c", coin > 1 ? `${coin}` : "");
    if (id === client.welcome?.entity) drawDisc(x, z, 0.4, "#ffffff", "");
    else if (player) drawDisc(x, z, 0.4, "#e0607e", player);
  }
}
draw();

client.on("welcome", ({ playerId }) => (byId("name").textContent = playerId));
client.on("state", ({ tick }) => {
  if (!client.view || !client.welcome) return;
  const { round, endTick, winner } = client.view;
  const seconds = Math.max(0, Math.ceil((endTick - tick) / client.welcome.tickRate));
  byId("status").textContent = `Round ${round} · ${seconds} s${winner ? ` · ${winner} won the last` : ""}`;
  const players = [...client.entities.values()].filter((entity) => entity.player).sort((a, b) => b.score - a.score);
  byId("scores").textContent = players.map(({ player, score }) => `${player}: ${score}`).join(" · ");
});
client.on("event", ({ name, data }) => {
  if (name === "roundEnded") say(data.winner ? `${data.winner} has won the round` : "No one has won that round");
});
