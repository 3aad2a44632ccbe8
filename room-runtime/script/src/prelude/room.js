// The `room` that hooks are given. `api.toml` describes it.

/** @import * as Api from "../../../../games/roomd.js" */

import { native, request, toJson, warn } from "./engine.js";
import { drive } from "./moves.js";
import { objectOf, objectsOf, objectsWith, spawn, update } from "./objects.js";
import { Player, emit, players, spectators } from "./players.js";
import { holder } from "./state/keeper.js";

let roomId = "";

/** @param {string} id */
export function setRoomId(id) {
  roomId = id;
}

/** @type {(component: unknown) => string | undefined} */
function componentName(component) {
  if (typeof component === "string") return component;
  if (component === undefined || component === null) return undefined;
  throw new TypeError(`a component's name must be a string, and this is ${typeof component}`);
}

/** @type {Api.Room["near"]} */
function near(position, radius, component) {
  const isVector = position?.length === 3 && Number.isFinite(position[0]) && Number.isFinite(position[1]) && Number.isFinite(position[2]);
  if (!isVector) throw new TypeError("room.near needs a position of 3 numbers");
  if (typeof radius !== "number" || !(radius >= 0)) throw new RangeError(`room.near needs a radius of 0 or more, and was given ${radius}`);
  return objectsOf(native.near(position[0], position[1], position[2], radius, componentName(component)));
}

/** @type {Api.Room["raycast"]} */
function raycast(origin, direction, options = {}) {
  const { distance = 100, ignore, at, collider, ...others } = options;
  // A mistake here would only show as shots that miss on a slow line.
  for (const key in others) warn(`raycast.${key}`, `room.raycast has the options distance, ignore, at and collider, and no \`${key}\``);
  if ("at" in options && at === undefined) warn("raycast.at", "room.raycast's `at` is undefined, so the ray is not rewound; pass input.seenTick");
  if (ignore instanceof Player) warn("raycast.ignore", "room.raycast's `ignore` needs an object, such as player.character");
  const hit = request("raycast", { origin, direction, distance, ignore, at, collider });
  if (hit === null) return null;
  return { ...hit, object: hit.object === null ? null : objectOf(Number(hit.object)) };
}

/** @type {Api.Room["setTimer"]} */
function setTimer(name, ms, { data, repeat = false, wall = false } = {}) {
  if (typeof ms === "number" && !Number.isFinite(ms)) throw new RangeError(`a timer needs a number of milliseconds, and was given ${ms}`);
  request("setTimer", { name, ms, repeat, wall, data: toJson(data) });
}

/** @type {Api.Room} */
export const room = {
  get id() {
    return roomId;
  },
  get state() {
    return holder.state;
  },
  set state(value) {
    if (typeof value !== "object" || value === null) throw new TypeError("room.state must be an object");
    holder.state = value;
  },
  get time() {
    return native.time();
  },
  get now() {
    return native.now();
  },
  get tick() {
    return native.tick();
  },
  get players() {
    return [...players.values()];
  },
  get spectators() {
    return [...spectators.values()];
  },
  player: (id) => players.get(id) ?? null,
  spawn: (components) => spawn("spawn", components),
  spawnCharacter: (components) => spawn("spawnCharacter", components),
  drive,
  object(id) {
    const isId = /^\d{1,15}$/.test(id);
    return isId && native.exists(Number(id)) ? objectOf(Number(id)) : null;
  },
  objects: (component) => objectsWith(componentName(component)),
  near,
  update,
  emit,
  setTimer,
  clearTimer: (name) => void request("clearTimer", { name }),
  random: () => native.random(),
  raycast,
  canSee: (from, to) => request("canSee", { from: from ?? null, to: to ?? null }),
  resetFog: (team) => void request("resetFog", { team: team ?? null }),
  boardTile: (id) => request("boardTile", { id: String(id) }),
  setTileState: (id, state) => void request("setTileState", { id: String(id), state: state === null ? null : String(state) }),
  groundAt: (x, z) => request("groundAt", { x, z }),
  getTile: (x, y) => request("getTile", { x, y }),
  setTile: (x, y, tile) => void request("setTile", { x, y, tile: String(tile) }),
  clearTile: (x, y) => void request("setTile", { x, y }),
  resetTile: (x, y) => void request("resetTile", { x, y }),
  playSound: (clip, { pitch = 1, volume = 1, loop = false, object } = {}) => request("playSound", { clip, pitch, volume, loop, object }),
  stopSound: (id) => void request("stopSound", { id }),
  measureQuality: () => void request("measureQuality", {}),
  reject(code, message = code) {
    throw Object.assign(new Error(String(message)), { refusalCode: String(code) });
  },
  send: (endpoint, name, data) => request("send", { endpoint, name, data: toJson(data) }),
  call: (roomId, name, args) => request("call", { room: roomId, name, args: toJson(args) }),
  idOf: (kind, text) => request("idOf", { kind, text: typeof text === "number" ? String(text) : text }),
  list: (meta = {}) => void request("list", { meta: toJson(meta) }),
  unlist: () => void request("list", {}),
  lock: () => void request("lock", { locked: true }),
  unlock: () => void request("lock", { locked: false }),
  kick: (player, reason = "kicked") => void request("kick", { player, reason }),
  close: (result) => void request("close", { result: toJson(result) }),
};
Object.freeze(room);
