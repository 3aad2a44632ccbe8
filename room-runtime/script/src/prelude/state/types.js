// The types that a state may hold, and the tags that stand for them in JSON. `docs/state.md` lists the tags.

import { warn } from "../engine.js";
import { GameObject } from "../objects.js";
import { Player } from "../players.js";

/** @typedef {"object" | "array" | "map" | "set" | "date" | "bytes" | "handle"} Kind */

/** In place of a value: an object lacks the key, or an array has a hole. */
export const ABSENT = Symbol("absent");

/** An object in JSON whose first key is one of these stands for something else. */
export const TAGS = new Set([
  ...["$undefined", "$hole", "$number", "$bigint", "$player", "$object", "$ref"],
  ...["$date", "$map", "$set", "$bytes", "$class", "$plain", "$shared"],
]);

/** @type {Map<string, any>} */
export const BYTE_TYPES = new Map();
for (const type of ["Int8", "Uint8", "Uint8Clamped", "Int16", "Uint16", "Int32", "Uint32", "Float16", "Float32", "Float64", "BigInt64", "BigUint64"]) {
  const constructor = Reflect.get(globalThis, `${type}Array`);
  if (constructor) BYTE_TYPES.set(`${type}Array`, constructor);
}
BYTE_TYPES.set("ArrayBuffer", ArrayBuffer).set("DataView", DataView);

/** The state holds something that cannot be saved. The message is for the game's author. */
export class Unsavable extends Error {
  name = "Unsavable";
}

/** @type {(value: ArrayBuffer | ArrayBufferView) => Uint8Array} */
export const bytesOf = (value) => (ArrayBuffer.isView(value) ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength) : new Uint8Array(value));

/** What one game may keep in its state. */
export class Types {
  /** By prototype. @type {Map<object | null, Kind>} */
  kinds = new Map([
    [Object.prototype, "object"],
    [null, "object"],
    [Array.prototype, "array"],
    [Player.prototype, "handle"],
    [GameObject.prototype, "handle"],
  ]);
  /** The name under which each prototype is saved. @type {Map<object | null, string | null>} */
  names = new Map([[null, null]]);
  /** @type {Map<string | null, object | null>} */
  #prototypes = new Map([[null, null]]);

  /**
   * @param {boolean} isJson Whether the state is of version 1, and so may hold only what JSON can.
   * @param {any} classes What the game exports under that name: an object or an array.
   */
  constructor(isJson, classes) {
    this.isJson = isJson;
    if (isJson) return;
    this.kinds.set(Map.prototype, "map").set(Set.prototype, "set").set(Date.prototype, "date");
    for (const [name, type] of BYTE_TYPES) {
      this.kinds.set(type.prototype, "bytes");
      this.names.set(type.prototype, name);
    }
    if (classes === undefined) return;
    if (typeof classes !== "object" || classes === null) throw new TypeError("classes must be an object of classes, such as `{ Deck, Card }`");
    for (const [key, type] of Object.entries(classes)) {
      // A game may export data of its own as `classes`.
      if (typeof type === "function") this.#addClass(Array.isArray(classes) ? type.name : key, type);
    }
  }

  /** @type {(name: string, type: Function) => void} */
  #addClass(name, type) {
    if (this.#prototypes.has(name)) throw new TypeError(`classes has two that are named ${name}; give it as an object, with a key for each`);
    if (!type.prototype) throw new TypeError(`classes.${name} is not a class`);
    for (let level = type; level !== Function.prototype; level = Object.getPrototypeOf(level)) {
      const source = Function.prototype.toString.call(level);
      if (/\[native code\]\s*\}$/.test(source) && level !== Object) {
        throw new TypeError(`classes.${name} cannot be saved, because it extends ${level.name}; keep that in a field instead`);
      }
      if (/\bthis\.#/.test(source)) throw new TypeError(`classes.${name} cannot be saved, because it has #private members, which only the class can read`);
    }
    this.#register(name, type.prototype);
  }

  /** @type {(name: string, prototype: object) => void} */
  #register(name, prototype) {
    this.#prototypes.set(name, prototype);
    this.kinds.set(prototype, "object");
    // Of two names for one class, the first is written. The other reads older saves.
    if (!this.names.has(prototype)) this.names.set(prototype, name);
  }

  /**
   * A class that the game no longer has gets a stand-in, so that its instances keep their data and their name.
   * @type {(name: string | null) => object | null}
   */
  prototypeOf(name) {
    if (name !== null && !this.#prototypes.has(name)) {
      if (!this.isJson) warn(`classes.${name}`, `room.state holds a ${name}, which is not in \`classes\`; it has its fields, and no methods`);
      this.#register(name, {});
    }
    return this.#prototypes.get(name) ?? null;
  }
}
