// Makes objects report their own writes, so that a sync need not compare them.
//
// A map, a set or a date changes only through its methods, and those are wrapped. Any other object needs a
// proxy, which sees only the writes that go through it. So it gets one only if the game holds no reference
// of its own to it. To learn that, we put a guarded copy in its place, and see whether the original is freed.

/** @import { Node } from "./nodes.js" */

import { KEYED, hasGetter } from "./containers.js";
import { nodes } from "./nodes.js";
import { isPinned } from "./pins.js";

/** A place that may hold a new object: one key or index of a container, or all of them. @typedef {{node: Node, key?: unknown}} Slot */

/** @type {(prototype: any, name: string, before: (node: Node, key: unknown) => void) => PropertyDescriptor} */
function wrapped(prototype, name, before) {
  const method = prototype[name];
  /** @type {(this: object, ...args: unknown[]) => unknown} */
  function value(...args) {
    const node = nodes.get(this);
    if (node) before(node, args[0]);
    return method.apply(this, args);
  }
  return { value, writable: true, configurable: true };
}

/** @type {(prototype: any, adders: string[]) => PropertyDescriptorMap} */
const methodsOf = (prototype, adders) => ({
  ...Object.fromEntries(
    adders.filter((name) => name in prototype).map((name) => [name, wrapped(prototype, name, (node, key) => node.beforeKeyWrite(key, false))]),
  ),
  delete: wrapped(prototype, "delete", (node, key) => node.beforeKeyWrite(key, true)),
  clear: wrapped(prototype, "clear", (node) => node.beforeAnyWrite()),
});

/** These go on each instance, so that the game's other maps and sets stay fast. @type {Record<string, PropertyDescriptorMap>} */
const METHODS = {
  map: methodsOf(Map.prototype, ["set", "getOrInsert", "getOrInsertComputed"]),
  set: methodsOf(Set.prototype, ["add"]),
};

let areDatesGuarded = false;

function guardDates() {
  if (areDatesGuarded) return;
  areDatesGuarded = true;
  for (const name of Object.getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith("set"))) {
    Object.defineProperty(Date.prototype, name, wrapped(Date.prototype, name, (node) => node.beforeAnyWrite()));
  }
}

/** Whether a copy of its entries would be all of it. @param {Node} node */
function isCopyable(node) {
  const { target, kind } = node;
  if (!Object.isExtensible(target) || isPinned(target)) return false;
  const ownCount = Reflect.ownKeys(target).length;
  if (kind === "array") return ownCount === target.length + 1 && !target.includes(undefined);
  const keys = Object.keys(target);
  node.size = keys.length;
  if (ownCount !== keys.length || Object.hasOwn(target, "__proto__")) return false;
  for (let i = 0; i < keys.length; i++) if (hasGetter(target, keys[i])) return false;
  return true;
}

/** Puts each object's replacement in its place. A frozen container keeps what it has. @type {(slots: Slot[], replacements: Map<object, object>) => void} */
function replaceIn(slots, replacements) {
  for (const slot of slots) {
    const { kind, target } = slot.node;
    if (kind === "map" || kind === "set") {
      replaceInCollection(slot, replacements);
    } else if (kind === "array" || kind === "object") {
      const keys = "key" in slot ? [slot.key] : kind === "object" ? Object.keys(target) : null;
      const count = (keys ?? target).length;
      for (let i = 0; i < count; i++) {
        const key = /** @type {string} */ (keys ? keys[i] : i);
        const replacement = typeof target[key] === "object" && replacements.get(target[key]);
        if (replacement && !hasGetter(target, key)) Reflect.set(target, key, replacement);
      }
    }
  }
}

/** @type {(slot: Slot, replacements: Map<any, object>) => void} */
function replaceInCollection(slot, replacements) {
  const { kind, target } = slot.node;
  const keyed = KEYED[kind];
  const isWhole = !("key" in slot);
  const keys = isWhole ? keyed.keys(target) : [slot.key];
  // A key cannot be replaced where it stands, so then all entries are added anew.
  const replacesKeys = isWhole && keys.some((key) => replacements.has(key));
  if (kind === "set" && !replacesKeys) return;
  for (const key of keys) {
    const value = keyed.read(target, key);
    const replacement = replacements.get(value);
    if (replacesKeys) keyed.remove(target, key);
    if (replacesKeys || replacement) keyed.write(target, replacesKeys ? (replacements.get(key) ?? key) : key, replacement ?? value);
  }
}

/** Gives each node a guarded copy in place of its object, and a weak reference to each original. @type {(candidates: Node[], slots: Slot[]) => WeakRef<object>[]} */
function swapForCopies(candidates, slots) {
  /** @type {any[]} */
  const copies = candidates.map(({ kind }) => (kind === "array" ? [] : {}));
  const proxies = new Map(candidates.map((node, i) => [node.value, new Proxy(copies[i], node)]));
  // The originals point to the proxies too. So they form no cycle, and one that is held keeps no other alive.
  replaceIn(slots, proxies);
  return candidates.map((node, i) => {
    const original = node.value;
    const copy = copies[i];
    if (node.kind === "array") for (let j = 0; j < original.length; j++) copy[j] = original[j];
    else Object.setPrototypeOf(Object.assign(copy, original), Object.getPrototypeOf(original));
    nodes.delete(original);
    node.value = proxies.get(original);
    node.target = copy;
    return new WeakRef(original);
  });
}

/**
 * Guards as many of the nodes as it can. `slots` must cover every place in the state that holds one of them.
 * The caller must hold none of their objects but through the nodes: not in a snapshot, nor in a variable.
 * @type {(unguarded: Node[], slots: Slot[]) => void}
 */
export function guard(unguarded, slots) {
  /** @type {Node[]} */
  const candidates = [];
  for (const node of unguarded) {
    const { kind } = node;
    if (kind === "object" || kind === "array") {
      if (isCopyable(node)) candidates.push(node);
    } else if (kind === "date") {
      guardDates();
      node.isGuarded = true;
    } else if (kind !== "bytes" && Object.isExtensible(node.target)) {
      Object.defineProperties(node.target, METHODS[kind]);
      node.isGuarded = true;
    }
  }
  if (candidates.length === 0) return;

  const originals = swapForCopies(candidates, slots);
  /** @type {Map<object, object>} */
  const held = new Map();
  candidates.forEach((node, i) => {
    const original = originals[i].deref();
    node.isGuarded = original === undefined;
    if (original !== undefined) {
      held.set(node.value, original);
      node.value = node.target = original;
    }
    nodes.set(node.value, node);
  });
  if (held.size > 0) replaceIn(slots, held);
}
