// The page's calls to the admin API, with the types that the edge declares.

import { byId } from "./dom.js";

/** @import { Deaths, Failure, Instances, Logs, Moves, Room, Rooms } from "./answers" */

/** Longer than the edge's own wait for the store, so that its error arrives first. */
const CALL_TIMEOUT_MS = 12_000;
/** The page reads all rooms every second, so a larger fleet is cut off here. */
const ROOMS_READ_MAX = 5000;

/** @type {(path: string, body?: object) => Promise<any>} */
async function call(path, body) {
  const token = sessionStorage.getItem("adminToken");
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
  });
  byId("login").hidden = response.status !== 401;
  const answer = await response.json();
  if (!response.ok) throw new Error(/** @type {Failure} */ (answer).error.message);
  return answer;
}

/** @type {() => Promise<Instances>} */
export const getInstances = () => call("instances");

/** @type {() => Promise<Deaths>} */
export const getDeaths = () => call("deaths");

/** @type {() => Promise<Moves>} */
export const getMoves = () => call("moves");

/** @type {(roomId: string) => Promise<Logs>} */
export const getLogs = (roomId) => call(`rooms/${roomId}/logs`);

/**
 * All rooms, or those to which one player is connected.
 * @type {(player?: string) => Promise<Room[]>}
 */
export async function getRooms(player) {
  const query = new URLSearchParams(player ? { player } : {});
  const rooms = [];
  while (rooms.length < ROOMS_READ_MAX) {
    /** @type {Rooms} */
    const page = await call(`rooms?${query}`);
    rooms.push(...page.rooms);
    if (!page.next) break;
    query.set("cursor", page.next);
  }
  return rooms;
}

/** @type {(text: string, className?: string) => void} */
export function showNotice(text, className = "dim") {
  Object.assign(byId("notice"), { textContent: text, className });
}

/**
 * Posts an order, and shows how it went.
 * @type {(path: string, body?: object) => Promise<void>}
 */
export async function order(path, body = {}) {
  try {
    await call(path, body);
    showNotice(`Done: ${path}`);
  } catch (error) {
    showNotice(/** @type {Error} */ (error).message, "warn");
  }
}
