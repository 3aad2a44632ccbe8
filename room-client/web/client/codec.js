// The binary encoding of `roomd.v2` and `roomd.v1`, as in `lib/wire/src`.

/** @import { Entity, HeightChunk, Input } from "./types.js" */
import { ClientError } from "./errors.js";
import { HEIGHT_SAMPLES } from "./ground.js";
import { INPUT_DATA_BYTES, JSON_DEPTH, MESSAGE_BYTES, NAME_BYTES } from "./limits.js";
import { applyState, applyV1Entries, applyV2Entries } from "./states.js";
import { Reader, unsignedBytes } from "./varint.js";

/** An edge of an older release knows only the second. */
export const SUBPROTOCOLS = ["roomd.v2", "roomd.v1"];

const TAG = { json: 0, input: 1, stateV1: 2, heights: 3, stateV2: 4 };
const FLAG = { jump: 1, yaw: 2, data: 4, seenTick: 8, stepTick: 16, dataAfterTicks: 32 };
const SEEN_TICK_PARTS = 64;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** @type {(head: number[], body: Uint8Array) => Uint8Array<ArrayBuffer>} */
function join(head, body) {
  const bytes = new Uint8Array(head.length + body.length);
  bytes.set(head);
  bytes.set(body, head.length);
  return bytes;
}

/**
 * A room closes the socket for good on a message that is over a limit, so none is sent.
 * @type {(what: string, value: unknown, bytesMax: number) => Uint8Array}
 */
function checkedJson(what, value, bytesMax) {
  const json = JSON.stringify(value);
  const bytes = encoder.encode(json);
  if (bytes.length > bytesMax) throw new ClientError("over_limit", `${what} is over ${bytesMax} bytes`);
  let depth = 0;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    if (json[at] === "\\") at++;
    else if (json[at] === '"') inString = !inString;
    else if (!inString && "[{".includes(json[at])) depth++;
    else if (!inString && "]}".includes(json[at])) depth--;
    if (depth > JSON_DEPTH) throw new ClientError("over_limit", `${what} is over ${JSON_DEPTH} deep`);
  }
  return bytes;
}

/** @param {{type: "action" | "command", id?: number, name: string, args?: unknown, session?: string}} message */
export function encodeRequest(message) {
  const name = encoder.encode(message.name);
  if (name.length > NAME_BYTES || decoder.decode(name) !== message.name) {
    throw new ClientError("over_limit", `a name must be text of at most ${NAME_BYTES} bytes`);
  }
  return join([TAG.json], checkedJson("the message", message, MESSAGE_BYTES - 1));
}

/** @param {Input} input */
export function encodeInput({ seq, move, yaw, jump, data, seenTick, stepTick }) {
  const numbers = yaw === undefined ? move : [...move, yaw];
  const floats = new DataView(new ArrayBuffer(4 * numbers.length));
  numbers.forEach((number, at) => floats.setFloat32(4 * at, number, true));
  const json = data === undefined ? new Uint8Array() : checkedJson("input data", data, INPUT_DATA_BYTES);
  let flags = 0;
  if (jump) flags |= FLAG.jump;
  if (yaw !== undefined) flags |= FLAG.yaw;
  if (seenTick !== undefined) flags |= FLAG.seenTick;
  if (stepTick !== undefined) flags |= FLAG.stepTick;
  const seenParts = seenTick === undefined ? undefined : Math.round(seenTick * SEEN_TICK_PARTS);
  const ticks = [seenParts, stepTick].flatMap((number) => (number === undefined ? [] : unsignedBytes(number)));
  if (json.length > 0) flags |= ticks.length > 0 ? FLAG.dataAfterTicks : FLAG.data;
  return join([TAG.input, flags, ...unsignedBytes(seq), ...new Uint8Array(floats.buffer), ...ticks], json);
}

/**
 * Reads one message. A `state` is relative to the one before, so it updates `entities`.
 * @param {Uint8Array} bytes
 * @param {Map<string, Entity>} entities
 * @returns {{type: string} & Record<string, any>}
 */
export function decode(bytes, entities) {
  const reader = new Reader(bytes);
  switch (reader.byte()) {
    case TAG.json:
      return JSON.parse(decoder.decode(reader.bytes(reader.remaining)));
    case TAG.stateV1:
      return { type: "state", ...applyState(reader, entities, applyV1Entries) };
    case TAG.stateV2:
      return { type: "state", ...applyState(reader, entities, applyV2Entries) };
    case TAG.heights:
      return { type: "chunk", ...readHeights(reader) };
    default:
      return { type: "unknown" };
  }
}

/** @type {(reader: Reader) => HeightChunk} */
function readHeights(reader) {
  const x = reader.signed();
  const z = reader.signed();
  let height = 0;
  const heights = [];
  for (let sample = 0; sample < HEIGHT_SAMPLES ** 2; sample++) {
    height += reader.signed();
    heights.push(height / 1000);
  }
  return { kind: "heightfield", chunk: [x, z], heights };
}
