// The script API, built on the few functions of quickjs/natives.rs. api.toml describes it.

/** @import * as Api from "../../../games/roomd.js" */

/**
 * @typedef {object} Natives
 * @property {(json: string) => string} request
 * @property {() => number} random
 * @property {() => number} time
 * @property {() => number} now
 * @property {() => number} tick
 * @property {(id: number, axis: number) => number} coordinate
 * @property {(id: number, x: number, y: number, z: number) => void} moveTo
 */
/** @typedef {(...args: any[]) => unknown} Entry */

/** In metres. Colliders hold heights as 32-bit numbers, which are too coarse beyond it. */
const HEIGHT_MAX = 100_000;
// We keep our own references, because a game may replace the global ones.
const { parse, stringify } = JSON;

/** @type {Natives} */
let native;
/** The part of the game that this room runs: its exports, or one of its kinds. @type {Record<string, any>} */
let game;
/** @type {string[]} */
let kindNames = [];
/** @type {Map<string, GameObject>} */
const objects = new Map();
/** @type {Map<string, Player>} */
const players = new Map();
/** @type {Map<string, Player>} */
const spectators = new Map();
let roomId = "";
let state = {};

/** @type {(name: string, fields: object) => any} */
const request = (name, fields) => parse(native.request(stringify({ [name]: fields })));

/** @type {(value: unknown) => string} */
const toJson = (value) => stringify(value) ?? "null";

/** @type {(json: string | undefined) => any} */
const fromJson = (json) => (json === undefined ? undefined : parse(json));

/** @type {(id: string) => GameObject} */
function objectOf(id) {
  let object = objects.get(id);
  if (!object) {
    object = new GameObject(id);
    objects.set(id, object);
  }
  return object;
}

/** @type {(object: GameObject, hook: string) => void} */
function runBehaviours(object, hook) {
  // A saved object may name a behaviour that only an older version had.
  for (const name of object.get("behaviours") ?? []) {
    if (object.exists) game.behaviours?.[name]?.[hook]?.(object, room);
  }
}

/** @type {(components: Api.Changes) => void} */
function checkBehaviours(components) {
  if (!Array.isArray(components?.behaviours)) return;
  const unknown = components.behaviours.find((name) => !Object.hasOwn(game.behaviours ?? {}, name));
  if (unknown !== undefined) throw new Error(`the game exports no behaviour "${unknown}"`);
}

/** @implements {Api.GameObject} */
class GameObject {
  #number;
  #isBeingRemoved = false;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.#number = Number(id);
    Object.freeze(this);
  }
  /** @returns {Api.Vector} */
  get position() {
    const id = this.#number;
    return [native.coordinate(id, 0), native.coordinate(id, 1), native.coordinate(id, 2)];
  }
  set position(value) {
    const isVector = value?.length === 3 && typeof value[0] === "number" && typeof value[1] === "number" && typeof value[2] === "number";
    if (isVector) native.moveTo(this.#number, value[0], value[1], value[2]);
    else this.set("position", value);
  }
  get player() {
    return players.get(this.get("player")) ?? null;
  }
  get face() {
    return request("face", { object: this });
  }
  get exists() {
    return request("exists", { object: this });
  }
  /** @param {string} key */
  get(key) {
    return request("get", { object: this, key }) ?? undefined;
  }
  /** @type {Api.GameObject["set"]} */
  set(key, value) {
    const changes = typeof key === "string" ? { [key]: value ?? null } : key;
    room.update([[this, changes]]);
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
    objects.delete(this.id);
  }
  toJSON() {
    return this.id;
  }
}

/** @implements {Api.Player} */
class Player {
  claims = {};
  connected = true;
  /** @type {GameObject | null} */
  character = null;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }
  get spectator() {
    return spectators.get(this.id) === this;
  }
  /** @type {Api.Player["emit"]} */
  emit(name, data, options) {
    room.emit(name, data, { ...options, to: this });
  }
  toJSON() {
    return this.id;
  }
}

/** @type {Api.Room} */
const room = {
  get id() {
    return roomId;
  },
  get state() {
    return state;
  },
  set state(value) {
    if (typeof value !== "object" || value === null) throw new TypeError("room.state must be an object");
    state = value;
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
  spawn(components = {}) {
    checkBehaviours(components);
    const object = objectOf(request("spawn", { components }));
    if (components.behaviours) runBehaviours(object, "onSpawn");
    return object;
  },
  object(id) {
    const isId = /^\d{1,15}$/.test(id);
    if (!isId || !request("exists", { object: String(id) })) return null;
    return objectOf(String(id));
  },
  objects: (component) => request("objects", { component }).map(objectOf),
  update(changes) {
    for (const [, components] of changes) checkBehaviours(components);
    request("update", { changes });
  },
  emit: (name, data, { to, cosmetic = false } = {}) => void request("emit", { name, data: toJson(data), to, cosmetic }),
  setTimer: (name, ms, { data, repeat = false, wall = false } = {}) => void request("setTimer", { name, ms, repeat, wall, data: toJson(data) }),
  clearTimer: (name) => void request("clearTimer", { name }),
  random: () => native.random(),
  raycast(origin, direction, { distance = 100, ignore } = {}) {
    const hit = request("raycast", { origin, direction, distance, ignore });
    if (hit === null) return null;
    return { ...hit, object: hit.object === null ? null : objectOf(hit.object) };
  },
  groundAt: (x, z) => request("groundAt", { x, z }),
  getTile: (x, y) => request("getTile", { x, y }),
  setTile: (x, y, tile) => void request("setTile", { x, y, tile: String(tile) }),
  clearTile: (x, y) => void request("setTile", { x, y }),
  resetTile: (x, y) => void request("resetTile", { x, y }),
  playSound: (clip, { pitch = 1, volume = 1, loop = false, object } = {}) => request("playSound", { clip, pitch, volume, loop, object }),
  stopSound: (id) => void request("stopSound", { id }),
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

/**
 * Wraps each hook in a function that takes the primitives that quickjs/logic.rs passes. Only results
 * become JSON. A hook with `null` is called from this file.
 * @type {Record<string, ((hook: Entry) => Entry) | null>}
 */
const HOOKS = {
  onCreate: (hook) => (options, trusted) => void hook(room, parse(options), { trusted: trusted === 1 }),
  onLoad: (hook) => (fromVersion) => void hook(room, fromVersion),
  onJoin: (hook) => (id) => void hook(players.get(id), room),
  onSpectate: (hook) => (id) => void hook(spectators.get(id), room),
  onLeave: (hook) => (id) => void hook(players.get(id), room),
  onErase: (hook) => (id) => void hook(id, room),
  onDisconnect: (hook) => (id) => void hook(players.get(id), room),
  onReconnect: (hook) => (id) => void hook(players.get(id), room),
  onAction: (hook) => (id, name, args) => resultOf(hook(players.get(id), name, fromJson(args), room)),
  onCommand: (hook) => (id, name, args) => void hook(players.get(id), name, fromJson(args), room),
  onCall: (hook) => (name, args, from) => resultOf(hook(name, fromJson(args), room, from ?? null)),
  onReply: (hook) => (reply) => void hook(parse(reply), room),
  onInput: (hook) => (id, seq, x, z, yaw, jump, data) =>
    void hook(players.get(id), { seq, move: [x, z], yaw, jump: jump === 1, data: fromJson(data) }, room),
  onTick: (hook) => (dt) => void hook(room, dt),
  onTimer: (hook) => (name, data) => void hook(name, parse(data), room),
  onRest: (hook) => (id) => void hook(objectOf(id), room),
  onSoundEnd: (hook) => (id, clip) => void hook({ id, clip }, room),
  view: (hook) => (id, watches) => resultOf(hook((watches === 1 ? spectators : players).get(id), room) ?? null),
  heightAt: null,
  tileAt: null,
};

/** @type {typeof HOOKS} */
const BEHAVIOUR_HOOKS = {
  onSpawn: null,
  onRemove: null,
  onTick: (hook) => (id, dt) => void hook(objectOf(id), room, dt),
  onRest: HOOKS.onRest,
  onSoundEnd: (hook) => (object, id, clip) => void hook(objectOf(object), { id, clip }, room),
};

/** @type {(value: unknown) => string | undefined} */
function resultOf(value) {
  if (value instanceof Promise) throw new TypeError("a hook that returns a result cannot be async");
  return stringify(value);
}

/**
 * The entry points for the hooks that `exported` has. A misspelt hook would never run, so it is an error.
 * @type {(exported: Record<string, any>, known: typeof HOOKS, prefix: string) => [string, Entry][]}
 */
function bindHooks(exported, known, prefix) {
  return Object.entries(exported).flatMap(([name, hook]) => {
    if (!Object.hasOwn(known, name)) {
      if (!/^on[A-Z]/.test(name)) return [];
      throw new Error(`${prefix}${name} is not a hook; the hooks are ${Object.keys(known).join(", ")}`);
    }
    if (typeof hook !== "function") throw new TypeError(`${prefix}${name} must be a function`);
    const wrap = known[name];
    if (!wrap) return [];
    // A behaviour's hooks are methods, and may use `this`.
    const callable = prefix ? hook.bind(exported) : hook;
    return [[prefix + name, wrap(callable)]];
  });
}

/**
 * A game may export data of its own as `kinds`. Only an entry that has a place or a hook is a kind of room.
 * @type {(entry: any) => boolean}
 */
const isKind = (entry) => typeof entry?.place === "object" || Object.keys(HOOKS).some((name) => typeof entry?.[name] === "function");

/** JSON has no `Infinity`, which is a `rejoinMs` that games may give. @type {(key: string, value: unknown) => unknown} */
const keepInfinity = (key, value) => (key === "rejoinMs" && value === Infinity ? Number.MAX_SAFE_INTEGER : value);

/** @type {<T>(at: (x: number, y: number) => T) => (x: number, y: number, columns: number, rows: number) => T[]} */
const sampler = (at) => (x, y, columns, rows) => {
  const samples = [];
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) samples.push(at(x + column, y + row));
  }
  return samples;
};

/**
 * The engine's own calls. `Entry` in quickjs/engine.rs lists them.
 * @type {Record<string, Entry>}
 */
const ENGINE_ENTRIES = {
  kinds: () => kindNames,
  place: () => stringify(game.place ?? {}, keepInfinity) ?? "null",
  heights: sampler((x, z) => {
    const height = game.heightAt ? game.heightAt({ x, z }) : 0;
    if (typeof height === "number" && Math.abs(height) <= HEIGHT_MAX) return height;
    throw new TypeError(`heightAt gave ${height} for x ${x}, z ${z}, and must give a number within ±${HEIGHT_MAX}`);
  }),
  tiles: sampler((x, y) => {
    const tile = game.tileAt?.({ x, y }) ?? null;
    if (tile === null) return tile;
    if (typeof tile === "string") return tile.toWellFormed();
    throw new TypeError(`tileAt gave ${tile} for x ${x}, y ${y}, and must give a tile's name or null`);
  }),
  open(id, json) {
    roomId = id;
    state = parse(json);
  },
  readState: () => toJson(state),
  writeState(json) {
    state = parse(json);
  },
  seat(id, claims, character, connected) {
    const player = players.get(id) ?? new Player(id);
    player.claims = parse(claims);
    player.character = character ? objectOf(character) : null;
    player.connected = connected === 1;
    players.set(id, player);
  },
  unseat(id) {
    const character = players.get(id)?.character;
    if (character) objects.delete(character.id);
    players.delete(id);
  },
  spectator(id, claims) {
    if (claims === undefined) spectators.delete(id);
    else spectators.set(id, Object.assign(spectators.get(id) ?? new Player(id), { claims: parse(claims) }));
  },
};

/** @type {(value: unknown) => string} */
function show(value) {
  try {
    if (value instanceof Map || value instanceof Set) return toJson([...value]);
    return typeof value === "object" && !(value instanceof Error) ? toJson(value) : String(value);
  } catch {
    return "[cannot be shown]";
  }
}

/**
 * Sets up the globals, and gives the function that binds the game once its modules have run.
 * @type {(natives: Natives) => (exported: Record<string, any>, kind: string) => Record<string, Entry>}
 */
export function install(natives) {
  native = natives;
  /** @type {(level: string) => [string, Entry]} */
  const method = (level) => [level, (...values) => void request("console", { level, text: values.map(show).join(" ") })];
  Object.assign(globalThis, { console: Object.fromEntries(["debug", "log", "info", "warn", "error"].map(method)) });
  for (const kind of [Map, Set]) {
    // JSON would write `{}`, and the loss would show only after the room's next move.
    const value = () => {
      throw new TypeError(`a ${kind.name} cannot be written as JSON; use a plain object or an array`);
    };
    Object.defineProperty(kind.prototype, "toJSON", { value, writable: true, configurable: true });
  }

  return (exported, kind) => {
    const { apiVersion, kinds } = exported;
    if (apiVersion !== 1) throw new Error(`apiVersion is ${apiVersion}, and this roomd needs \`export const apiVersion = 1\``);
    kindNames = Object.keys(kinds ?? {}).filter((name) => isKind(kinds[name]));
    game = kind ? kinds[kind] : exported;
    const behaviours = Object.entries(game.behaviours ?? {}).flatMap(([name, hooks]) => bindHooks(hooks, BEHAVIOUR_HOOKS, `${name}.`));
    return { ...ENGINE_ENTRIES, ...Object.fromEntries([...bindHooks(game, HOOKS, ""), ...behaviours]) };
  };
}
