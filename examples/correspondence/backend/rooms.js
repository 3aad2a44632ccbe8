// What the backend asks of roomd, on an edge's admin listener.

import { createHash } from "node:crypto";

const { ROOMD_ADMIN_URL = "http://127.0.0.1:7701", ROOMD_TOKEN } = process.env;

/** @type {(method: string, path: string, body: object) => Promise<{ status: number, answer: any }>} */
async function ask(method, path, body) {
  const headers = ROOMD_TOKEN ? { authorization: `Bearer ${ROOMD_TOKEN}` } : undefined;
  const response = await fetch(`${ROOMD_ADMIN_URL}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  return { status: response.status, answer: await response.json() };
}

/** What `room.idOf(kind, text)` gives. @type {(kind: string, text: string) => string} */
export function idOf(kind, text) {
  const isPlain = /^[A-Za-z0-9-][\w-]*$/.test(text) && kind.length + 1 + text.length <= 64;
  return `${kind}.${isPlain ? text : `_${createHash("sha256").update(text).digest("hex").slice(0, 32)}`}`;
}

/** @type {(roomId: string, options: object) => ReturnType<typeof ask>} */
export const makeRoom = (roomId, options) => ask("PUT", `rooms/${roomId}`, { options });

/** A call that changes something would send an `Idempotency-Key` too. @type {(roomId: string, name: string) => ReturnType<typeof ask>} */
export const call = (roomId, name) => ask("POST", `rooms/${roomId}/calls`, { name });
