// What the tracker knows of each object in the state: its number, and how it was at the last sync.
//
// A *watched* object has a snapshot, with which each sync compares it. A *guarded* one costs a sync nothing,
// because it reports its own writes. A small one then takes a snapshot, and a large one logs each key.

/** @import { Kind } from "./types.js" */

import { KEYED, hasGetter, readItem, writeItem } from "./containers.js";
import { ABSENT, bytesOf } from "./types.js";

/** Up to this many entries, a snapshot is cheaper than a log. */
const SMALL = 32;

/** By the object that the game sees. @type {Map<object, Node>} */
export const nodes = new Map();
/** The guarded objects that have been written since the last sync. @type {Node[]} */
export const touched = [];

/**
 * The writes to an object, a map or a set.
 * @typedef {object} KeyLog
 * @property {Map<any, unknown>} before Each written key's old value. New keys are in the order in which they came.
 * @property {Set<any>} deleted The keys that have lost their place in the order.
 * @property {any[] | null} order The keys before the first was deleted.
 */
/** The writes to an array. @typedef {{before: Map<number, unknown>, length: number}} IndexLog */

/** @type {() => KeyLog} */
export const newKeyLog = () => ({ before: new Map(), deleted: new Set(), order: null });

/** A node is also the handler of its object's proxy. It traps no reads, so those stay fast. */
export class Node {
  /** @type {any} */
  snapshot = null;
  /** @type {any} A `KeyLog` or an `IndexLog`. */
  log = null;
  /** @type {ProxyHandler<any>["set"]} These two traps are off while there is a snapshot. */
  set = undefined;
  /** @type {ProxyHandler<any>["defineProperty"]} */
  defineProperty = undefined;
  isGuarded = false;
  /** How many keys an object had when they were last counted. */
  size = 0;
  /** Where the watchlist has it, if it does. */
  firstCell = 0;

  /**
   * @param {any} value
   * @param {Kind} kind
   * @param {number} id
   */
  constructor(value, kind, id) {
    /** As the game sees it. */
    this.value = value;
    /** The same, without its proxy. */
    this.target = value;
    this.kind = kind;
    this.id = id;
  }

  /** Takes the object's present contents as those of the last sync. */
  settle() {
    // What a getter gives may change without a write.
    if (this.isGuarded && this.kind === "object" && (this.log || this.snapshot)) {
      const written = this.log ? [...this.log.before.keys()] : Object.keys(this.target);
      this.isGuarded = !written.some((key) => hasGetter(this.target, key));
    }
    this.log = null;
    if (this.isGuarded) {
      this.snapshot = null;
      this.set = trapSet;
      this.defineProperty = trapDefine;
    } else {
      this.#takeSnapshot();
    }
  }

  /** The object has left the state. A proxy that the game still holds passes its writes on. */
  release() {
    this.isGuarded = false;
    this.set = this.defineProperty = undefined;
    this.snapshot = null;
    this.log = null;
  }

  #takeSnapshot() {
    const { kind, target } = this;
    if (kind === "array") this.snapshot = target.slice();
    else if (kind === "date") this.snapshot = { time: target.getTime() };
    else if (kind === "bytes") this.snapshot = bytesOf(target).slice();
    else this.snapshot = { keys: KEYED[kind].keys(target), values: KEYED[kind].values(target), prototype: Object.getPrototypeOf(target) };
    if (kind === "object") this.size = this.snapshot.keys.length;
    this.set = this.defineProperty = undefined;
  }

  /** Call this before a write that cannot be logged by its key. */
  beforeAnyWrite() {
    if (!this.isGuarded || this.snapshot !== null) return;
    const { log, target, kind } = this;
    if (log === null) {
      touched.push(this);
      return this.#takeSnapshot();
    }
    // The snapshot must be of the last sync, so the logged writes are taken back in a copy.
    this.#takeSnapshot();
    if (kind === "array") {
      undoIndexLog(this.snapshot, log);
    } else {
      const copy = new Map(KEYED[kind].keys(target).map((key) => [key, KEYED[kind].read(target, key)]));
      undoKeyLog(KEYED.map, copy, log);
      Object.assign(this.snapshot, { keys: [...copy.keys()], values: [...copy.values()] });
    }
    this.log = null;
  }

  /** Call this before a key of an object, a map or a set is written or deleted. @type {(key: any, isDeletion: boolean) => void} */
  beforeKeyWrite(key, isDeletion) {
    if (!this.isGuarded || this.snapshot !== null) return;
    const { kind, target } = this;
    if (this.log === null) {
      if ((kind === "object" ? this.size : target.size) <= SMALL) return this.beforeAnyWrite();
      touched.push(this);
      this.log = newKeyLog();
    }
    /** @type {KeyLog} */
    const log = this.log;
    const present = KEYED[kind].read(target, key);
    if (isDeletion && present === ABSENT) return;
    const old = log.before.has(key) ? log.before.get(key) : present;
    if (present === ABSENT) log.before.delete(key);
    log.before.set(key, old);
    if (isDeletion) {
      log.order ??= KEYED[kind].keys(target);
      log.deleted.add(key);
    }
  }

  /** Call this before the items of an array from `start` up to `end` are written. @type {(start: number, end: number) => void} */
  beforeIndexWrite(start, end) {
    if (!this.isGuarded || this.snapshot !== null) return;
    const { target } = this;
    // `shift` and `sort` write nearly every item.
    const logged = (this.log?.before.size ?? 0) + end - start;
    if (target.length <= SMALL || logged > SMALL + target.length / 64) return this.beforeAnyWrite();
    if (this.log === null) {
      touched.push(this);
      this.log = { before: new Map(), length: target.length };
    }
    /** @type {IndexLog} */
    const { before, length } = this.log;
    for (let index = start; index < Math.min(end, length); index++) {
      if (!before.has(index)) before.set(index, readItem(target, index));
    }
  }

  /** @type {(target: any, key: string | symbol) => boolean} */
  deleteProperty(target, key) {
    this.beforePropertyWrite(key, ABSENT);
    return Reflect.deleteProperty(target, key);
  }

  /** @type {(target: any, prototype: object | null) => boolean} */
  setPrototypeOf(target, prototype) {
    this.beforeAnyWrite();
    return Reflect.setPrototypeOf(target, prototype);
  }

  /** Symbols, and an array's other properties, are not saved. @type {(key: string | symbol, value: unknown) => void} */
  beforePropertyWrite(key, value) {
    if (typeof key === "symbol") return;
    if (this.kind === "object") return this.beforeKeyWrite(key, value === ABSENT);
    const { length } = this.target;
    if (key === "length") return this.beforeIndexWrite(Number(value) < length ? Number(value) : length, length);
    const index = Number(key);
    if (Number.isInteger(index) && index >= 0) this.beforeIndexWrite(index, index + 1);
  }
}

/**
 * An assignment would end in `trapDefine` anyway, but QuickJS then refuses those to an array's length.
 * @type {(this: Node, target: any, key: string | symbol, value: unknown, receiver: unknown) => boolean}
 */
function trapSet(target, key, value, receiver) {
  // A class's setter must get the proxy as its `this`.
  if (receiver !== this.value || !Object.hasOwn(target, key)) return Reflect.set(target, key, value, receiver);
  this.beforePropertyWrite(key, value);
  return Reflect.set(target, key, value);
}

/** @type {(this: Node, target: any, key: string | symbol, descriptor: PropertyDescriptor) => boolean} */
function trapDefine(target, key, descriptor) {
  this.beforePropertyWrite(key, descriptor.value);
  return Reflect.defineProperty(target, key, descriptor);
}

/** @type {(array: unknown[], log: IndexLog) => void} */
export function undoIndexLog(array, { before, length }) {
  array.length = length;
  for (const [index, old] of before) writeItem(array, index, old);
}

/** @type {(keyed: import("./containers.js").Keyed, target: any, log: KeyLog) => void} */
export function undoKeyLog(keyed, target, { before, order }) {
  for (const [key, old] of before) {
    if (old === ABSENT) keyed.remove(target, key);
    else keyed.write(target, key, old);
  }
  // A key that was deleted has come back at the end, so every key is put in its place again.
  for (const key of order ?? []) {
    const value = keyed.read(target, key);
    if (value === ABSENT) continue;
    keyed.remove(target, key);
    keyed.write(target, key, value);
  }
}
