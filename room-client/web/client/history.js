// One player's undo and redo stacks. The twin of `lib/rules/src/history.rs`.

/** @import { Change } from "./board.js" */
/** @import { Tile } from "./types.js" */

const STEPS_MAX = 100;

/** @typedef {"undo" | "redo"} Stack */
/** @typedef {{remove: string[], restore: Tile[]}} Step What takes one change back. */

export class History {
  /** @type {Step[]} */
  undo = [];
  /** @type {Step[]} */
  redo = [];

  clone() {
    return Object.assign(new History(), { undo: [...this.undo], redo: [...this.redo] });
  }

  /**
   * Notes a change that this player made; `reverted` names the stack if it was an undo or a redo.
   * @type {(reverted: Stack | undefined, change: Change) => void}
   */
  record(reverted, { added, removed }) {
    if (reverted) this[reverted].pop();
    else this.redo = [];
    const onto = reverted === "undo" ? this.redo : this.undo;
    onto.push({ remove: added.map(({ tile }) => tile.id), restore: removed.map(({ tile }) => tile) });
    if (onto.length > STEPS_MAX) onto.shift();
  }
}
