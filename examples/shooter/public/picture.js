// Draws what the room has sent. Whatever it has not sent stays dark.

/** @import { Client, Entity } from "roomd-client" */

const TRACER_MS = 150;
const TRACERS_MAX = 64;
/** @type {Record<string, string>} */
const COLORS = { red: "#ff6b6b", blue: "#5ca8ff", wall: "#5a6a92", floor: "#171c29" };

/** @typedef {{from: number[], to: number[], isHit: boolean}} Tracer */

export class Picture {
  #ink;
  #client;
  /** @type {(Tracer & {at: number})[]} */
  #tracers = [];

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Client} client
   */
  constructor(canvas, client) {
    this.#ink = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#client = client;
  }

  /** The map's, in metres. */
  get side() {
    return this.#client.welcome?.place.terrain?.size?.[0] ?? 1;
  }

  /** @param {Tracer} tracer */
  addTracer(tracer) {
    this.#tracers = [...this.#tracers.slice(1 - TRACERS_MAX), { ...tracer, at: performance.now() }];
  }

  /** @param {number} now */
  paint(now) {
    const ink = this.#ink;
    const { side } = this;
    const { width } = ink.canvas;
    // From here on, everything is drawn in metres from the middle of the map.
    ink.setTransform(width / side, 0, 0, width / side, width / 2, width / 2);
    ink.clearRect(-side / 2, -side / 2, side, side);
    for (let cell = 0; cell < side * side; cell++) {
      const [x, y] = [cell % side, Math.floor(cell / side)];
      const tile = this.#client.ground.tileAt(x, y);
      if (!tile) continue;
      ink.fillStyle = COLORS[tile];
      ink.fillRect(x - side / 2, y - side / 2, 0.97, 0.97);
    }
    for (const { from, to, isHit, at } of this.#tracers) {
      if (now - at < TRACER_MS) this.#line(isHit ? "#ff9f43" : "#ffe08a", isHit ? 0.12 : 0.06, from, to);
    }
    for (const fighter of this.#client.entities.values()) this.#paintFighter(fighter);
  }

  /** @param {Entity} fighter */
  #paintFighter({ id, position, yaw = 0, sight, health, player }) {
    const [x, , z] = this.#client.pose(id)?.position ?? position;
    const color = COLORS[sight?.team] ?? "#888";
    if (id === this.#client.welcome?.entity) this.#line("#fff", 0.9, [x, z], [x, z + 0.001]);
    this.#line(color, 0.7, [x, z], [x, z + 0.001]);
    this.#line(color, 0.16, [x, z], [x + 0.7 * Math.sin(yaw), z + 0.7 * Math.cos(yaw)]);
    if (player) {
      Object.assign(this.#ink, { fillStyle: "#d5dcec", font: "0.6px sans-serif", textAlign: "center" });
      this.#ink.fillText(player, x, z + 1.2, 6);
    }
    // Only teammates' health is sent.
    if (health === undefined) return;
    this.#line("#39445e", 0.12, [x - 0.5, z - 0.8], [x + 0.5, z - 0.8]);
    this.#line("#7be07b", 0.12, [x - 0.5, z - 0.8], [x - 0.5 + health / 100, z - 0.8]);
  }

  /** @type {(color: string, width: number, from: number[], to: number[]) => void} */
  #line(color, width, from, to) {
    Object.assign(this.#ink, { strokeStyle: color, lineWidth: width, lineCap: "round" });
    this.#ink.stroke(new Path2D(`M ${from.join(" ")} L ${to.join(" ")}`));
  }
}
