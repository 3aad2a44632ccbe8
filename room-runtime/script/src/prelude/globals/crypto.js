// Random bytes from the operating system. Unlike those of `room.random()`, they are not saved.

import { native, request } from "../engine.js";

const BYTES_MAX = 65_536;

/** @type {(count: number) => Uint8Array} */
const randomBytes = (count) => native.fromBase64(request("randomBytes", { count }));

export const crypto = {
  /** @type {<T extends ArrayBufferView>(array: T) => T} */
  getRandomValues(array) {
    const isOfIntegers = ArrayBuffer.isView(array) && /int/i.test(String(Reflect.get(array, Symbol.toStringTag)));
    if (!isOfIntegers) throw new TypeError("getRandomValues needs a typed array of integers");
    if (array.byteLength > BYTES_MAX) throw new RangeError(`getRandomValues fills at most ${BYTES_MAX} bytes`);
    new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(randomBytes(array.byteLength));
    return array;
  },
  randomUUID() {
    const bytes = randomBytes(16);
    // The version is 4, and the variant is that of RFC 9562.
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};
