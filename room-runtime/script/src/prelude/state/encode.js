// Writes a state, or a patch to one, as tagged JSON. `decode.js` reads it.
//
// Objects are numbered in the order in which they are written, and a patch names them by those numbers.
// An object that is met twice, or lies deep, is written first in a list of its own, and is referred to.

/** @import { Kind, Types } from "./types.js" */
/** @import { Edit } from "./edits.js" */

import { native, stringify } from "../engine.js";
import { Player, playersInState } from "../players.js";
import { KEYED, readItem } from "./containers.js";
import { nodes } from "./nodes.js";
import { describe, stepTo } from "./paths.js";
import { ABSENT, TAGS, Unsavable, bytesOf } from "./types.js";

/** JSON parsers refuse deep nesting, and a map takes three levels for each of its own. */
const DEPTH_MAX = 16;
/** @type {unknown[]} */
const NONE = [];

/**
 * An object that is to be written.
 * @typedef {object} Found
 * @property {any} value As the game sees it.
 * @property {any} target The same, without its guard.
 * @property {Kind} kind
 * @property {Found | null} parent
 * @property {number} depth
 * @property {any[]} keys
 * @property {any[]} values
 * @property {boolean} isShared
 * @property {boolean} isFlat All of its values are JSON's own, and none is an object.
 * @property {number} id
 */

/** Use one for one document. It changes nothing, so a failure leaves no trace. */
export class Encoder {
  /** In the order in which they were met. @type {Map<object, Found>} */
  found = new Map();
  /** The objects that the document refers to, and does not hold in place. @type {object[]} */
  referred = [];
  /** @type {Found[]} */
  #shared = [];
  #types;
  #isWhole;
  #valuesLeft;
  #objectsMax;

  /**
   * @param {Types} types
   * @param {{isWhole: boolean, firstId: number, valuesMax: number, objectsMax: number}} options
   */
  constructor(types, { isWhole, firstId, valuesMax, objectsMax }) {
    this.#types = types;
    this.#isWhole = isWhole;
    this.#valuesLeft = valuesMax;
    this.#objectsMax = objectsMax;
    this.nextId = firstId;
  }

  /** @param {object} root */
  writeWhole(root) {
    this.#meet(root, null);
    const shared = this.#writeShared();
    const written = this.#write(root);
    return stringify(shared.length > 0 ? { $shared: shared, root: written } : written);
  }

  /** A patch is a list: the shared objects, and then the edits. @param {Edit[]} edits */
  writePatch(edits) {
    for (const { values } of edits) {
      this.#count(values.length);
      for (const value of values) this.#meet(value, null);
    }
    /** @type {unknown[]} */
    const patch = [this.#writeShared()];
    for (const { verb, node, numbers, values } of edits) {
      patch.push([verb, node.id, ...numbers, ...values.map((value) => this.#write(value))]);
    }
    return stringify(patch);
  }

  /** @param {number} values */
  #count(values) {
    this.#valuesLeft -= values;
    if (this.#valuesLeft < 0) throw new Unsavable("it is too big for script.state_bytes");
  }

  /** Notes a value, and says whether JSON writes it as it is. @type {(value: any, parent: Found | null) => boolean} */
  #meet(value, parent) {
    switch (typeof value) {
      case "string":
      case "boolean":
        return true;
      case "number":
        if (value - value !== 0 && this.#types.isJson) this.#refuse(value, parent);
        return value - value === 0 && !Object.is(value, -0);
      case "object":
        if (value !== null) this.#meetObject(value, parent);
        return value === null;
      case "undefined":
        return false;
      default:
        if (value !== ABSENT && (typeof value !== "bigint" || this.#types.isJson)) this.#refuse(value, parent);
        return false;
    }
  }

  /** @type {(value: object, parent: Found | null) => void} */
  #meetObject(value, parent) {
    const known = this.found.get(value);
    if (known) return this.#share(known);
    const node = nodes.get(value);
    if (node && !this.#isWhole) return void this.referred.push(value);
    const target = node ? node.target : value;
    const kind = this.#types.kinds.get(Object.getPrototypeOf(target)) ?? this.#refuse(value, parent);
    if (kind === "handle") return;
    if (this.found.size >= this.#objectsMax) {
      throw new Unsavable(`it holds over ${this.#objectsMax} objects and arrays, which is one for each 16 of script.state_bytes`);
    }
    const depth = parent === null || parent.isShared ? 1 : parent.depth + 1;
    const found = { value, target, kind, parent, depth, keys: NONE, values: NONE, isShared: false, isFlat: true, id: -1 };
    this.found.set(value, found);
    if (depth > DEPTH_MAX) this.#share(found);
  }

  /** @param {Found} found */
  #share(found) {
    if (!found.isShared) this.#shared.push(found);
    found.isShared = true;
    this.referred.push(found.value);
  }

  /** Finds all that lies below what has been met. A map's iterator goes on into what is added meanwhile. */
  #search() {
    for (const found of this.found.values()) {
      const { kind, target } = found;
      if (kind === "date") continue;
      if (kind === "bytes") {
        this.#count(target.byteLength / 2);
        continue;
      }
      if (kind !== "array") found.keys = KEYED[kind].keys(target);
      found.values = kind === "array" ? target : KEYED[kind].values(target);
      const { keys, values } = found;
      this.#count(values.length);
      if (kind === "map") keys.forEach((key) => this.#meet(key, found));
      for (let i = 0; i < values.length; i++) {
        const value = values[i];
        // Most values are these, and a call for each would double the time.
        if (typeof value === "string" || (typeof value === "number" && value !== 0 && value - value === 0)) continue;
        if (!this.#meet(value, found)) found.isFlat = false;
      }
    }
  }

  #writeShared() {
    this.#search();
    for (const found of this.#shared) found.id = this.nextId++;
    return this.#shared.map((found) => this.#writeObject(found));
  }

  /** @type {(value: any) => unknown} */
  #write(value) {
    switch (typeof value) {
      case "object":
        return value === null ? null : this.#writeReference(value);
      case "number":
        if (Object.is(value, -0)) return { $number: "-0" };
        return value - value === 0 ? value : { $number: String(value) };
      case "undefined":
        return { $undefined: true };
      case "bigint":
        return { $bigint: String(value) };
      case "symbol":
        return { $hole: true };
      default:
        return value;
    }
  }

  /** @type {(value: any) => unknown} */
  #writeReference(value) {
    const found = this.found.get(value);
    if (found?.isShared) return { $ref: found.id };
    if (found) {
      found.id = this.nextId++;
      return this.#writeObject(found);
    }
    const node = nodes.get(value);
    if (node) return { $ref: node.id };
    if (!(value instanceof Player)) return { $object: value.id };
    if (!this.#types.isJson && !value.spectator) playersInState.set(value.id, value);
    return { $player: value.id };
  }

  /** @type {(found: Found) => unknown} */
  #writeObject(found) {
    const { kind, target, keys, values } = found;
    switch (kind) {
      case "array":
        return found.isFlat ? target : this.#writeItems(values);
      case "map":
        return { $map: keys.map((key, i) => [this.#write(key), this.#write(values[i])]) };
      case "set":
        return { $set: this.#writeItems(values) };
      case "date":
        return { $date: Date.prototype.toJSON.call(target) };
      case "bytes":
        return { $bytes: this.#types.names.get(Object.getPrototypeOf(target)), base64: native.toBase64(bytesOf(target)) };
      default:
        return this.#writeFields(found);
    }
  }

  /** @param {unknown[]} items */
  #writeItems(items) {
    const written = [];
    for (let i = 0; i < items.length; i++) written.push(this.#write(readItem(items, i)));
    return written;
  }

  /** @param {Found} found */
  #writeFields({ target, keys, values, isFlat }) {
    const prototype = Object.getPrototypeOf(target);
    const isPlain = prototype === Object.prototype;
    let fields = target;
    // A class may have a `toJSON`, which must not run.
    if (!isFlat || !isPlain) {
      fields = Object.create(null);
      for (let i = 0; i < keys.length; i++) fields[keys[i]] = this.#write(values[i]);
    }
    if (!isPlain) return { $class: this.#types.names.get(prototype), fields };
    return TAGS.has(keys[0]) ? { $plain: fields } : fields;
  }

  /** @type {(value: unknown, parent: Found | null) => never} */
  #refuse(value, parent) {
    let path = "";
    for (let child = value, owner = parent; owner !== null; child = owner.value, owner = owner.parent) {
      const index = owner.values.findIndex((item) => Object.is(item, child));
      path = stepInto(owner, index) + path;
    }
    const remedy = typeof value === "object" ? ", which is not in `export const classes`" : "";
    throw new Unsavable(`room.state${path} is ${describe(value)}${remedy}`);
  }
}

/** The index is -1 for a map's key. @type {(owner: Found, index: number) => string} */
function stepInto({ kind, keys }, index) {
  if (kind === "array") return stepTo(index);
  if (kind === "object") return stepTo(keys[index]);
  if (index < 0) return ".keys()";
  const key = keys[index];
  return kind === "map" && (typeof key === "string" || typeof key === "number") ? `.get(${stringify(key)})` : `.values()[${index}]`;
}
