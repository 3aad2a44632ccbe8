// The watched objects, which every sync compares with their snapshots.
//
// On Node that is all of them, and the time goes into cache misses. So a small object's snapshot is repeated
// in one long array, which a sync reads from end to end.

/** @import { Node } from "./nodes.js" */

import { isUnchanged } from "./edits.js";

/** A larger container is compared with its own snapshot. */
const ENTRIES_MAX = 32;
/** A run of cells starts with its length, its form, the object and its node. */
const HEAD = 4;
/** What follows: nothing of use; the prototype, and keys with their values; the items; nothing, as the node has it. */
const UNUSED = 0;
const FIELDS = 1;
const ITEMS = 2;
const ELSEWHERE = 3;
const { is, getPrototypeOf } = Object;

/** @type {(node: Node) => unknown[]} */
function runOf(node) {
  const { kind, target, snapshot } = node;
  /** @type {unknown[]} */
  const run = [0, ELSEWHERE, target, node];
  if (kind === "object" && snapshot.keys.length <= ENTRIES_MAX) {
    run[1] = FIELDS;
    run.push(snapshot.prototype);
    for (let i = 0; i < snapshot.keys.length; i++) run.push(snapshot.keys[i], snapshot.values[i]);
  } else if (kind === "array" && snapshot.length <= ENTRIES_MAX && !snapshot.includes(undefined)) {
    run[1] = ITEMS;
    run.push(...snapshot);
  }
  run[0] = run.length;
  return run;
}

export class Watchlist {
  /** @type {any[]} */
  #cells = [];
  #unusedCells = 0;

  /** Adds a node, or takes its new snapshot. @param {Node} node */
  put(node) {
    const cells = this.#cells;
    const run = runOf(node);
    const isListed = cells[node.firstCell + 3] === node;
    if (!isListed || cells[node.firstCell] !== run.length) {
      if (isListed) this.#retire(node.firstCell);
      node.firstCell = cells.length;
    }
    for (let i = 0; i < run.length; i++) cells[node.firstCell + i] = run[i];
    if (2 * this.#unusedCells > cells.length) this.#compact();
  }

  /** @param {number} at */
  #retire(at) {
    const length = this.#cells[at];
    this.#cells.fill(UNUSED, at + 1, at + length);
    this.#unusedCells += length;
  }

  #compact() {
    const old = this.#cells;
    this.#cells = [];
    this.#unusedCells = 0;
    for (let at = 0; at < old.length; at += old[at]) {
      if (old[at + 1] === UNUSED) continue;
      old[at + 3].firstCell = this.#cells.length;
      for (let i = 0; i < old[at]; i++) this.#cells.push(old[at + i]);
    }
  }

  /** Adds the nodes that may have changed to `changed`. @param {Node[]} changed */
  findChanged(changed) {
    const cells = this.#cells;
    for (let at = 0; at < cells.length; at += cells[at]) {
      const form = cells[at + 1];
      if (form === UNUSED) continue;
      const target = cells[at + 2];
      const end = at + cells[at];
      let next = at + HEAD;
      let isSame;
      if (form === FIELDS) {
        isSame = getPrototypeOf(target) === cells[next++];
        for (const key in target) {
          if (key !== cells[next] || !is(target[key], cells[next + 1])) isSame = false;
          next += 2;
        }
        isSame &&= next === end;
      } else if (form === ITEMS) {
        isSame = target.length === end - next;
        for (let i = 0; isSame && next < end; i++) isSame = is(target[i], cells[next++]);
      } else {
        isSame = isUnchanged(cells[at + 3]);
      }
      if (!isSame) changed.push(cells[at + 3]);
    }
  }
}
