// Quick-match: asks the edge for a room to join.

/** @import { Access } from "./address.js" */
import { routeOf, tokenOf } from "./address.js";
import { ClientError } from "./errors.js";

/** A browser's `fetch` may wait for minutes, which is too long for a player in a lobby. */
const TIMEOUT_MS = 15_000;
/** The waits before each further try. Asking again is safe, because it gives the same seat. */
const RETRY_DELAYS_MS = [100, 400, 1500];
/** A balancer answers these when the edge behind it has gone, and an edge when it has no instance yet. */
const PASSING_STATUSES = [502, 503, 504];

/**
 * Reserves a seat in an open room of a queue, or in a new one, and gives the room's id.
 * @param {Access & {queue: string, options?: Record<string, unknown>}} request `options` go to a new room's `onCreate`.
 * @returns {Promise<string>}
 */
export async function quickMatch({ queue, options, ...access }) {
  const url = routeOf(access, "v1/match");
  const token = await tokenOf(access);
  const response = await fetchWithRetries(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ queue, options }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const { roomId, error } = await response.json().catch(() => ({}));
  if (roomId) return roomId;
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
