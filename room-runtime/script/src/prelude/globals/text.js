// `TextEncoder` and `TextDecoder`, for UTF-8 and UTF-16.

import { native } from "../engine.js";

/** @type {Record<string, string>} */
const ENCODINGS = { "utf-8": "utf-8", utf8: "utf-8", "unicode-1-1-utf-8": "utf-8", "utf-16": "utf-16le", "utf-16le": "utf-16le" };

/** @type {(byte: number) => boolean} */
const isContinuation = (byte) => (byte & 0xc0) === 0x80;

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }
  encode(text = "") {
    return native.toUtf8(String(text).toWellFormed());
  }
  /** @type {(text: string, destination: Uint8Array) => {read: number, written: number}} */
  encodeInto(text, destination) {
    const bytes = this.encode(text);
    let written = Math.min(bytes.length, destination.length);
    while (isContinuation(bytes[written])) written--;
    destination.set(bytes.subarray(0, written));
    return { read: native.fromUtf8(bytes.subarray(0, written)).length, written };
  }
}

export class TextDecoder {
  /** In a stream, the bytes of a character that has not ended. */
  #held = new Uint8Array();
  #isAtStart = true;

  /**
   * @param {string} label
   * @param {{fatal?: boolean, ignoreBOM?: boolean}} options
   */
  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    const name = String(label).trim().toLowerCase();
    if (!Object.hasOwn(ENCODINGS, name)) throw new RangeError(`TextDecoder reads utf-8 and utf-16le, and not ${label}`);
    this.encoding = ENCODINGS[name];
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  /** @type {(input?: ArrayBuffer | ArrayBufferView, options?: {stream?: boolean}) => string} */
  decode(input = new Uint8Array(), { stream = false } = {}) {
    if (!ArrayBuffer.isView(input) && !(input instanceof ArrayBuffer)) throw new TypeError("decode needs an ArrayBuffer, or a view of one");
    const given = ArrayBuffer.isView(input) ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength) : new Uint8Array(input);
    const bytes = new Uint8Array(this.#held.length + given.length);
    bytes.set(this.#held);
    bytes.set(given, this.#held.length);
    const isUtf8 = this.encoding === "utf-8";
    const end = !stream ? bytes.length : isUtf8 ? endOfUtf8(bytes) : endOfUtf16(bytes);
    this.#held = bytes.slice(end);

    const { text, isValid } = (isUtf8 ? readUtf8 : readUtf16)(bytes.subarray(0, end));
    if (this.fatal && !isValid) throw new TypeError(`the bytes are not ${this.encoding}`);
    const skipsMark = this.#isAtStart && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#isAtStart = !stream || (this.#isAtStart && text === "");
    return skipsMark ? text.slice(1) : text;
  }
}

/** Where the last whole character ends. @param {Uint8Array} bytes */
function endOfUtf8(bytes) {
  for (let start = bytes.length - 1; start >= Math.max(0, bytes.length - 3); start--) {
    if (isContinuation(bytes[start])) continue;
    const length = Math.clz32(~bytes[start] << 24);
    return start + length > bytes.length ? start : bytes.length;
  }
  return bytes.length;
}

/** @param {Uint8Array} bytes */
function endOfUtf16(bytes) {
  const end = bytes.length & ~1;
  const endsInHalfAPair = (bytes[end - 1] & 0xfc) === 0xd8;
  return endsInHalfAPair ? end - 2 : end;
}

/** @param {Uint8Array} bytes */
function readUtf8(bytes) {
  const text = native.fromUtf8(bytes);
  if (!text.includes("\ufffd")) return { text, isValid: true };
  const again = native.toUtf8(text);
  return { text, isValid: again.length === bytes.length && native.mismatch(again, bytes, 0) < 0 };
}

/** @param {Uint8Array} bytes */
function readUtf16(bytes) {
  let text = "";
  for (let i = 0; i + 1 < bytes.length; i += 2) text += String.fromCharCode(bytes[i] | (bytes[i + 1] << 8));
  const isOdd = bytes.length % 2 === 1;
  return { text: text.toWellFormed() + (isOdd ? "\ufffd" : ""), isValid: !isOdd && text.isWellFormed() };
}
