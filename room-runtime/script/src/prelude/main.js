// The script API, which is the same JavaScript on every engine. This module has what Rust calls.

/** @import { Entry, Natives } from "./engine.js" */

import { parse, setNatives, stringify } from "./engine.js";
import { installGlobals } from "./globals/install.js";
import { BEHAVIOUR_HOOKS, HOOKS, behaviourTicker, bindHooks, settledResult } from "./hooks.js";
import { adoptMove, move } from "./moves.js";
import { forget, objectOf, setBehaviours } from "./objects.js";
import { Player, players, playersInState, spectators } from "./players.js";
import { room, setRoomId } from "./room.js";
import { configureState, loadState, syncState, undoState } from "./state/keeper.js";
import { pinWeakKeys } from "./state/pins.js";
import { terrainEntries } from "./terrain.js";

/**
 * A game may export data of its own as `kinds`. Only an entry that has a place or a hook is a kind of room,
 * and `move` is too usual a name to tell.
 * @type {(entry: any) => boolean}
 */
const isKind = (entry) => typeof entry?.place === "object" || Object.keys(HOOKS).some((name) => name !== "move" && typeof entry?.[name] === "function");

/** JSON has no `Infinity`, which is a `rejoinMs` that games may give. @type {(key: string, value: unknown) => unknown} */
const keepInfinity = (key, value) => (key === "rejoinMs" && value === Infinity ? Number.MAX_SAFE_INTEGER : value);

/** `Entry` in `engine.rs` lists these, and those that `bind` adds. @type {Record<string, Entry>} */
const ENTRIES = {
  setRoomId,
  loadState,
  syncState,
  undoState,
  settledResult,
  seat(id, claims, character, connected) {
    const player = players.get(id) ?? playersInState.get(id) ?? new Player(id);
    player.claims = parse(claims);
    player.character = character === undefined ? null : objectOf(character);
    player.connected = connected === 1;
    players.set(id, player);
  },
  unseat(id) {
    const player = players.get(id);
    if (player?.character) forget(/** @type {any} */ (player.character));
    // What is left is what a restored room would make of them.
    if (player && playersInState.get(id) === player) Object.assign(player, { claims: {}, connected: false, character: null });
    players.delete(id);
  },
  spectator(id, claims) {
    if (claims === undefined) spectators.delete(id);
    else spectators.set(id, Object.assign(spectators.get(id) ?? new Player(id), { claims: parse(claims) }));
  },
};

/**
 * Sets up the globals. Call it before the game's modules run.
 * @param {Natives} natives
 */
export function install(natives) {
  setNatives(natives);
  installGlobals();
  if (natives.freesAtOnce) pinWeakKeys();
}

/**
 * Gives every function that Rust may call, by name. `kind` is empty for the main kind of room.
 * @type {(exported: Record<string, any>, kind: string, stateBytesMax: number) => Record<string, Entry>}
 */
export function bind(exported, kind, stateBytesMax) {
  const { apiVersion, kinds, classes } = exported;
  if (apiVersion !== 1 && apiVersion !== 2) {
    throw new Error(`apiVersion is ${apiVersion}, and this roomd needs \`export const apiVersion = 2\` or \`export const apiVersion = 1\``);
  }
  const game = adoptMove(kind ? kinds[kind] : exported, apiVersion);
  const behaviours = game.behaviours ?? {};
  setBehaviours(behaviours, room);
  configureState(apiVersion, classes, stateBytesMax);

  const behaviourHooks = Object.entries(behaviours).flatMap(([name, hooks]) => bindHooks(hooks, BEHAVIOUR_HOOKS, `${name}.`));
  const declarations = () =>
    stringify({
      apiVersion,
      place: stringify(game.place ?? {}, keepInfinity) ?? "null",
      kinds: Object.keys(kinds ?? {}).filter((name) => isKind(kinds[name])),
      hasHeightAt: Boolean(game.heightAt),
      hasTileAt: Boolean(game.tileAt),
      hasMove: Boolean(move),
    });
  return {
    ...Object.fromEntries([...bindHooks(game, HOOKS, ""), ...behaviourHooks]),
    ...ENTRIES,
    ...terrainEntries(game),
    declarations,
    tickBehaviours: behaviourTicker(behaviours),
  };
}
