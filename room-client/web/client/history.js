// One player's undo and redo stacks. The twin of `lib/rules/src/history.rs`.

/** @import { Change } from "./board.js" */
/** @import { Tile } from "./types.js" */

/** The room keeps as many. */
const STEPS_MAX = 100;

/** @typedef {"undo" | "redo"} Stack */
/** @typedef {{remove: string[], restore: Tile[]}} Step What takes one change back. */

export class History {
  /** @type {Step[]} */
  undo = [];
  /** @type {Step[]} */
  redo = [];

  clone() {
    const copy = new History();
    copy.undo = [...this.undo];
    copy.redo = [...this.redo];
    return copy;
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
