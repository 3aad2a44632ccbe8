// Keeps `room.state`: loads it, says how it has changed, and takes changes back.
//
// Version 2 has the tracker do that. Version 1 writes the whole state as JSON, which is the cheapest way
// for a small one. It uses the tracker only while the state is large, holds plain data and changes little.

/** @import * as Tracker from "./tracker.js" */

import { load, native, parse, stringify, toJson } from "../engine.js";

/** What Rust asks of `syncState`. These are the variants of `Demand` in `state.rs`. @typedef {"changes" | "whole" | "final"} Demand */

/** From this size, a state of version 1 is worth tracking. */
const LARGE_CHARS = 32 * 1024;
/** Tracking has a cost to start, so a room that wakes for one call does not. */
const LARGE_SYNCS_TO_TRACK = 4;
/** A state that must be written whole this often changes too much to gain from tracking. */
const SYNCS_PER_WHOLE_MIN = 4;
/** The search for what JSON loses is slower than JSON, so it reads one character in this many... */
const CHARS_PER_SEARCHED_CHAR = 16;
/** ...after these, and besides those of a small state. */
const SEARCH_CREDIT_CHARS = 256 * 1024;
const SMALL_CHARS = 1024;

/** The root of all that is tracked, so that a new `room.state` is a change like any other. @type {{state: any}} */
export const holder = { state: {} };

let apiVersion = 1;
let stateBytesMax = 0;
/** @type {typeof Tracker | null} */
let tracker = null;
let isTracking = false;

// These are for version 1 alone.
let lastJson = "";
let mayTrack = true;
let largeSyncs = 0;
let syncsSinceWhole = 0;
let searchCredit = SEARCH_CREDIT_CHARS;
let hasWarned = false;

/** @type {(version: number, classes: unknown, bytesMax: number) => void} */
export function configureState(version, classes, bytesMax) {
  apiVersion = version;
  stateBytesMax = bytesMax;
  if (version > 1) loadTracker(classes);
}

/** @type {(classes?: unknown) => typeof Tracker} */
function loadTracker(classes) {
  if (tracker) return tracker;
  /** @type {typeof Tracker} */
  const loaded = load("state/tracker.js");
  loaded.configure({ holder, isJson: apiVersion === 1, classes, stateBytesMax });
  tracker = loaded;
  return loaded;
}

/** `form` names a variant of `Form` in `state.rs`. @type {(form: string, base: string, patches: string) => void} */
export function loadState(form, base, patches) {
  stopTracking();
  if (apiVersion === 1) {
    lastJson = form === "json" ? base : flatten(base, patches);
    native.reserve(2 * lastJson.length);
    holder.state = parse(lastJson);
    largeSyncs = 0;
    return;
  }
  if (form === "tagged") loadTracker().resume(base, patches);
  else loadTracker().adopt(parse(form === "json" ? base : flatten(base, patches)));
  isTracking = true;
}

/** @type {(base: string, patches: string) => string} */
function flatten(base, patches) {
  const state = loadTracker().read(base, patches);
  try {
    return stringify(state);
  } catch (error) {
    throw new Error(`room.state was saved under apiVersion 2, and version 1 cannot hold it: ${error}`);
  }
}

function stopTracking() {
  isTracking = false;
  tracker?.release();
}

/**
 * Gives nothing if the state has not changed. Otherwise the first letter says what follows: `J` for the
 * state as JSON, `T` for it in the tagged form, and `P` for a patch.
 * @type {(demand: Demand) => string | undefined}
 */
export function syncState(demand) {
  if (apiVersion > 1) return loadTracker().sync(demand !== "changes");
  if (isTracking) {
    if (demand !== "final") {
      const tracked = tryTracker(demand === "whole");
      if (tracked !== null) return tracked;
    }
    mayTrack = false;
    stopTracking();
  }

  const json = toJson(holder.state);
  const hasChanged = json !== lastJson;
  if (hasChanged) searchForLosses(json);
  if (json.length >= LARGE_CHARS && json.length <= stateBytesMax) largeSyncs++;
  if (mayTrack && demand === "changes" && largeSyncs >= LARGE_SYNCS_TO_TRACK) {
    syncsSinceWhole = SYNCS_PER_WHOLE_MIN;
    const tracked = tryTracker(true);
    if (tracked !== null) {
      isTracking = true;
      lastJson = "";
      return tracked;
    }
    mayTrack = false;
    stopTracking();
  }
  lastJson = json;
  native.reserve(2 * json.length);
  return hasChanged || demand !== "changes" ? `J${json}` : undefined;
}

/** Gives `null` if the tracker is of no use for this state. @type {(isWhole: boolean) => string | undefined | null} */
function tryTracker(isWhole) {
  try {
    const change = loadTracker().sync(isWhole);
    if (change === undefined) return change;
    syncsSinceWhole++;
    if (change.startsWith("P")) return change;
    if (syncsSinceWhole < SYNCS_PER_WHOLE_MIN) return null;
    syncsSinceWhole = 0;
    return change;
  } catch (error) {
    // JSON has the last word on what version 1 can save.
    if (/** @type {Error} */ (error)?.name === "Unsavable") return null;
    throw error;
  }
}

/** @param {string} json */
function searchForLosses(json) {
  if (hasWarned) return;
  searchCredit += SMALL_CHARS + json.length / CHARS_PER_SEARCHED_CHAR;
  if (searchCredit < json.length) return;
  searchCredit = Math.min(searchCredit - json.length, SEARCH_CREDIT_CHARS);
  hasWarned = load("state/losses.js").warnOfLoss(holder.state);
}

/** Takes back the changes since the last sync. Gives nothing if the state must be loaded instead. */
export function undoState() {
  return isTracking && loadTracker().undo() ? "undone" : undefined;
}
