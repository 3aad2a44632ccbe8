// Quick-match: asks the edge for a room to join.

/** @import { Access } from "./address.js" */
import { routeOf, tokenOf } from "./address.js";
import { ClientError } from "./errors.js";

/** A browser's `fetch` may wait for minutes, which is too long for a player in a lobby. */
const TIMEOUT_MS = 15_000;

/**
 * Reserves a seat in an open room of a queue, or in a new one, and gives the room's id.
 * @param {Access & {queue: string, options?: Record<string, unknown>}} request `options` go to a new room's `onCreate`.
 * @returns {Promise<string>}
 */
export async function quickMatch({ queue, options, ...access }) {
  const url = routeOf(access, "v1/match");
  const token = await tokenOf(access);
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ queue, options }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const { roomId, error } = await response.json().catch(() => ({}));
  if (roomId) return roomId;
  throw new ClientError(error?.code ?? "unavailable", error?.message ?? `the edge answered ${response.status}`);
}
