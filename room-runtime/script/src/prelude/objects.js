// Objects and characters. Each is a handle: the world has the data.

/** @import * as Api from "../../../../games/roomd.js" */

import { native, request } from "./engine.js";
import { checkMotionWrites, move } from "./moves.js";
import { players } from "./players.js";

/** The handles that have been made, by id. Both engines find them here faster than in a `Map`. @type {Record<number, GameObject>} */
export const objects = Object.create(null);
/** @type {Record<string, any>} */
let behaviours = {};
/** @type {Api.Room} */
let room;
/** It rises whenever an object is removed, or is given other behaviours. */
export let castVersion = 0;

/** @type {(exported: Record<string, any>, ofRoom: Api.Room) => void} */
export function setBehaviours(exported, ofRoom) {
  behaviours = exported;
  room = ofRoom;
}

/** @type {(id: number) => GameObject} */
export function objectOf(id) {
  return (objects[id] ??= new GameObject(id));
}

/** @type {(ids: ArrayLike<number>) => GameObject[]} */
export function objectsOf(ids) {
  const found = [];
  for (let i = 0; i < ids.length; i++) found.push(objects[ids[i]] ?? objectOf(ids[i]));
  return found;
}

/** The handles for each list that the engine keeps, and may give again. @type {WeakMap<object, GameObject[]>} */
let listed = new WeakMap();

/** @type {(component: string | undefined) => GameObject[]} */
export function objectsWith(component) {
  const ids = native.objects(component);
  if (!Array.isArray(ids)) return objectsOf(ids);
  let found = listed.get(ids);
  if (found === undefined) listed.set(ids, (found = objectsOf(ids)));
  return found.slice();
}

/** @param {GameObject} object */
export function forget(object) {
  listed = new WeakMap();
  delete objects[Number(object.id)];
}

/** @type {(object: GameObject, hook: string) => void} */
function runBehaviours(object, hook) {
  // A saved object may name a behaviour that only an older version had.
  for (const name of object.get("behaviours") ?? []) {
    if (object.exists) behaviours[name]?.[hook]?.(object, room);
  }
}

/** @type {(components: Api.Changes) => void} */
function checkBehaviours(components) {
  if (!Array.isArray(components?.behaviours)) return;
  const unknown = components.behaviours.find((name) => !Object.hasOwn(behaviours, name));
  if (unknown !== undefined) throw new Error(`the game exports no behaviour "${unknown}"`);
}

/** @type {(how: "spawn" | "spawnCharacter", components?: Api.Components) => GameObject} */
export function spawn(how, components = {}) {
  checkBehaviours(components);
  if (move && how === "spawnCharacter") checkMotionWrites(components);
  const object = objectOf(Number(request(how, { components })));
  if (components.behaviours) runBehaviours(object, "onSpawn");
  return object;
}

/** @type {Api.Room["update"]} */
export function update(changes) {
  for (const [object, components] of changes) {
    checkBehaviours(components);
    if (move && object instanceof GameObject && object.get("yaw") !== undefined) checkMotionWrites(components);
  }
  const hasChangedBehaviours = request("update", { changes });
  if (hasChangedBehaviours) castVersion++;
}

/** @implements {Api.GameObject} */
export class GameObject {
  #number;
  #isBeingRemoved = false;

  /** @param {number} id */
  constructor(id) {
    this.id = String(id);
    this.#number = id;
    Object.freeze(this);
  }
  get position() {
    return native.position(this.#number);
  }
  set position(value) {
    if (!native.moveTo(this.#number, value)) this.set("position", value);
  }
  get player() {
    return players.get(this.get("player")) ?? null;
  }
  get face() {
    return request("face", { object: this });
  }
  get exists() {
    return native.exists(this.#number);
  }
  /** @type {Api.GameObject["get"]} */
  get(key) {
    if (typeof key !== "string") throw new TypeError(`get needs a component's name, and was given ${typeof key}`);
    return native.get(this.#number, key) ?? undefined;
  }
  /** @type {Api.GameObject["set"]} */
  set(key, value) {
    if (typeof key !== "string") update([[this, key]]);
    else if (!native.set(this.#number, key, value)) update([[this, { [key]: value ?? null }]]);
  }
  remove() {
    // Two objects may remove each other in `onRemove`.
    if (this.#isBeingRemoved || !this.exists) return;
    this.#isBeingRemoved = true;
    try {
      runBehaviours(this, "onRemove");
    } finally {
      this.#isBeingRemoved = false;
    }
    request("remove", { object: this });
    castVersion++;
    forget(this);
  }
  toJSON() {
    return this.id;
  }
}
