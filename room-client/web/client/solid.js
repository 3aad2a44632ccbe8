// The space that one tile takes up. The twin of `lib/rules/src/solid.rs`.

/** @import { Tile, Vector } from "./types.js" */
import { sinCosDegrees } from "./numbers.js";

/** An upright box, turned about the vertical axis. */
export class Solid {
  /**
   * @param {Tile} tile
   * @param {Vector} size
   */
  constructor({ position, rotation }, size) {
    const [sin, cos] = sinCosDegrees(rotation);
    this.sin = sin;
    this.cos = cos;
    this.position = position;
    this.size = size;
    this.bottom = position[1];
    this.top = position[1] + size[1];
  }

  /** Whether a circle overlaps the box, seen from above. @type {(x: number, z: number, radius: number) => boolean} */
  covers(x, z, radius) {
    const dx = x - this.position[0];
    const dz = z - this.position[2];
    const outsideX = Math.max(Math.abs(dx * this.cos - dz * this.sin) - this.size[0] / 2, 0);
    const outsideZ = Math.max(Math.abs(dx * this.sin + dz * this.cos) - this.size[2] / 2, 0);
    return outsideX * outsideX + outsideZ * outsideZ < radius * radius;
  }
}
