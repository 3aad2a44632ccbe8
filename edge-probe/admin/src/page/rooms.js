// The table of rooms: those in trouble first, then the costliest.

import { link, searchText } from "./address.js";
import { getLiveRooms, getRooms, isStoreAway, LIST_MAX, Refusal } from "./api.js";
import { byId, node, plot, row, tickCost, update } from "./dom.js";
import { roomActions } from "./room-panel.js";

/** @import { LiveRoom, Room, RoomState } from "./answers" */
/** @typedef {Room | LiveRoom & { state: RoomState }} Listed */
/** @typedef {{ tickMicros: number[], mismatchPct: number[] }} Samples One room's figures, the oldest first. */

const ROOMS_SHOWN = 25;
/** A plot shows the last minute. */
const SAMPLES_MAX = 60;
/** Rooms are sorted by the mean of this many samples, so that they do not swap places each second. */
const SAMPLES_SORTED_BY = 10;
/** Rows keep their places for this long after the pointer has moved over them, so that a click finds its room. */
const POINTER_REST_MS = 3000;

/** @type {Map<string, Samples>} */
let samplesByRoom = new Map();
/** @type {Map<string, number>} Where each room was last listed. */
let placeByRoom = new Map();
let pointedAt = 0;
byId("rooms").onpointermove = () => (pointedAt = Date.now());

/** @type {(values: number[]) => number} */
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** @type {(rooms: Listed[]) => void} */
function takeSamples(rooms) {
  const before = samplesByRoom;
  samplesByRoom = new Map();
  for (const { roomId, tickMicros, mismatchPct } of rooms) {
    if (typeof tickMicros !== "number") continue;
    const earlier = before.get(roomId) ?? { tickMicros: [], mismatchPct: [] };
    samplesByRoom.set(roomId, {
      tickMicros: [...earlier.tickMicros, tickMicros].slice(-SAMPLES_MAX),
      mismatchPct: [...earlier.mismatchPct, mismatchPct ?? 0].slice(-SAMPLES_MAX),
    });
  }
}

/** @type {(room: Listed) => number} */
function rank(room) {
  if (room.troubles.length > 0) return 0;
  return room.state === "unloaded" ? 2 : 1;
}

/** @type {(room: Listed) => number} */
function cost(room) {
  const samples = samplesByRoom.get(room.roomId);
  return samples ? mean(samples.tickMicros.slice(-SAMPLES_SORTED_BY)) : 0;
}

/** @type {(rooms: Listed[]) => void} */
function sortRooms(rooms) {
  rooms.sort((a, b) => rank(a) - rank(b) || cost(b) - cost(a));
  if (Date.now() - pointedAt < POINTER_REST_MS) {
    const place = (/** @type {Listed} */ room) => placeByRoom.get(room.roomId) ?? placeByRoom.size;
    rooms.sort((a, b) => place(a) - place(b));
  }
  placeByRoom = new Map(rooms.map((room, at) => [room.roomId, at]));
}

/** @type {(room: Listed, allowFaults: boolean) => HTMLElement} */
function roomRow(room, allowFaults) {
  const samples = samplesByRoom.get(room.roomId);
  return row(
    link("room", room.roomId),
    node("span", room.troubles.length > 0 ? "bad" : room.state, room.state),
    room.instanceId ?? "",
    room.gameVersion ?? "",
    room.players,
    samples ? [plot(samples.tickMicros, 100), tickCost(room.tickMicros ?? 0)] : "",
    samples ? [plot(samples.mismatchPct, 10), `${room.mismatchPct ?? 0}%`] : "",
    node("span", "bad prose", room.troubles.map((trouble) => trouble.message).join("; ")),
    roomActions(room.roomId, room.state, allowFaults),
  );
}

/** @type {() => Promise<{ rooms: Listed[], limitation: string }>} */
async function readRooms() {
  if (isStoreAway()) {
    const rooms = (await getLiveRooms()).map((room) => ({ ...room, state: /** @type {const} */ ("running") }));
    return { rooms, limitation: "The store is away, so these are the running rooms, as their instances know them." };
  }
  const stored = await getRooms();
  if (stored.length < LIST_MAX) return { rooms: stored, limitation: "" };
  const running = await getRooms({ running: "1" });
  const byRoomId = new Map([...stored, ...running].map((room) => [room.roomId, room]));
  return { rooms: [...byRoomId.values()], limitation: `Only the first ${LIST_MAX} stored rooms and ${LIST_MAX} running rooms are read.` };
}

/** @type {(player: string) => Promise<Set<string>>} */
async function roomsOfPlayer(player) {
  if (!player || isStoreAway()) return new Set();
  try {
    return new Set((await getRooms({ player })).map((room) => room.roomId));
  } catch (error) {
    // A search that is no valid player id may still be part of a room's id.
    if (error instanceof Refusal && error.status === 400) return new Set();
    throw error;
  }
}

/** @type {(allowFaults: boolean) => Promise<() => void>} */
export async function loadRooms(allowFaults) {
  const search = searchText();
  const { rooms, limitation } = await readRooms();
  const ofPlayer = await roomsOfPlayer(search);
  return () => {
    takeSamples(rooms);
    const found = rooms.filter((room) => room.roomId.toLowerCase().includes(search.toLowerCase()) || ofPlayer.has(room.roomId));
    sortRooms(found);
    update(byId("rooms"), found.slice(0, ROOMS_SHOWN).map((room) => roomRow(room, allowFaults)));

    const notes = [limitation];
    if (found.length > ROOMS_SHOWN) notes.unshift(`${found.length - ROOMS_SHOWN} more; search to find one.`);
    if (found.length === 0) notes.unshift(search ? "No room matches." : "No rooms yet.");
    byId("more").textContent = notes.join(" ").trim();
  };
}
