// Finds a room to join: by quick-match, or in the lobby's list.

/** @import { Access } from "./address.js" */
import { openRouteOf, routeOf, tokenOf } from "./address.js";
import { ClientError } from "./errors.js";

/** A browser's `fetch` may wait for minutes, which is too long for a player in a lobby. */
const TIMEOUT_MS = 15_000;
/** The waits before each further try. Asking again is safe, because it gives the same seat. */
const RETRY_DELAYS_MS = [100, 400, 1500];
/** A balancer answers these when the edge behind it has gone, and an edge when it has no instance yet. */
const PASSING_STATUSES = [502, 503, 504];

/**
 * @typedef {object} Wish
 * @property {string} queue
 * @property {string} [kind] One of the game's further kinds of room.
 * @property {{code: string, size: number}} [party] All who give one `code` get one room, with `size` seats for them.
 * @property {Record<string, unknown>} [options] For a new room's `onCreate`.
 */

/** @typedef {{roomId: string, players: number, maxPlayers: number, meta: any}} ListedRoom */

/**
 * Reserves a seat in an open room of a queue, or in a new one, and gives the room's id.
 * @param {Access & Wish} request
 * @returns {Promise<string>}
 */
export async function quickMatch({ queue, kind, party, options, ...access }) {
  const body = JSON.stringify({ queue, kind, party, options });
  return ask(routeOf(access, "v1/match"), access, { method: "POST", body }, "roomId");
}

/**
 * The rooms that their game has listed, the newest first.
 * @param {Access & {kind?: string}} [request] `kind` keeps only rooms of that kind, and `""` those of the main one.
 * @returns {Promise<ListedRoom[]>}
 */
export async function lobby({ kind, ...access } = {}) {
  const url = openRouteOf(access, "v1/lobby");
  if (kind !== undefined) url.searchParams.set("kind", kind);
  return ask(url, access, {}, "rooms");
}

/** Gives one key of the edge's answer. @type {(url: URL, access: Access, request: RequestInit, key: string) => Promise<any>} */
async function ask(url, access, request, key) {
  const token = await tokenOf(access);
  const headers = { ...(request.body && { "content-type": "application/json" }), ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetchWithRetries(url, { ...request, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const { [key]: value, error } = await response.json().catch(() => ({}));
  if (value) return value;
  throw new ClientError(error?.code ?? "unavailable", error?.message ?? `the edge answered ${response.status}`);
}

/** @type {(url: URL, request: RequestInit & {signal: AbortSignal}) => Promise<Response>} */
async function fetchWithRetries(url, request) {
  for (const delayMs of RETRY_DELAYS_MS) {
    const response = await fetch(url, request).catch(() => undefined);
    if (request.signal.aborted) break;
    if (response && !PASSING_STATUSES.includes(response.status)) return response;
    await new Promise((resolve) => setTimeout(resolve, delayMs * (0.5 + Math.random())));
  }
  return fetch(url, request);
}
