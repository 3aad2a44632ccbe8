// Reads a TaleSpire slab, so that a paste shows before its commit. `lib/rules/src/slab.rs` has the layout.

/** @import { NewTile, Vector } from "./types.js" */
import { TILES_PER_ACTION } from "./limits.js";

const MAGIC = 0xd1ceface;
const VERSION = 2;
const HEADER_BYTES = 10;
const LAYOUT_BYTES = 20;
const ASSET_BYTES = 8;
const INFLATED_BYTES_MAX = HEADER_BYTES + TILES_PER_ACTION * (LAYOUT_BYTES + ASSET_BYTES) + 2;
/** .NET stores the first three groups of a GUID little-endian. */
const GUID_GROUPS = [[3, 2, 1, 0], [5, 4], [7, 6], [8, 9], [10, 11, 12, 13, 14, 15]];

/** @type {(text: string) => Promise<DataView>} */
async function inflate(text) {
  const gzip = Uint8Array.from(atob(text.replace(/[\s`]/g, "")), (letter) => letter.charCodeAt(0));
  const reader = new Blob([gzip]).stream().pipeThrough(new DecompressionStream("gzip")).getReader();
  const bytes = new Uint8Array(INFLATED_BYTES_MAX);
  let length = 0;
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    // `set` throws past the end of `bytes`, which enforces the limit.
    bytes.set(part.value, length);
    length += part.value.length;
  }
  return new DataView(bytes.buffer, 0, length);
}

/**
 * The tiles of a slab that is pasted at `origin`. Rejects if the text is no slab.
 * @type {(text: string, origin: Vector) => Promise<NewTile[]>}
 */
export async function decodeSlab(text, origin) {
  const view = await inflate(text);
  const magic = view.getUint32(0, true);
  const version = view.getUint16(4, true);
  const layoutCount = view.getUint16(6, true);
  const creatureCount = view.getUint16(8, true);
  if (magic !== MAGIC || version !== VERSION || creatureCount !== 0) {
    throw new RangeError("this is not a version 2 slab without creatures");
  }
  const layoutsEnd = HEADER_BYTES + layoutCount * LAYOUT_BYTES;
  /** @type {NewTile[]} */
  const tiles = [];
  for (let layout = HEADER_BYTES; layout < layoutsEnd; layout += LAYOUT_BYTES) {
    const hex = (/** @type {number} */ at) => view.getUint8(layout + at).toString(16).padStart(2, "0");
    const asset = GUID_GROUPS.map((group) => group.map(hex).join("")).join("-");
    for (let left = view.getUint16(layout + 16, true); left > 0; left--) {
      const packed = view.getBigUint64(layoutsEnd + tiles.length * ASSET_BYTES, true);
      const along = (/** @type {number} */ axis) => Number((packed >> BigInt(18 * axis)) & 0x3ffffn) / 100 + origin[axis];
      const rotation = Number((packed >> 54n) & 0x1fn) * 15;
      tiles.push({ asset, position: [along(0), along(1), along(2)], rotation });
    }
  }
  return tiles;
}
