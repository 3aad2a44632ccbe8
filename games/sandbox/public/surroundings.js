// What the ground and the tiles are like at a point, for feet and for the camera.

/** @import { Client, Vector } from "roomd-client" */
/** @import { Tiles } from "./tiles.js" */

/** The highest step that the room lets a character climb. */
const STEP_HEIGHT = 0.55;

/** @typedef {ReturnType<Client["tileBox"]>} Box */

/** Whether a circle overlaps a box, seen from above. @type {(box: Box, x: number, z: number, radius: number) => boolean} */
function covers({ position, rotation, size }, x, z, radius) {
  const angle = (rotation * Math.PI) / 180;
  const [dx, dz] = [x - position[0], z - position[2]];
  const outsideX = Math.abs(dx * Math.cos(angle) - dz * Math.sin(angle)) - size[0] / 2;
  const outsideZ = Math.abs(dx * Math.sin(angle) + dz * Math.cos(angle)) - size[2] / 2;
  return Math.hypot(Math.max(outsideX, 0), Math.max(outsideZ, 0)) <= radius;
}

/** @param {Box} box */
const topOf = ({ position, size }) => position[1] + size[1];

export class Surroundings {
  #client;
  /** The doors and lifts, where they are in this frame. @type {Box[]} */
  #movers = [];

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** @param {Tiles} tiles */
  update(tiles) {
    this.#movers = tiles.movers().map((tile) => this.#client.tileBox(tile));
  }

  /** It is `-Infinity` where no terrain has arrived. @type {(x: number, z: number) => number} */
  groundAt(x, z) {
    const height = this.#client.ground.footing(x, z);
    return typeof height === "number" ? height : -Infinity;
  }

  /** @type {import("./gait.js").FloorAt} */
  floorAt(x, y, z, radius) {
    const tops = this.#boxesAt([x, y, z], radius, STEP_HEIGHT + 0.05).map(topOf);
    return Math.max(this.groundAt(x, z), ...tops.filter((top) => top <= y + STEP_HEIGHT));
  }

  /** Whether a tile is within `radius` of a point. @type {(point: Vector, radius: number) => boolean} */
  isNearTile(point, radius) {
    const [, y] = point;
    return this.#boxesAt(point, radius, radius).some((box) => box.position[1] < y + radius && topOf(box) > y - radius);
  }

  /** The boxes over or under a circle. All that are within `height` of it are among them. @type {(point: Vector, radius: number, height: number) => Box[]} */
  #boxesAt([x, y, z], radius, height) {
    const { board } = this.#client;
    const boxes = this.#movers.filter((box) => covers(box, x, z, radius));
    board.visitNear([x - radius, y - height, z - radius], [x + radius, y + height, z + radius], (box, tile) => {
      if (!board.assetNamed(tile.asset).states && covers(box, x, z, radius)) boxes.push(box);
      return true;
    });
    return boxes;
  }
}
