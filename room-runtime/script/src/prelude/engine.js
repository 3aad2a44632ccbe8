// What the prelude needs from an engine. `quickjs/natives.rs` and `node/natives.js` each provide it.

/**
 * @typedef {object} Natives
 * @property {(json: string) => string} request Anything that `requests.rs` answers.
 * @property {() => number} random
 * @property {() => number} time
 * @property {() => number} now
 * @property {() => number} tick
 * @property {(id: number) => boolean} exists
 * @property {(id: number) => [number, number, number]} position
 * @property {(id: number, position: any) => boolean} moveTo False unless it is a list of 3 numbers.
 * @property {(id: number, key: string) => unknown} get
 * @property {(id: number, key: string, value: unknown) => boolean} set False if the write needs a request.
 * @property {(component: string | undefined) => ArrayLike<number>} objects If it gives an `Array`, it gives the same one while that holds.
 * @property {(x: number, y: number, z: number, radius: number, component: string | undefined) => ArrayLike<number>} near
 * @property {Int32Array} cursor Its one element is the place of the running hook in a batch. Each hook has its own time limit.
 * @property {() => void} [handleStep] For an engine that must be told whenever the cursor has been written.
 * @property {(path: string) => any} load Runs a module of the prelude, and gives its exports.
 * @property {boolean} freesAtOnce Whether an object is freed as soon as nothing refers to it.
 * @property {(bytes: number) => void} reserve Memory that the prelude itself uses, which the game is not charged for.
 * @property {(a: Uint8Array, b: Uint8Array, from: number) => number} mismatch The first index at which they differ, or -1.
 * @property {(bytes: Uint8Array) => string} toBase64
 * @property {(text: string) => Uint8Array} fromBase64
 * @property {(text: string) => Uint8Array} toUtf8
 * @property {(bytes: Uint8Array) => string} fromUtf8
 * @property {(order: string) => string} drive Only a test has this.
 */

/** A function that Rust calls. @typedef {(...args: any[]) => string | undefined | void} Entry */

// We keep our own references, because a game may replace the global ones.
export const { parse, stringify } = JSON;

/** @type {Natives} */
export let native;

/** @type {Map<string, unknown>} */
const loaded = new Map();

/** The exports of a module of the prelude that few games need, and that runs only once one does. @type {(path: string) => any} */
export function load(path) {
  if (!loaded.has(path)) loaded.set(path, native.load(path));
  return loaded.get(path);
}

/** @param {Natives} natives */
export function setNatives(natives) {
  native = natives;
}

/** @type {(name: string, fields: object) => any} */
export const request = (name, fields) => parse(native.request(stringify({ [name]: fields })));

/** @type {(value: unknown) => string} */
export const toJson = (value) => stringify(value) ?? "null";

/** @type {(json: string | undefined) => any} */
export const fromJson = (json) => (json === undefined ? undefined : parse(json));

/** Logs a `script_warning`, once for each field. @type {(field: string, text: string) => void} */
export const warn = (field, text) => void request("warn", { field, text });
