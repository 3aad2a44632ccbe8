// The terrain that has arrived, and what it is like underfoot. The twin of `lib/rules/src/ground.rs`.

/** @import { Chunk, Place } from "./types.js" */
import { modulo } from "./numbers.js";

const HEIGHT_CHUNK_METRES = 32;
const TILE_CHUNK_CELLS = 16;
/** Along one side of a heightfield chunk, both borders included. */
export const HEIGHT_SAMPLES = HEIGHT_CHUNK_METRES + 1;
/** Chunks this far from the newest are dropped. A room counts on a client having those within 5. */
const CHUNKS_KEPT = 10;

export class Ground {
  /** By `"x,z"`. A chunk that changes is replaced by a new object. @type {Map<string, Chunk>} */
  chunks = new Map();
  #terrain;

  /** @param {Place} [place] */
  constructor(place) {
    this.#terrain = place?.terrain;
    const [width, height] = this.#terrain?.size ?? [0, 0];
    /** The side of a chunk, in metres and in cells. */
    this.side = this.#terrain?.kind === "tilemap" ? TILE_CHUNK_CELLS : HEIGHT_CHUNK_METRES;
    /** The world's `[x, z]` of the low corner of cell (0, 0). */
    this.origin = [0 - width / 2, 0 - height / 2];
  }

  /** @param {Chunk} chunk */
  insert(chunk) {
    const [x, z] = chunk.chunk;
    for (const [key, { chunk: other }] of this.chunks) {
      const distance = Math.max(Math.abs(other[0] - x), Math.abs(other[1] - z));
      if (distance > CHUNKS_KEPT) this.chunks.delete(key);
    }
    this.chunks.set(`${x},${z}`, chunk);
  }

  /** The cell under a point. @type {(x: number, z: number) => [number, number]} */
  cellAt(x, z) {
    return [Math.floor(x - this.origin[0]), Math.floor(z - this.origin[1])];
  }

  /** The name of a tilemap's cell, unless it is empty or has not arrived. @type {(x: number, y: number) => string | undefined} */
  tileAt(x, y) {
    const chunk = this.#chunkOf(x, y);
    if (chunk?.kind !== "tilemap") return undefined;
    const cell = chunk.cells[modulo(y, this.side) * this.side + modulo(x, this.side)];
    return chunk.palette[cell - 1];
  }

  /** The height of the ground at a point. @type {(x: number, z: number) => number | "wall" | "unknown"} */
  footing(x, z) {
    const [column, row] = this.cellAt(x, z);
    const size = this.#terrain?.size;
    if (size && (column < 0 || row < 0 || column >= size[0] || row >= size[1])) return "wall";
    const chunk = this.#chunkOf(column, row);
    if (!chunk) return "unknown";
    if (chunk.kind === "tilemap") {
      const name = this.tileAt(column, row);
      const isSolid = name !== undefined && this.#terrain?.tiles?.[name]?.solid;
      return isSolid ? "wall" : 0;
    }
    const first = modulo(row, this.side) * HEIGHT_SAMPLES + modulo(column, this.side);
    return heightIn(chunk.heights, first, x - Math.floor(x), z - Math.floor(z));
  }

  /** @type {(column: number, row: number) => Chunk | undefined} */
  #chunkOf(column, row) {
    return this.chunks.get(`${Math.floor(column / this.side)},${Math.floor(row / this.side)}`);
  }
}

/**
 * Each cell is two triangles, split as the physics engine splits them.
 * @type {(heights: number[], first: number, u: number, v: number) => number}
 */
function heightIn(heights, first, u, v) {
  const near = heights[first];
  const alongX = heights[first + 1];
  const alongZ = heights[first + HEIGHT_SAMPLES];
  const far = heights[first + HEIGHT_SAMPLES + 1];
  if (u + v <= 1) return near + (alongX - near) * u + (alongZ - near) * v;
  return far + (alongZ - far) * (1 - u) + (alongX - far) * (1 - v);
}
