// Samples a game's `heightAt` or `tileAt` over a chunk.

/** @import { Entry } from "./engine.js" */

import { stringify } from "./engine.js";

/** In metres. Colliders hold heights as 32-bit numbers, which are too coarse beyond it. */
const HEIGHT_MAX = 100_000;

/** @type {(at: (x: number, y: number) => unknown) => Entry} */
const sampler = (at) => (x, y, columns, rows) => {
  const samples = [];
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) samples.push(at(x + column, y + row));
  }
  return stringify(samples);
};

/** @type {(game: Record<string, any>) => Record<string, Entry>} */
export const terrainEntries = (game) => ({
  // Clients get whole millimetres, and must stand on the same ground as the room.
  heights: sampler((x, z) => {
    const height = game.heightAt({ x, z });
    if (typeof height === "number" && Math.abs(height) <= HEIGHT_MAX) return Math.floor(height * 1000 + 0.5) | 0;
    throw new TypeError(`heightAt gave ${height} for x ${x}, z ${z}, and must give a number within ±${HEIGHT_MAX}`);
  }),
  tiles: sampler((x, y) => {
    const tile = game.tileAt({ x, y }) ?? null;
    if (tile === null) return tile;
    if (typeof tile === "string") return tile.toWellFormed();
    throw new TypeError(`tileAt gave ${tile} for x ${x}, y ${y}, and must give a tile's name or null`);
  }),
});
