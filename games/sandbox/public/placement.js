// Where new tiles go: on the grid, ahead of the player, on the ground, and not inside their twins. It draws nothing.

/** @import { Asset, Client, NewTile, Vector } from "roomd-client" */

/** The space that a slab leaves between itself and the player, in metres. */
const SLAB_GAP = 2;
/** The room keeps positions to the millimetre. */
const SAME_PLACE = 0.005;

/** The centre of a tile of this width that lies on the grid. @type {(at: number, width: number) => number} */
export function onGrid(at, width) {
  const step = Math.min(width, 1);
  return Math.round((at - width / 2) / step) * step + width / 2;
}

/** Rounds down, so that a tile sinks into a slope and does not float. @param {number} height */
export const onLevel = (height) => Math.floor(height * 4) / 4;

/** @type {(tiles: NewTile[], by: Vector) => NewTile[]} */
export const shifted = (tiles, [dx, dy, dz]) => tiles.map(({ position: [x, y, z], ...tile }) => ({ ...tile, position: [x + dx, y + dy, z + dz] }));

/**
 * Where a slab's origin must go for all of it to be ahead of the player, with none of it under the ground.
 * @type {(tiles: NewTile[], from: Vector, heading: number, groundAt: (x: number, z: number) => number) => Vector}
 */
export function originAhead(tiles, [fromX, fromY, fromZ], heading, groundAt) {
  const [sin, cos] = [Math.sin(heading), Math.cos(heading)];
  const aheads = tiles.map(({ position: [x, , z] }) => x * sin + z * cos);
  const asides = tiles.map(({ position: [x, , z] }) => x * cos - z * sin);
  const ahead = SLAB_GAP + 1 - Math.min(...aheads);
  const aside = -(Math.min(...asides) + Math.max(...asides)) / 2;
  const x = Math.round(fromX + ahead * sin + aside * cos);
  const z = Math.round(fromZ + ahead * cos - aside * sin);
  const lift = Math.max(...tiles.map(({ position }) => groundAt(x + position[0], z + position[2]) - position[1]));
  return [x, Number.isFinite(lift) ? Math.round(lift * 100) / 100 : onLevel(fromY), z];
}

/** @type {(a: NewTile, b: NewTile, assets: Record<string, Asset>) => boolean} */
function fillSameSpace(a, b, assets) {
  if (a.position.some((part, axis) => Math.abs(part - b.position[axis]) > SAME_PLACE)) return false;
  const turn = (a.rotation ?? 0) - (b.rotation ?? 0);
  const [size, otherSize] = [a, b].map(({ asset }) => (Object.hasOwn(assets, asset) ? assets[asset].size : undefined));
  // A slab's assets are all drawn as one stand-in, but each has a shape of its own.
  if (!size || !otherSize) return a.asset === b.asset && turn === 0;
  const symmetry = size[0] === size[2] ? 90 : 180;
  return size.every((side, axis) => side === otherSize[axis]) && turn % symmetry === 0;
}

/** Leaves out each tile that would be hidden in one that is there already, saved or not. @type {(tiles: NewTile[], client: Client) => NewTile[]} */
export function withoutTwins(tiles, { board, welcome }) {
  return tiles.filter((tile) => {
    let hasTwin = false;
    board.visitNear(tile.position, tile.position, (_, other) => {
      hasTwin ||= fillSameSpace(tile, other, welcome?.place.assets ?? {});
      return !hasTwin;
    });
    return !hasTwin;
  });
}
