// What the prelude needs from an engine, for one room's context on Node. `prelude/engine.js` declares it.

/** @import { Natives } from "../prelude/engine.js" */
/** @import { Rules } from "./objects.js" */

import { Mirror } from "./mirror.js";
import { objectNatives } from "./objects.js";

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

const clock = Date.now;
/** A batch tells of its progress this often, in milliseconds. Hooks that run between two reports share a time limit. */
const STEP_INTERVAL = 4;
const MISMATCH_BLOCK = 4096;

/** This is SplitMix64, as in `World::random`. @param {BigUint64Array} source */
function draw(source) {
  source[0] += 0x9e3779b97f4a7c15n;
  let bits = source[0];
  bits = BigInt.asUintN(64, (bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
  bits = BigInt.asUintN(64, (bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
  return Number((bits ^ (bits >> 31n)) >> 11n) / 2 ** 53;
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
 * @param {Rules} rules
 */
export function connect(host, modules, rules) {
  addGlobals(host);
  const mirror = new Mirror();
  const cursor = new Int32Array(1);
  let lastStep = 0;

  /** @param {string} json */
  function request(json) {
    const { isRefused, text } = host.request(json);
    if (isRefused) throw new Error(text);
    return text;
  }

  /** @type {Omit<Natives, "drive">} */
  const natives = {
    request,
    ...objectNatives(mirror, rules, { request, flush: host.flush }),
    ...byteNatives(host),
    random() {
      mirror.hasDrawn = true;
      return draw(mirror.random);
    },
    time: () => mirror.time,
    now: () => mirror.now,
    tick: () => mirror.tick,
    exists: (id) => mirror.find(id) !== undefined,
    objects: (component) => mirror.list(component),
    near: (x, y, z, radius, component) => mirror.near(x, y, z, radius, component),
    cursor,
    handleStep() {
      const now = clock();
      const isFirst = cursor[0] === 0;
      if (!isFirst && Math.abs(now - lastStep) < STEP_INTERVAL) return;
      if (!isFirst) host.step();
      lastStep = now;
    },
    load: (path) => modules[path],
    freesAtOnce: false,
    reserve() {},
  };

  return {
    natives,
    /** Gives the numbers that follow the update. @type {(numbers: Float64Array, names: string) => Float64Array | undefined} */
    beginCall(numbers, names) {
      cursor[0] = 0;
      return numbers.length > 0 ? mirror.update(numbers, names) : undefined;
    },
    /** @type {Mirror["update"]} */
    update: (numbers, names) => mirror.update(numbers, names),
    cursor,
    takeWrites: () => mirror.takeWrites(),
  };
}
