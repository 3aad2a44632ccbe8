/** @import { Access } from "./address.js" */
import { routeOf, tokenOf } from "./address.js";
import { ClientError } from "./errors.js";

const PATIENCE_MS = 15_000;

/**
 * Reserves a seat in an open room of a queue, or in a new one, and gives the room's id.
 * @param {Access & {queue: string, options?: Record<string, unknown>}} wish `options` go to a new room's `onCreate`.
 * @returns {Promise<string>}
 */
export async function quickMatch({ queue, options, ...access }) {
  const [url, token] = [routeOf(access, "v1/match"), await tokenOf(access)];
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ queue, options }),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const { roomId, error } = await response.json().catch(() => ({}));
  if (roomId) return roomId;
  throw new ClientError(error?.code ?? "unavailable", error?.message ?? `the edge answered ${response.status}`);
}
