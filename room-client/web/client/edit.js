// What a board action is expected to change. The twin of `lib/rules/src/edit.rs`; the room alone refuses.

/** @import { Board, Change } from "./board.js" */
/** @import { History, Stack } from "./history.js" */
/** @import { NewTile } from "./types.js" */
import { TILES_PER_ACTION, WORLD_RADIUS } from "./limits.js";

/** @typedef {{place?: NewTile[], remove?: string[], revert?: Stack}} Edit An empty one changes nothing. */

/** @type {(name: string) => boolean} */
export const isBoardAction = (name) => /^engine\.(place|delete|paste|undo|redo)$/.test(name);

/** @type {(name: string) => Stack | undefined} */
export function stackOf(name) {
  if (name === "engine.undo") return "undo";
  if (name === "engine.redo") return "redo";
  return undefined;
}

/** @type {(list: any, isItem: (item: any) => boolean) => boolean} */
const isList = (list, isItem) =>
  Array.isArray(list) && list.length > 0 && list.length <= TILES_PER_ACTION && list.every(isItem);

/** @type {(tile: any) => boolean} */
const isTile = (tile) =>
  typeof tile?.asset === "string" &&
  typeof (tile.rotation ?? 0) === "number" &&
  isList(tile.position, (part) => typeof part === "number" && Math.abs(part) <= WORLD_RADIUS) &&
  tile.position.length === 3;

/** @type {(name: string, args: any) => Edit} */
export function parseEdit(name, args) {
  if (name === "engine.place") return isList(args?.tiles, isTile) ? { place: args.tiles } : {};
  if (name === "engine.delete") return isList(args?.ids, (id) => typeof id === "string") ? { remove: args.ids } : {};
  return { revert: stackOf(name) };
}

/**
 * Works out the change, without making it. New tiles are numbered from `firstId`.
 * @type {(edit: Edit, board: Board, history: History, firstId: number) => Change | undefined}
 */
export function planEdit({ place, remove, revert }, board, history, firstId) {
  if (place) {
    const added = place.map(({ asset, position, rotation }, at) => ({
      tile: { id: String(firstId + at), asset, position, rotation: rotation ?? 0 },
      isMine: true,
    }));
    return { added, removed: [] };
  }
  if (remove) {
    const removed = [...new Set(remove)].flatMap((id) => board.get(id) ?? []);
    return removed.length > 0 ? { added: [], removed } : undefined;
  }
  const step = revert && history[revert].at(-1);
  if (!step) return undefined;
  return {
    added: step.restore.filter((tile) => !board.get(tile.id)).map((tile) => ({ tile, isMine: true })),
    // A tile that someone else has removed and put back is theirs now.
    removed: step.remove.flatMap((id) => board.get(id) ?? []).filter((placed) => placed.isMine),
  };
}
