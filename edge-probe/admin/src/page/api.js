// The page's calls to the admin API, with the types that the edge declares.

import { askForToken, credentials } from "./session.js";

/** @import * as Answers from "./answers" */

/** Longer than the edge's own wait for the store, so that its error arrives first. */
const CALL_TIMEOUT_MS = 12_000;
/** The page reads whole lists every second, so a longer one is cut off here. */
export const LIST_MAX = 5000;

/** The edge has answered, with an error. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Aborted while the store is away. A browser makes only six connections to a host, so reads that
 * wait for the store would hold up those that do not need it.
 */
let storeReads = new AbortController();

/** @type {() => boolean} */
export const isStoreAway = () => storeReads.signal.aborted;

/** @type {(store: Answers.StoreState) => void} */
export function noteStore({ outage }) {
  if (outage !== null) storeReads.abort(new Refusal(503, "the store is away"));
  else if (isStoreAway()) storeReads = new AbortController();
}

/** @type {(method: string, path: string, body?: object, signals?: AbortSignal[]) => Promise<any>} */
export async function call(method, path, body, signals = []) {
  const response = await fetch(`v1/${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: credentials(),
    // The browser's cache would make a call wait for an earlier one to the same path.
    cache: "no-store",
    signal: AbortSignal.any([AbortSignal.timeout(CALL_TIMEOUT_MS), ...signals]),
  });
  const answer = await response.json();
  if (response.ok) return answer;
  const { message } = /** @type {Answers.Failure} */ (answer).error;
  if (response.status === 401) askForToken(message);
  throw new Refusal(response.status, message);
}

/** @type {(error: unknown) => string} */
export const explain = (error) => (error instanceof Refusal ? error.message : "the edge does not answer");

/** @type {(path: string) => Promise<any>} */
const fromEdge = (path) => call("GET", path);

/** @type {(path: string) => Promise<any>} */
const fromStore = (path) => call("GET", path, undefined, [storeReads.signal]);

/** @type {(get: typeof fromEdge, path: string, filter?: Record<string, string>) => Promise<any[]>} */
async function listRooms(get, path, filter = {}) {
  const query = new URLSearchParams(filter);
  const rooms = [];
  while (rooms.length < LIST_MAX) {
    /** @type {Answers.Rooms | Answers.LiveRooms | Answers.TouchedRooms} */
    const page = await get(`${path}?${query}`);
    rooms.push(...page.rooms);
    if (!page.next) break;
    query.set("cursor", page.next);
  }
  return rooms;
}

/** @type {(roomId: string) => string} */
export const roomPath = (roomId) => `rooms/${encodeURIComponent(roomId)}`;

/** @type {(playerId: string) => string} */
export const playerPath = (playerId) => `players/${encodeURIComponent(playerId)}`;

/** @type {(gameVersion: string) => string} */
export const versionPath = (gameVersion) => `versions/${encodeURIComponent(gameVersion)}`;

/** @type {() => Promise<Answers.Edge>} */
export const getEdge = () => fromEdge("edge");

/** @type {() => Promise<Answers.Instances>} */
export const getInstances = () => fromEdge("instances");

/** @type {() => Promise<Answers.Versions>} */
export const getVersions = () => fromEdge("versions");

/** @type {(gameVersion: string) => Promise<Answers.TouchedRoom[]>} */
export const getTouchedRooms = (gameVersion) => listRooms(fromStore, `${versionPath(gameVersion)}/rooms`);

/** @type {() => Promise<Answers.Deaths>} */
export const getDeaths = () => fromStore("deaths");

/** @type {(limit: number) => Promise<Answers.Mail>} */
export const getMail = (limit) => fromStore(`mail?limit=${limit}`);

/** @type {() => Promise<Answers.Moves>} */
export const getMoves = () => fromEdge("moves");

/** @type {(filter?: { player: string } | { running: "1" }) => Promise<Answers.Room[]>} */
export const getRooms = (filter) => listRooms(fromStore, "rooms", filter);

/** @type {() => Promise<Answers.LiveRoom[]>} */
export const getLiveRooms = () => listRooms(fromEdge, "live-rooms");

/** @type {(roomId: string) => Promise<Answers.Room>} */
export const getRoom = (roomId) => fromStore(roomPath(roomId));

/** @type {(roomId: string) => Promise<Answers.Inspection>} */
export const getInspection = (roomId) => fromEdge(`${roomPath(roomId)}/inspect`);

/** @type {(roomId: string) => Promise<Answers.Logs>} */
export const getLogs = (roomId) => fromStore(`${roomPath(roomId)}/logs`);

/** @type {(roomId: string) => Promise<Answers.Checkpoints>} */
export const getCheckpoints = (roomId) => fromStore(`${roomPath(roomId)}/checkpoints`);

/** @type {(roomId: string) => Promise<Answers.GameState>} */
export const getState = (roomId) => fromStore(`${roomPath(roomId)}/state`);

/** @type {(part: string) => Promise<Answers.Players>} */
export const findPlayers = (part) => fromStore(`players?${new URLSearchParams({ search: part })}`);

/** @type {(playerId: string) => Promise<Answers.Player>} */
export const getPlayer = (playerId) => fromStore(playerPath(playerId));
