// Says how one object differs from what it was at the last sync, or makes it so again.

/** @import { IndexLog, KeyLog, Node } from "./nodes.js" */

import { native } from "../engine.js";
import { KEYED, readItem, writeItem } from "./containers.js";
import { newKeyLog, undoIndexLog, undoKeyLog } from "./nodes.js";
import { ABSENT, bytesOf } from "./types.js";

/**
 * One step of a patch.
 *
 * | Verb | `numbers` | `values` |
 * |---|---|---|
 * | `set`, `delete` | | The key, and for `set` in an object or a map its value |
 * | `splice` | The first index, and how many items go | The items that come |
 * | `time` | | A date's milliseconds |
 * | `bytes` | The offset | The bytes, in base64 |
 *
 * `reshape` is never written: it says that the object has another class or length, so that a patch will not do.
 * @typedef {{verb: string, node: Node, numbers: number[], values: any[]}} Edit
 */

/** A typed array is patched in blocks of this many bytes. */
const BLOCK = 48;
const { is } = Object;

/** This runs for a watched object at every sync, so it makes nothing. It may err towards `false`. @param {Node} node */
export function isUnchanged({ kind, target, snapshot }) {
  if (kind === "array") return target.length === snapshot.length && sameRun(snapshot, 0, target, 0, target.length) === target.length;
  if (kind === "date") return is(target.getTime(), snapshot.time);
  if (kind === "bytes") return target.byteLength === snapshot.length && native.mismatch(bytesOf(target), snapshot, 0) < 0;

  const { keys, values } = snapshot;
  let i = 0;
  if (kind === "object") {
    for (const key in target) {
      if (key !== keys[i] || !is(target[key], values[i++])) return false;
    }
    return i === keys.length && Object.getPrototypeOf(target) === snapshot.prototype;
  }
  if (target.size !== keys.length) return false;
  for (const key of target.keys()) if (!is(key, keys[i++])) return false;
  i = 0;
  if (kind === "map") for (const value of target.values()) if (!is(value, values[i++])) return false;
  return true;
}

/** How many items are alike, from an index in each. @type {(a: unknown[], i: number, b: unknown[], j: number, most: number) => number} */
function sameRun(a, i, b, j, most) {
  for (let run = 0; run < most; run++) {
    const item = a[i + run];
    if (item === b[j + run] && item) continue;
    if (!is(readItem(a, i + run), readItem(b, j + run))) return run;
  }
  return most;
}

/** @type {(node: Node, edits: Edit[]) => void} */
export function listEdits(node, edits) {
  const { kind, target, snapshot, log } = node;
  /** @type {(verb: string, numbers: number[], values: unknown[]) => void} */
  const add = (verb, numbers, values) => void edits.push({ verb, node, numbers, values });

  if (kind === "array") {
    for (const [start, removed, added] of log ? loggedSplices(target, log) : findSplices(snapshot, target)) {
      // A sparse array may claim any length, and no state has room for so many items.
      if (added > 2 ** 24) add("reshape", [], []);
      else add("splice", [start, removed], Array.from({ length: added }, (_, i) => readItem(target, start + i)));
    }
  } else if (kind === "date") {
    if (!is(target.getTime(), snapshot.time)) add("time", [], [target.getTime()]);
  } else if (kind === "bytes") {
    const bytes = bytesOf(target);
    if (bytes.length !== snapshot.length) return add("reshape", [], []);
    for (const [start, end] of changedRanges(bytes, snapshot)) add("bytes", [start], [native.toBase64(bytes.subarray(start, end))]);
  } else {
    if (snapshot && snapshot.prototype !== Object.getPrototypeOf(target)) return add("reshape", [], []);
    /** @type {KeyLog} */
    const { before, deleted } = log ?? compareKeys(node);
    for (const key of deleted) if (before.get(key) !== ABSENT) add("delete", [], [key]);
    for (const [key, old] of before) {
      const value = KEYED[kind].read(target, key);
      if (value === ABSENT || (is(value, old) && !deleted.has(key))) continue;
      add("set", [], kind === "set" ? [key] : [key, value]);
    }
  }
}

/** @param {Node} node */
export function undoEdits(node) {
  const { kind, target, snapshot, log } = node;
  if (kind === "date") {
    target.setTime(snapshot.time);
  } else if (kind === "bytes") {
    bytesOf(target).set(snapshot);
  } else if (kind === "array" && log) {
    undoIndexLog(target, log);
  } else if (kind === "array") {
    target.length = snapshot.length;
    for (let i = 0; i < snapshot.length; i++) writeItem(target, i, readItem(snapshot, i));
  } else {
    if (snapshot) Object.setPrototypeOf(target, snapshot.prototype);
    undoKeyLog(KEYED[kind], target, log ?? compareKeys(node));
  }
}

/** An object lists such keys first, by their value, whenever they were added. @param {string} key */
const isIndex = (key) => String(Number(key) >>> 0) === key && key !== "4294967295";

/** The log that would have led from the snapshot to the present. @type {(node: Node) => KeyLog} */
function compareKeys({ kind, target, snapshot }) {
  const log = newKeyLog();
  const keys = KEYED[kind].keys(target);
  const values = KEYED[kind].values(target);
  const alike = sameRun(keys, 0, snapshot.keys, 0, Math.min(keys.length, snapshot.keys.length));
  for (let i = 0; i < alike; i++) {
    if (!is(values[i], snapshot.values[i])) log.before.set(keys[i], snapshot.values[i]);
  }

  /** @type {Map<unknown, number>} */
  const unmatched = new Map();
  for (let i = alike; i < snapshot.keys.length; i++) unmatched.set(snapshot.keys[i], i);
  let lastPlace = -1;
  for (let i = alike; i < keys.length; i++) {
    const key = keys[i];
    const place = unmatched.get(key);
    unmatched.delete(key);
    const old = place === undefined ? ABSENT : snapshot.values[place];
    if (kind !== "object" || !isIndex(key)) {
      // Keys are only ever added at the end. So once one is new or out of place, all that follow have been added.
      const isInPlace = place !== undefined && place > lastPlace;
      lastPlace = isInPlace ? place : Infinity;
      if (!isInPlace && place !== undefined) log.deleted.add(key);
    }
    if (log.deleted.has(key) || !is(values[i], old)) log.before.set(key, old);
  }
  for (const [key, place] of unmatched) {
    log.deleted.add(key);
    log.before.set(key, snapshot.values[place]);
  }
  if (log.deleted.size > 0) log.order = snapshot.keys;
  return log;
}

/** The first index, how many items go, and how many come from the array as it is now. @typedef {[number, number, number]} Splice */

/** @type {(array: unknown[], log: IndexLog) => Splice[]} */
function loggedSplices(array, { before, length }) {
  /** @type {Splice[]} */
  const splices = [];
  const kept = Math.min(length, array.length);
  for (const [index, old] of before) {
    if (index < kept && !is(readItem(array, index), old)) splices.push([index, 1, 1]);
  }
  if (length !== array.length) splices.push([kept, length - kept, array.length - kept]);
  return splices;
}

/** Finds a short way from `old` to `array` for what games do most: a queue, one splice, or scattered writes. @type {(old: unknown[], array: unknown[]) => Splice[]} */
function findSplices(old, array) {
  /** @type {Splice[]} */
  const splices = [];
  const shifted = old.indexOf(array[0]);
  const left = old.length - shifted;
  if (shifted > 0 && left <= array.length && left > shifted && sameRun(old, shifted, array, 0, left) === left) {
    splices.push([0, shifted, 0]);
    if (left < array.length) splices.push([left, 0, array.length - left]);
    return splices;
  }

  const shorter = Math.min(old.length, array.length);
  const head = sameRun(old, 0, array, 0, shorter);
  let tail = 0;
  if (old.length !== array.length) {
    while (head + tail < shorter && sameRun(old, old.length - 1 - tail, array, array.length - 1 - tail, 1) === 1) tail++;
  }
  const end = shorter - tail;
  for (let i = head; i < end; i += sameRun(old, i, array, i, end - i)) {
    const start = i;
    while (i < end && sameRun(old, i, array, i, 1) === 0) i++;
    splices.push([start, i - start, i - start]);
  }
  if (old.length !== array.length) splices.push([end, old.length - shorter, array.length - shorter]);
  return splices;
}

/** @type {(bytes: Uint8Array, old: Uint8Array) => [number, number][]} */
function changedRanges(bytes, old) {
  /** @type {[number, number][]} */
  const ranges = [];
  for (let start = native.mismatch(bytes, old, 0); start >= 0; ) {
    const end = Math.min(start + BLOCK, bytes.length);
    const last = ranges.at(-1);
    if (last && start < last[1] + BLOCK) last[1] = end;
    else ranges.push([start, end]);
    start = native.mismatch(bytes, old, end);
  }
  return ranges;
}
