// What the prelude needs from an engine, for one room's context on Node. `prelude/engine.js` declares it.

/** @import { Natives } from "../prelude/engine.js" */
/** @import { Entity } from "./mirror.js" */

import { Mirror, WRITE } from "./mirror.js";

/**
 * What `host.cjs` lends.
 * @typedef {object} Host
 * @property {(json: string) => {isRefused: boolean, text: string}} request
 * @property {() => void} step Tells roomd that a batch has got to another hook.
 * @property {() => void} flush Sends the writes so far.
 * @property {() => number} now
 * @property {(text: string, encoding: "base64" | "utf8") => Uint8Array} encode
 * @property {(bytes: Uint8Array, encoding: "base64" | "utf8") => string} decode
 * @property {(a: Uint8Array, b: Uint8Array) => boolean} areEqual
 */

const { parse, stringify } = JSON;
const clock = Date.now;
/** A batch tells of its progress this often, in milliseconds. Hooks that run between two reports share a time limit. */
const STEP_INTERVAL = 4;
/** No number takes more as JSON, and no character more than 6. */
const NUMBER_BYTES_MAX = 26;
const MISMATCH_BLOCK = 4096;
/** Where each of the engine's own components lies in an entity's `motion`. @type {Map<string, [number, number]>} */
const MOTION = new Map([
  ["rotation", [1, 5]],
  ["velocity", [5, 8]],
  ["angularVelocity", [8, 11]],
]);

/** @type {(metres: number) => number} */
const toMillimetre = (metres) => Math.floor(metres * 1000 + 0.5) / 1000 + 0;

/** @type {(entity: Entity, name: string) => any} */
function componentOf(entity, name) {
  const own = entity.components.get(name);
  if (own !== undefined) return own;
  if (name === "position") return [entity.x, entity.y, entity.z];
  if (name === "yaw") return Number.isNaN(entity.motion[0]) ? null : entity.motion[0];
  const range = MOTION.get(name);
  return range ? [...entity.motion.subarray(...range)] : null;
}

/** @type {(value: any) => unknown} */
function copyOf(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  const copy = { ...value };
  for (const key in copy) if (typeof copy[key] === "object") copy[key] = copyOf(copy[key]);
  return copy;
}

/** This is SplitMix64, as in `World::random`. @param {BigUint64Array} source */
function draw(source) {
  source[0] += 0x9e3779b97f4a7c15n;
  let bits = source[0];
  bits = BigInt.asUintN(64, (bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
  bits = BigInt.asUintN(64, (bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
  return Number((bits ^ (bits >> 31n)) >> 11n) / 2 ** 53;
}

/** @type {(host: Host, mirror: Mirror, worldRadius: number) => Pick<Natives, "request" | "position" | "moveTo" | "get" | "setScalar">} */
function entityNatives(host, mirror, worldRadius) {
  /** @param {string} json */
  function request(json) {
    const { isRefused, text } = host.request(json);
    if (isRefused) throw new Error(text);
    return text;
  }
  /** @param {number} id */
  function entityOf(id) {
    const entity = mirror.entities.get(id);
    if (entity === undefined) throw new Error(`object ${id} has been removed`);
    return entity;
  }
  return {
    request,
    position(id) {
      const { x, y, z } = entityOf(id);
      return [x, y, z];
    },
    moveTo(id, x, y, z) {
      if (!(Math.abs(x) <= worldRadius && Math.abs(y) <= worldRadius && Math.abs(z) <= worldRadius)) {
        throw new Error(`position must be 3 numbers, each within ±${worldRadius}, but is [${x}, ${y}, ${z}]`);
      }
      mirror.place(entityOf(id), toMillimetre(x), toMillimetre(y), toMillimetre(z));
      if (!mirror.write(WRITE.move, id, x, y, z)) host.flush();
    },
    get(id, key) {
      const entity = entityOf(id);
      if (!key.includes(".")) return copyOf(componentOf(entity, key));
      // roomd reads the path as a JSON pointer, in which these characters and an empty step have a meaning.
      if (/[/~]|\.$/.test(key)) return parse(request(stringify({ get: { object: String(id), key } })));
      const [name, ...path] = key.split(".");
      let part = componentOf(entity, name);
      for (const step of path) {
        part = typeof part === "object" && part !== null && Object.prototype.propertyIsEnumerable.call(part, step) ? part[step] : null;
      }
      return copyOf(part);
    },
    // It takes only writes that `World::set_scalar` is sure to take too.
    setScalar(id, key, value) {
      const entity = mirror.entities.get(id);
      const old = entity?.components.get(key);
      if (entity === undefined || old === undefined || typeof old === "object" || key === "player") return false;
      const isNumber = typeof value === "number" && Math.abs(value) < 2 ** 53;
      if (!isNumber && typeof value !== "boolean" && !(typeof value === "string" && value.isWellFormed())) return false;
      if (value === old) return true;
      const growthMax = NUMBER_BYTES_MAX + (typeof value === "string" ? 6 * value.length : 0);
      if (growthMax > entity.spareBytes || growthMax > mirror.spareBytes) return false;
      entity.spareBytes -= growthMax;
      mirror.spareBytes -= growthMax;
      // JSON has no -0.
      entity.components.set(key, isNumber ? value + 0 : value);
      const name = mirror.nameOf(key);
      const hasRoom = isNumber ? mirror.write(WRITE.setNumber, id, name, value, 0) : mirror.write(WRITE.setNamed, id, name, mirror.nameOf(value), 0);
      if (!hasRoom) host.flush();
      return true;
    },
  };
}

/** @type {(host: Host) => Pick<Natives, "mismatch" | "toBase64" | "fromBase64" | "toUtf8" | "fromUtf8">} */
const byteNatives = (host) => ({
  mismatch(a, b, from) {
    if (host.areEqual(a.subarray(from), b.subarray(from))) return -1;
    let at = from;
    while (host.areEqual(a.subarray(at, at + MISMATCH_BLOCK), b.subarray(at, at + MISMATCH_BLOCK))) at += MISMATCH_BLOCK;
    while (a[at] === b[at]) at++;
    return at;
  },
  toBase64: (bytes) => host.decode(bytes, "base64"),
  fromBase64: (text) => new Uint8Array(host.encode(text, "base64")),
  toUtf8: (text) => new Uint8Array(host.encode(text, "utf8")),
  fromUtf8: (bytes) => host.decode(bytes, "utf8"),
});

/** What QuickJS has beyond the language, and a bare context of V8 lacks. @param {Host} host */
function addGlobals(host) {
  const globals = {
    performance: { now: () => host.now() },
    queueMicrotask: (/** @type {() => void} */ job) => void Promise.resolve().then(() => job()),
    atob: (/** @type {unknown} */ text) => Array.from(host.encode(String(text), "base64"), (byte) => String.fromCharCode(byte)).join(""),
    btoa: (/** @type {unknown} */ text) => host.decode(Uint8Array.from(String(text), (char) => char.charCodeAt(0)), "base64"),
  };
  // As on QuickJS, a script cannot put its thread to sleep.
  Reflect.deleteProperty(Atomics, "wait");
  for (const [name, value] of Object.entries(globals)) Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
}

/**
 * Gives the natives, and what the host calls around each frame.
 * @param {Host} host
 * @param {Record<string, unknown>} modules The exports of the prelude's modules that few games need.
 * @param {number} worldRadius
 */
export function connect(host, modules, worldRadius) {
  addGlobals(host);
  const mirror = new Mirror();
  let cursor = 0;
  let lastStep = 0;

  /** @type {Omit<Natives, "drive">} */
  const natives = {
    ...entityNatives(host, mirror, worldRadius),
    ...byteNatives(host),
    random() {
      mirror.hasDrawn = true;
      return draw(mirror.random);
    },
    time: () => mirror.time,
    now: () => mirror.now,
    tick: () => mirror.tick,
    exists: (id) => mirror.entities.has(id),
    objects: (component) => mirror.list(component),
    near: (x, y, z, radius, component) => mirror.near(x, y, z, radius, component),
    cursor: {
      set 0(/** @type {number} */ place) {
        cursor = place;
        const now = clock();
        if (place > 0 && Math.abs(now - lastStep) < STEP_INTERVAL) return;
        if (place > 0) host.step();
        lastStep = now;
      },
    },
    load: (path) => modules[path],
    freesAtOnce: false,
    reserve() {},
  };

  return {
    natives,
    /** Gives the numbers that follow the update. @type {(numbers: Float64Array, names: string) => Float64Array | undefined} */
    beginCall(numbers, names) {
      cursor = 0;
      return numbers.length > 0 ? mirror.update(numbers, names) : undefined;
    },
    /** @type {Mirror["update"]} */
    update: (numbers, names) => mirror.update(numbers, names),
    takeWrites: () => ({ ...mirror.takeWrites(), cursor }),
  };
}
