// The space that one tile takes up. The twin of `lib/rules/src/solid.rs`.

/** @import { Asset, NewTile, TileBox, Vector } from "./types.js" */
import { sinCosDegrees } from "./numbers.js";

/** One of an asset's shapes, as it rests. @type {(asset: Asset, kind: "build" | "play") => TileBox} */
export const colliderOf = (asset, kind) => asset.colliders?.[kind] ?? { size: asset.size, offset: [0, 0, 0] };

/** @type {(vector: Vector) => number} */
const diagonal = ([x, , z]) => Math.sqrt(x * x + z * z);

/** How far sideways a box reaches from its tile's position, however that is turned. @param {TileBox} box */
export const reachOf = ({ size, offset }) => diagonal(size) / 2 + diagonal(offset);

/** Turns a point about the vertical axis, the way in which tiles turn. @type {(x: number, z: number, degrees: number) => [number, number]} */
export function turn(x, z, degrees) {
  const [sin, cos] = sinCosDegrees(degrees);
  return [x * cos + z * sin, z * cos - x * sin];
}

/** An upright box, turned about the vertical axis. */
export class Solid {
  /**
   * @param {NewTile} tile
   * @param {TileBox} box
   * @param {number} degrees How much further it is turned than the tile.
   */
  constructor({ position: [x, y, z], rotation = 0 }, { size, offset }, degrees = 0) {
    const [dx, dz] = turn(offset[0], offset[2], rotation);
    /** The centre of its base. @type {Vector} */
    this.position = [x + dx, y + offset[1], z + dz];
    /** In degrees. */
    this.rotation = rotation + degrees;
    this.size = size;
    const [sin, cos] = sinCosDegrees(this.rotation);
    this.sin = sin;
    this.cos = cos;
    this.bottom = this.position[1];
    this.top = this.bottom + size[1];
    /** It stops nothing. */
    this.isEmpty = size.includes(0);
  }

  /** A point along its own axes, from its middle. @type {(x: number, z: number) => [number, number]} */
  toLocal(x, z) {
    const dx = x - this.position[0];
    const dz = z - this.position[2];
    return [dx * this.cos - dz * this.sin, dx * this.sin + dz * this.cos];
  }

  /** The inverse of `toLocal`. @type {(x: number, z: number) => [number, number]} */
  toWorld(x, z) {
    return [this.position[0] + (x * this.cos + z * this.sin), this.position[2] + (z * this.cos - x * this.sin)];
  }

  /** Whether a circle overlaps the box, seen from above. @type {(x: number, z: number, radius: number) => boolean} */
  covers(x, z, radius) {
    const [localX, localZ] = this.toLocal(x, z);
    const outsideX = Math.max(Math.abs(localX) - this.size[0] / 2, 0);
    const outsideZ = Math.max(Math.abs(localZ) - this.size[2] / 2, 0);
    return !this.isEmpty && outsideX * outsideX + outsideZ * outsideZ < radius * radius;
  }
}
