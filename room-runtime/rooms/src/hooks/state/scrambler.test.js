// A game that does random things to its state, also through references that it keeps, and describes it.
// The test puts `apiVersion`, `seed` and `size` before this text.
/* global apiVersion, seed, size */

class Card {
  constructor(rank) {
    this.rank = rank;
  }
}
export const classes = { Card };

let source = seed * 7919 + 1;
const below = (limit) => (source = (source * 48271) % 2147483647) % limit;
const pick = (items) => items[below(items.length)];
const isRich = apiVersion > 1;
const KEYS = ["a", "b", "c", "0", "7", "3", "$ref", "$map", "é"];
const kept = [];
const notes = new WeakMap();

function fresh(depth = 2) {
  const plain = [() => below(100), () => `t${below(9)}`, () => null, () => below(2) === 0, () => undefined];
  const rich = [() => NaN, () => -0, () => 5n, () => new Date(below(999)), () => new Uint16Array(below(90))];
  const many = () => Array.from({ length: below(12) === 0 ? 70 : below(4) }, (_, i) => [depth > 1 ? `k${i}` : i, fresh(depth - 1)]);
  const nested = [() => many().map(([, value]) => value), () => Object.fromEntries(many())];
  const richNested = [() => new Map(many()), () => new Set(many().map(([, value]) => value)), () => new Card(fresh(depth - 1))];
  const makers = [...plain, ...(isRich ? rich : []), ...(depth > 0 ? [...nested, ...nested, ...(isRich ? richNested : [])] : [])];
  const value = pick(makers)();
  if (typeof value === "object" && value !== null && below(30) === 0) kept[below(8)] = value;
  return value;
}

function childrenOf(value) {
  if (value instanceof Map) return [...value].flat();
  return value instanceof Set ? [...value] : ArrayBuffer.isView(value) ? [] : Object.values(value);
}

function someObject(state) {
  let object = (below(5) === 0 && kept[below(8)]) || state;
  for (let steps = below(5); steps > 0; steps--) {
    object = pick(childrenOf(object).filter((child) => typeof child === "object" && child !== null).concat([object]));
  }
  return object;
}

function scramble(room) {
  const target = someObject(room.state);
  const value = () => (below(isRich ? 5 : 100) === 0 ? someObject(room.state) : fresh());
  if (below(20) === 0) kept[below(8)] = target;
  if (target instanceof Date) return target.setFullYear(1990 + below(30));
  if (ArrayBuffer.isView(target)) return target.fill(below(9), below(90), below(90));
  if (target instanceof Map || target instanceof Set) {
    const key = () => (below(2) === 0 ? pick([...target.keys(), 1]) : value());
    if (below(30) === 0) return target.clear();
    return below(3) === 0 ? target.delete(key()) : target instanceof Map ? target.set(key(), value()) : target.add(key());
  }
  if (Array.isArray(target)) {
    const at = () => below(target.length + 1);
    return pick([
      () => target.push(value()),
      () => target.pop(),
      () => target.shift(),
      () => target.unshift(value()),
      () => target.splice(at(), below(3), ...Array.from({ length: below(3) }, value)),
      () => target.reverse(),
      () => (target[at() + below(2)] = value()),
      () => (target[at()] = value()),
      () => delete target[at()],
      () => (target.length = Math.max(0, target.length + 1 - below(4))),
    ])();
  }
  const key = below(2) === 0 ? pick(KEYS) : pick(Object.keys(target).concat("z"));
  if (target === room.state && key === "ballast") return;
  if (isRich && below(25) === 0 && target !== room.state) return Object.setPrototypeOf(target, pick([Card.prototype, Object.prototype]));
  if (below(40) === 0) return (room.state = { ...room.state });
  return below(3) === 0 ? delete target[key] : (target[key] = value());
}

/** Says all that can be observed of a value, with the identity and the order of its parts. */
function describe(value, seen = new Map()) {
  if (typeof value !== "object" || value === null) return `${typeof value}:${Object.is(value, -0) ? "-0" : value}`;
  if (seen.has(value)) return `#${seen.get(value)}`;
  seen.set(value, seen.size);
  const head = `${value.constructor.name}${value.length ?? ""}`;
  if (value instanceof Date || ArrayBuffer.isView(value)) return `${head}(${value.valueOf()})`;
  const entries = value instanceof Map || value instanceof Set ? [...value.entries()] : Object.entries(value);
  return `${head}(${entries.map((entry) => entry.map((part) => describe(part, seen)).join("="))})`;
}

export function onAction(player, name, args, room) {
  if (name === "fill") {
    room.state = { ballast: "x".repeat(size), noted: [{}], list: Array.from({ length: 80 }, () => fresh(1)) };
    for (let i = 0; i < 40; i++) room.state[`k${i}`] = fresh();
    notes.set(room.state.noted[0], "noted");
  }
  if (name === "scramble") for (let edits = 1 + below(6); edits > 0; edits--) scramble(room);
  if (name === "noted") return notes.get(room.state.noted[0]);
  try {
    return isRich ? describe(room.state) : JSON.stringify(room.state);
  } catch {
    return "unsavable";
  }
}
