// The status page: polls the admin API, and shows the rooms in trouble first.

import { getDeaths, getInstances, getLogs, getMoves, getRooms, showNotice } from "./api.js";
import { button, byId, update } from "./dom.js";
import { deathEntry, entry, instanceRow, moveEntry, roomRow } from "./rows.js";

/** @import { Instance, Room } from "./answers" */
/** @import { RoomLink, Samples } from "./rows.js" */

const REFRESH_MS = 1000;
const ROOMS_SHOWN = 25;
const EVENTS_SHOWN = 100;
/** A plot shows the last minute. */
const SAMPLES_MAX = 60;

/** @type {Map<string, Samples>} */
const samplesByRoom = new Map();
/** The room whose log is shown. */
let chosenRoom = "";

/** @type {RoomLink} */
const roomLink = (roomId) => button(roomId, () => (chosenRoom = roomId), "link");

/** @type {(id: string) => string} */
const inputValue = (id) => /** @type {HTMLInputElement} */ (byId(id)).value;

/** @type {(instances: Instance[], allowFaults: boolean) => void} */
function showInstances(instances, allowFaults) {
  update(byId("instances"), instances.map((instance) => instanceRow(instance, allowFaults)));
  const rooms = instances.reduce((sum, instance) => sum + instance.rooms, 0);
  const players = instances.reduce((sum, instance) => sum + instance.players, 0);
  byId("summary").textContent = `${rooms} rooms running, ${players} players`;
}

/** @type {() => Promise<void>} */
async function showTimeline() {
  const [{ deaths }, { moves }] = await Promise.all([getDeaths(), getMoves()]);
  const events = [
    ...deaths.map((death) => ({ timestamp: death.timestamp, element: deathEntry(death, roomLink) })),
    ...moves.map((move) => ({ timestamp: move.timestamp, element: moveEntry(move, roomLink) })),
  ];
  events.sort((a, b) => b.timestamp.localeCompare(a.timestamp));
  update(byId("timeline"), events.slice(0, EVENTS_SHOWN).map((event) => event.element));
}

/** @type {(rooms: Room[]) => void} */
function takeSamples(rooms) {
  const loaded = new Set(rooms.filter((room) => room.state !== "unloaded").map((room) => room.roomId));
  for (const roomId of samplesByRoom.keys()) {
    if (!loaded.has(roomId)) samplesByRoom.delete(roomId);
  }
  for (const { roomId, tickMicros, mismatchPct } of rooms) {
    if (typeof tickMicros !== "number") continue;
    const earlier = samplesByRoom.get(roomId) ?? { tickMicros: [], mismatchPct: [] };
    samplesByRoom.set(roomId, {
      tickMicros: [...earlier.tickMicros, tickMicros].slice(-SAMPLES_MAX),
      mismatchPct: [...earlier.mismatchPct, mismatchPct ?? 0].slice(-SAMPLES_MAX),
    });
  }
}

/**
 * Rooms in trouble come first, and unloaded ones last.
 * @type {(room: Room) => number}
 */
function rank(room) {
  if (room.troubles.length > 0) return 0;
  return room.state === "unloaded" ? 2 : 1;
}

/** @type {(allowFaults: boolean) => Promise<void>} */
async function showRooms(allowFaults) {
  const search = inputValue("search").trim();
  // A search that is no valid player id is refused, and may still be part of a room's id.
  const [all, ofPlayer] = await Promise.all([getRooms(), search ? getRooms(search).catch(() => []) : []]);
  takeSamples(all);

  const idsOfPlayer = new Set(ofPlayer.map((room) => room.roomId));
  const found = all.filter((room) => room.roomId.includes(search) || idsOfPlayer.has(room.roomId));
  found.sort((a, b) => rank(a) - rank(b));
  const shown = found.slice(0, ROOMS_SHOWN);
  update(byId("rooms"), shown.map((room) => roomRow(room, samplesByRoom.get(room.roomId), roomLink, allowFaults)));
  byId("more").textContent = found.length > ROOMS_SHOWN ? `${found.length - ROOMS_SHOWN} more; search to find one.` : "";

  if (!all.some((room) => room.roomId === chosenRoom)) chosenRoom = found[0]?.roomId ?? "";
}

/** @type {(roomId: string) => Promise<void>} */
async function showLog(roomId) {
  const { logs } = await getLogs(roomId);
  byId("log-title").textContent = `Log of ${roomId}`;
  update(byId("log"), logs.reverse().map((line) => entry(line.timestamp, line.level, line.message)));
}

/** @type {() => Promise<void>} */
async function refresh() {
  const { instances, allowFaults } = await getInstances();
  showInstances(instances, allowFaults);

  // The rest needs the store. It comes second, so that the instances stay up to date while the store is away.
  await showTimeline();
  await showRooms(allowFaults);
  if (chosenRoom) await showLog(chosenRoom);
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("adminToken", inputValue("token"));
};

for (;;) {
  try {
    await refresh();
    if (byId("notice").className === "bad") showNotice("");
  } catch (error) {
    showNotice(/** @type {Error} */ (error).message, "bad");
  }
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
