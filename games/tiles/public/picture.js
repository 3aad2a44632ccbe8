// Draws the map from above, with the player in the middle.

/** @import { Client } from "roomd-client" */
/** @import { Atlas } from "roomd-client/kit" */
import { VARIANTS, makeSprites } from "./sprites.js";

export const CELL_PIXELS = 32;
/** These kinds of cell move. The frames of the others are variants. */
const ANIMATED = ["water", "tree"];
/** A character goes on walking for this long after it has last moved, so that it does not stutter between two states. */
const WALK_SECONDS = 0.12;

export class Picture {
  #canvas;
  #pen;
  #client;
  /** @type {Atlas | undefined} */
  #sprites;
  /** @type {Map<string, {x: number, z: number, movedAt: number, facesLeft: boolean}>} */
  #walkers = new Map();

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Client} client
   */
  constructor(canvas, client) {
    this.#canvas = canvas;
    this.#pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#client = client;
    client.on("welcome", ({ place }) => (this.#sprites = makeSprites(place.terrain?.tiles ?? {})));
  }

  /** The cell at a point of the picture, given as shares of it from its middle. @type {(point: [number, number]) => [number, number]} */
  cellAt([right, down]) {
    const [x, , z] = this.#client.pose()?.position ?? [0, 0, 0];
    const { clientWidth, clientHeight } = this.#canvas;
    return this.#client.ground.cellAt(x + (right * clientWidth) / CELL_PIXELS, z + (down * clientHeight) / CELL_PIXELS);
  }

  /** @type {(seconds: number, aimed?: [number, number]) => void} */
  draw(seconds, aimed) {
    const [canvas, pen, sprites] = [this.#canvas, this.#pen, this.#sprites];
    const centre = this.#client.pose()?.position;
    if (!sprites || !centre) return;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.reset();
    pen.imageSmoothingEnabled = false;

    // Whole pixels, or seams would show between cells.
    const side = Math.round(CELL_PIXELS * devicePixelRatio);
    // A canvas counts in 32 bits, which is too coarse far from the origin. So it is only ever given pixels of the screen.
    /** @type {(x: number, z: number) => [number, number]} */
    const toPixels = (x, z) => [
      Math.round(x * side) + Math.round(width / 2 - centre[0] * side),
      Math.round(z * side) + Math.round(height / 2 - centre[2] * side),
    ];

    const [left, top] = this.cellAt([-0.5, -0.5]);
    const [right, bottom] = this.cellAt([0.5, 0.5]);
    for (let y = top - 1; y <= bottom + 1; y++) {
      for (let x = left - 1; x <= right + 1; x++) {
        const name = this.#client.ground.tileAt(x, y);
        if (!name || !sprites.animations.has(name)) continue;
        const variant = VARIANTS * (Math.abs(Math.sin(x * 3.7 + y * 9.1) * 1000) % 1);
        sprites.draw(pen, name, ANIMATED.includes(name) ? seconds + variant : variant, [...toPixels(x, y), side, side]);
      }
    }
    if (aimed) Object.assign(pen, { fillStyle: "#fff5" }).fillRect(...toPixels(...aimed), side, side);
    this.#drawPlayers(sprites, seconds, side, toPixels);
  }

  /** @type {(sprites: Atlas, seconds: number, side: number, toPixels: (x: number, z: number) => [number, number]) => void} */
  #drawPlayers(sprites, seconds, side, toPixels) {
    const [client, pen] = [this.#client, this.#pen];
    const before = this.#walkers;
    this.#walkers = new Map();
    Object.assign(pen, { font: `600 ${0.4 * side}px system-ui, sans-serif`, textAlign: "center", fillStyle: "#16202c" });
    for (const { id, player } of client.entities.values()) {
      const position = client.pose(id)?.position;
      if (!player || !position) continue;
      const [x, , z] = position;
      const last = before.get(id) ?? { x, z, movedAt: -Infinity, facesLeft: false };
      const movedAt = Math.hypot(x - last.x, z - last.z) > 0.002 ? seconds : last.movedAt;
      const facesLeft = Math.abs(x - last.x) > 0.002 ? x < last.x : last.facesLeft;
      this.#walkers.set(id, { x, z, movedAt, facesLeft });

      const isOwn = id === client.welcome?.entity;
      const name = `${isOwn ? "own" : "other"} ${seconds - movedAt < WALK_SECONDS ? "walking" : "standing"}`;
      const [left, top] = toPixels(x, z);
      // The player's own name is below, where it is not in the way of a neighbour's.
      pen.fillText(player, left, top + (isOwn ? 0.75 : -0.8) * side);
      pen.setTransform(facesLeft ? -1 : 1, 0, 0, 1, left, top);
      sprites.draw(pen, name, seconds, [-side / 2, Math.round(-0.7 * side), side, side]);
      pen.resetTransform();
    }
  }
}
