// Reads what `encode.js` writes, or an operator has edited. This is a stored format: it may only grow.

/** @import { Types } from "./types.js" */

import { native, parse } from "../engine.js";
import { objectOf } from "../objects.js";
import { Player, players, playersInState } from "../players.js";
import { KEYED, writeItem } from "./containers.js";
import { ABSENT, BYTE_TYPES, TAGS, bytesOf } from "./types.js";

/** In a patch, this number stands for the object whose `state` is the root. */
export const HOLDER_ID = -1;

/** @type {(json: object) => string | undefined} */
function tagOf(json) {
  if (Array.isArray(json)) return undefined;
  const first = Object.keys(json)[0];
  return TAGS.has(first) ? first : undefined;
}

/** @type {(id: string) => Player} */
function playerOf(id) {
  const player = players.get(id) ?? playersInState.get(id) ?? Object.assign(new Player(id), { connected: false });
  playersInState.set(id, player);
  return player;
}

/** @type {(target: object) => import("./containers.js").Keyed} */
const keyedOf = (target) => KEYED[target instanceof Map ? "map" : target instanceof Set ? "set" : "object"];

export class Decoder {
  /** Every object that has been read, by its number. Patches may have dropped some. @type {any[]} */
  objects = [];
  /** @type {{state: unknown}} */
  holder = { state: null };
  #types;

  /** @param {Types} types */
  constructor(types) {
    this.#types = types;
  }

  /** `patches` has one a line. @type {(base: string, patches: string) => object} */
  read(base, patches) {
    const document = parse(base);
    const hasShared = tagOf(document) === "$shared";
    if (hasShared) this.#readShared(document.$shared);
    this.holder.state = this.#read(hasShared ? document.root : document);

    for (const line of patches.split("\n")) {
      if (line === "") continue;
      const patch = parse(line);
      this.#readShared(patch[0]);
      for (let i = 1; i < patch.length; i++) this.#apply(patch[i]);
    }
    const { state } = this.holder;
    if (typeof state !== "object" || state === null) throw new TypeError("room.state must be an object");
    return state;
  }

  /** They may refer to each other, so all are made before any is filled. @param {any[]} list */
  #readShared(list) {
    const made = list.map((json) => this.#make(json, tagOf(json)));
    list.forEach((json, i) => this.#fill(made[i], json, tagOf(json)));
  }

  /** @type {(json: any) => unknown} */
  #read(json) {
    if (typeof json !== "object" || json === null) return json;
    const tag = tagOf(json);
    switch (tag) {
      case undefined:
        break;
      case "$undefined":
        return undefined;
      case "$hole":
        return ABSENT;
      case "$number":
        return Number(json.$number);
      case "$bigint":
        return BigInt(json.$bigint);
      case "$player":
        return playerOf(String(json.$player));
      case "$object":
        return objectOf(Number(json.$object));
      case "$ref":
        return this.#objectAt(json.$ref);
    }
    const object = this.#make(json, tag);
    this.#fill(object, json, tag);
    return object;
  }

  /** @param {number} id */
  #objectAt(id) {
    if (!Number.isInteger(id) || id < 0 || id >= this.objects.length) throw new RangeError(`$ref ${id} names no object`);
    return this.objects[id];
  }

  /** Makes an object and numbers it. What JSON has made already is used in place. @type {(json: any, tag?: string) => any} */
  #make(json, tag) {
    let object;
    if (tag === undefined) object = json;
    else if (tag === "$plain") object = json.$plain;
    else if (tag === "$class") object = Object.setPrototypeOf(json.fields, this.#types.prototypeOf(json.$class));
    else if (tag === "$map") object = new Map();
    else if (tag === "$set") object = new Set();
    else if (tag === "$date") object = new Date(json.$date ?? NaN);
    else if (tag === "$bytes") object = makeBytes(json);
    else throw new TypeError(`${tag} cannot stand here`);
    this.objects.push(object);
    return object;
  }

  /** @type {(object: any, json: any, tag?: string) => void} */
  #fill(object, json, tag) {
    if (tag === "$date" || tag === "$bytes") return;
    if (tag === "$map") {
      for (const [key, value] of json.$map) object.set(this.#read(key), this.#read(value));
    } else if (tag === "$set") {
      for (const member of json.$set) object.add(this.#read(member));
    } else if (Array.isArray(object)) {
      for (let i = 0; i < object.length; i++) {
        if (typeof object[i] === "object") writeItem(object, i, this.#read(object[i]));
      }
    } else {
      const keys = Object.keys(object);
      for (let i = 0; i < keys.length; i++) {
        if (typeof object[keys[i]] === "object") object[keys[i]] = this.#read(object[keys[i]]);
      }
    }
  }

  /** `edits.js` says what each verb means. @param {any[]} edit */
  #apply(edit) {
    const [verb, id, first, second] = edit;
    const target = id === HOLDER_ID ? this.holder : this.#objectAt(id);
    if (verb === "set") keyedOf(target).write(target, this.#read(first), this.#read(second));
    else if (verb === "delete") keyedOf(target).remove(target, this.#read(first));
    else if (verb === "splice") this.#splice(target, first, second, edit.slice(4));
    else if (verb === "time") target.setTime(this.#read(first));
    else if (verb === "bytes") bytesOf(target).set(native.fromBase64(second), first);
    else throw new TypeError(`a patch has the unknown edit ${verb}`);
  }

  /** `Array.prototype.splice` takes the new items as arguments, of which there cannot be many. @type {(array: unknown[], start: number, removed: number, items: unknown[]) => void} */
  #splice(array, start, removed, items) {
    const end = array.length;
    const growth = items.length - removed;
    if (growth < 0) array.splice(start, -growth);
    if (growth > 0) {
      for (let i = 0; i < growth; i++) array.push(undefined);
      array.copyWithin(start + items.length, start + removed, end);
    }
    items.forEach((item, i) => writeItem(array, start + i, this.#read(item)));
  }
}

/** @type {(json: {$bytes: string, base64: string}) => object} */
function makeBytes({ $bytes: name, base64 }) {
  const type = BYTE_TYPES.get(name);
  if (!type) throw new TypeError(`this engine has no ${name}`);
  const { buffer } = native.fromBase64(base64);
  return type === ArrayBuffer ? buffer : new type(buffer);
}
