// Finds what has changed in `room.state` since the last sync, and writes that as a patch.
//
// Every object in the state has a node. Call `resume` or `adopt`, or `sync` for a whole state, and from then
// on `sync` and `undo` in any order. If either throws anything but `Unsavable`, the state must be loaded again.

/** @import { Edit } from "./edits.js" */
/** @import { Slot } from "./guards.js" */

import { native, stringify } from "../engine.js";
import { playersInState } from "../players.js";
import { Decoder, HOLDER_ID } from "./decode.js";
import { listEdits, undoEdits } from "./edits.js";
import { Encoder } from "./encode.js";
import { guard } from "./guards.js";
import { Node, nodes, touched } from "./nodes.js";
import { Types, Unsavable } from "./types.js";
import { Watchlist } from "./watchlist.js";

/** A guard makes reads and writes slower. Below this size, it is cheaper to compare everything. */
const GUARDED_CHARS_MIN = 8 * 1024;
/** This bounds the time and the memory that it takes to load a state. */
const BYTES_PER_OBJECT_MIN = 16;
/** What a node takes, with its proxy or its snapshot. */
const NODE_BYTES = 640;
/** A snapshot takes 32 bytes for a value that may be 2 characters. */
const SNAPSHOT_BYTES_PER_CHAR = 16;

/** A document, and the objects in it that had no node. @typedef {{text: string, fresh: Node[], slots: Slot[]}} Written */

/** @type {{state: any}} */
let holder;
/** @type {Types} */
let types;
let stateBytesMax = 0;

let watched = new Watchlist();
let nextId = 0;
/** The length of the last whole state, and of the patches since. */
let chars = 0;
/** In version 1, patches since then have put an object in another place this often. Each may be a move, or a repeat. */
let repeatsMax = 0;
let usesGuards = false;
/** The saved state has not numbered its objects as the nodes have, so no patch can follow it. */
let needsWhole = true;
/** False while the nodes are being changed, and so after a call that was cut short. */
let isSound = false;

/** @param {{holder: {state: any}, isJson: boolean, classes: unknown, stateBytesMax: number}} options */
export function configure(options) {
  ({ holder, stateBytesMax } = options);
  types = new Types(options.isJson, options.classes);
}

/** Gives a saved state, without tracking it. @type {(base: string, patches: string) => object} */
export const read = (base, patches) => new Decoder(types).read(base, patches);

/** Stops tracking. */
export function release() {
  for (const node of nodes.values()) node.release();
  nodes.clear();
  touched.length = 0;
  watched = new Watchlist();
  needsWhole = true;
  isSound = false;
}

/** Makes a saved state the room's, so that further patches can follow its own. @type {(base: string, patches: string) => void} */
export function resume(base, patches) {
  makeNodesOf(base, patches);
  chars = base.length + patches.length;
  settleAll();
  needsWhole = false;
}

/** This is a function of its own so that its references to the objects end before they are guarded. @type {(base: string, patches: string) => void} */
function makeNodesOf(base, patches) {
  const decoder = new Decoder(types);
  holder.state = decoder.read(base, patches);
  nodes.set(holder, new Node(holder, "object", HOLDER_ID));
  decoder.objects.forEach((object, id) => nodes.set(object, new Node(object, types.kinds.get(Object.getPrototypeOf(object)) ?? "object", id)));
  nextId = decoder.objects.length;
}

/** Makes plain data the room's state. The caller must keep no reference to it. @param {object} state */
export function adopt(state) {
  holder.state = state;
  sync(true);
  needsWhole = true;
}

/** @returns {Node[]} */
function findChanged() {
  const changed = touched.slice();
  watched.findChanged(changed);
  return changed;
}

/** @param {Node} node */
function settleNode(node) {
  node.settle();
  if (!node.isGuarded) watched.put(node);
}

/** Says whether the state is again as it was at the last sync. */
export function undo() {
  if (!isSound) return false;
  isSound = false;
  for (const node of findChanged()) {
    undoEdits(node);
    settleNode(node);
  }
  touched.length = 0;
  isSound = true;
  return true;
}

/** Gives `P` and a patch, or `T` and the whole state, or nothing if it has not changed. @type {(isWhole: boolean) => string | undefined} */
export function sync(isWhole) {
  if (!isWhole) {
    const changed = findChanged();
    if (changed.length === 0) return undefined;
    const patch = writePatch(changed);
    if (patch !== null) {
      settle(changed, patch);
      return patch.text === "" ? undefined : `P${patch.text}`;
    }
  }
  const text = writeWhole();
  chars = text.length;
  repeatsMax = 0;
  settleAll();
  needsWhole = false;
  return `T${text}`;
}

/** @type {(isWhole: boolean) => Encoder} */
function newEncoder(isWhole) {
  const objectsMax = Math.ceil(stateBytesMax / BYTES_PER_OBJECT_MIN);
  return new Encoder(types, {
    isWhole,
    firstId: isWhole ? 0 : nextId,
    valuesMax: stateBytesMax / 2,
    // A patch that more than doubles the state would be followed by the whole state anyway.
    objectsMax: isWhole ? objectsMax : Math.min(objectsMax - nodes.size, nodes.size),
  });
}

/** Gives `null` if the whole state must be written instead. @type {(changed: Node[]) => Written | null} */
function writePatch(changed) {
  /** @type {Edit[]} */
  const edits = [];
  for (const node of changed) listEdits(node, edits);
  if (edits.length === 0) return { text: "", fresh: [], slots: [] };
  if (needsWhole || edits.some(({ verb }) => verb === "reshape")) return null;

  const encoder = newEncoder(false);
  let text;
  try {
    text = encoder.writePatch(edits);
    chars += text.length;
    if (types.isJson) countAsJson(text, encoder.referred);
  } catch (error) {
    // The cause may lie in an object that has left the state. If not, the whole state has its path.
    if (error instanceof Unsavable) return null;
    throw error;
  }

  isSound = false;
  nextId = encoder.nextId;
  const fresh = [...encoder.found.values()].map(({ value, kind, id }) => new Node(value, kind, id));
  for (const node of fresh) nodes.set(node.value, node);
  return { text, fresh, slots: usesGuards && fresh.length > 0 ? edits.flatMap(slotsOf) : [] };
}

/** JSON repeats a shared object with all that is later added to it, and cannot write a cycle. @type {(patch: string, referred: object[]) => void} */
function countAsJson(patch, referred) {
  chars += patch.length * repeatsMax;
  repeatsMax += referred.length;
  try {
    for (const object of referred) if (chars <= stateBytesMax) chars += stringify(object).length;
  } catch {
    chars = Infinity;
  }
  if (chars > stateBytesMax) throw new Unsavable("it has a cycle, or is too big");
}

/** @type {(edit: Edit) => Slot[]} */
function slotsOf({ verb, node, numbers, values }) {
  if (verb === "splice") return values.map((_, i) => ({ node, key: numbers[0] + i }));
  return verb === "set" && node.kind !== "set" ? [{ node, key: values[0] }] : [];
}

/** @type {(changed: Node[], patch: Written) => void} */
function settle(changed, { fresh, slots }) {
  isSound = false;
  if (usesGuards && fresh.length > 0) guard(fresh, slots.concat(fresh.map((node) => ({ node }))));
  changed.forEach(settleNode);
  fresh.forEach(settleNode);
  touched.length = 0;
  if (fresh.length > 0) reserveMemory();
  isSound = true;
}

/** Writes the whole state, numbers its objects anew, and drops the nodes of those that have left it. */
function writeWhole() {
  const encoder = newEncoder(true);
  const playersBefore = [...playersInState];
  playersInState.clear();
  let text;
  try {
    text = encoder.writeWhole(holder.state);
    if (types.isJson && encoder.referred.length > 0) throw new Unsavable("it has an object in two places, or very deep");
  } catch (error) {
    for (const [id, player] of playersBefore) playersInState.set(id, player);
    throw error;
  }

  isSound = false;
  nextId = encoder.nextId;
  for (const [value, node] of nodes) {
    if (encoder.found.has(value)) continue;
    node.release();
    nodes.delete(value);
  }
  for (const { value, kind, id } of encoder.found.values()) {
    const node = nodes.get(value);
    if (node) node.id = id;
    else nodes.set(value, new Node(value, kind, id));
  }
  nodes.set(holder, new Node(holder, "object", HOLDER_ID));
  return text;
}

function settleAll() {
  const all = [...nodes.values()];
  watched = new Watchlist();
  usesGuards = native.freesAtOnce && chars >= GUARDED_CHARS_MIN;
  if (usesGuards) {
    for (const node of all) node.snapshot = node.log = null;
    const unguarded = all.filter((node) => !node.isGuarded && node.value !== holder);
    guard(unguarded, all.map((node) => ({ node })));
  }
  all.forEach(settleNode);
  touched.length = 0;
  reserveMemory();
  isSound = true;
}

function reserveMemory() {
  native.reserve(nodes.size * NODE_BYTES + chars * SNAPSHOT_BYTES_PER_CHAR);
}
