// Wraps a game's hooks in functions that take the primitives which `logic.rs` passes.

/** @import { Entry } from "./engine.js" */

import { fromJson, native, parse, stringify } from "./engine.js";
import { moveEntry } from "./moves.js";
import { castVersion, objectOf, objects } from "./objects.js";
import { players, spectators } from "./players.js";
import { room } from "./room.js";

/** @typedef {Record<string, ((hook: (...args: any[]) => unknown) => Entry) | null>} Wrappers */

/** In place of a result: `settledResult` has it, once the engine has run the call's promises. */
const PENDING = "pending";

/** The latest async hook's result. @type {{isSettled: boolean, json?: string}} */
let awaited = { isSettled: false };

/** @type {(value: unknown, orElse?: string) => string | undefined} */
function resultOf(value, orElse) {
  if (!(value instanceof Promise)) return stringify(value) ?? orElse;
  /** @type {typeof awaited} */
  const result = { isSettled: false };
  awaited = result;
  // A rejection is left unhandled, so that the engine reports it as the hook's failure.
  value.then((settled) => Object.assign(result, { json: stringify(settled) ?? orElse, isSettled: true }));
  return PENDING;
}

/** @type {Entry} */
export function settledResult() {
  if (!awaited.isSettled) throw new Error("the hook awaits a promise that is still pending; a hook cannot wait for a later one");
  return awaited.json;
}

/**
 * Only results become JSON. A hook with `null` is called from the prelude itself.
 * @type {Wrappers}
 */
export const HOOKS = {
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
  onInput: (hook) => (id, seq, x, z, yaw, jump, data, seenTick) =>
    void hook(players.get(id), { seq, move: [x, z], yaw, jump: jump === 1, data: fromJson(data), seenTick }, room),
  move: () => moveEntry,
  onTick: (hook) => (dt) => void hook(room, dt),
  onTimer: (hook) => (name, data) => void hook(name, parse(data), room),
  onRest: (hook) => (id) => void hook(objectOf(id), room),
  onSoundEnd: (hook) => (id, clip) => void hook({ id, clip }, room),
  view: (hook) => (id, watches) => resultOf(hook((watches === 1 ? spectators : players).get(id), room), "null"),
  heightAt: null,
  tileAt: null,
};

/** @type {Wrappers} */
export const BEHAVIOUR_HOOKS = {
  onSpawn: null,
  onRemove: null,
  onTick: (hook) => (id, dt) => void hook(objectOf(id), room, dt),
  onRest: HOOKS.onRest,
  onSoundEnd: (hook) => (object, id, clip) => void hook(objectOf(object), { id, clip }, room),
};

/**
 * The entry points for the hooks that `exported` has. A misspelt hook would never run, so it is an error.
 * @type {(exported: Record<string, any>, known: Wrappers, prefix: string) => [string, Entry][]}
 */
export function bindHooks(exported, known, prefix) {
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
 * Gives the entry that runs many behaviours' `onTick` in one call. It is given the behaviours' names as
 * JSON, and pairs of an object's id and an index into those names.
 *
 * It stops after a hook that has made the rest of the pairs doubtful, or that has promises to settle.
 * `native.cursor` tells how far it has come, also when a hook throws.
 * @type {(behaviours: Record<string, any>) => Entry}
 */
export function behaviourTicker(behaviours) {
  const ticks = new Map(Object.entries(behaviours).map(([name, hooks]) => [name, hooks.onTick?.bind(hooks)]));
  return (/** @type {string} */ names, /** @type {ArrayLike<number>} */ pairs, /** @type {number} */ dt) => {
    const hooks = parse(names).map((/** @type {string} */ name) => ticks.get(name));
    const { cursor, handleStep } = native;
    const plannedFor = castVersion;
    const { length } = pairs;
    for (let at = 0; at < length; at += 2) {
      cursor[0] = at >> 1;
      handleStep?.();
      const id = pairs[at];
      const hook = hooks[pairs[at + 1]];
      const result = hook(objects[id] ?? objectOf(id), room, dt);
      if (castVersion !== plannedFor || (result && result instanceof Promise)) return;
    }
  };
}
