// LEB128 integers. They pass 32 bits, so this is arithmetic and not bit operations.

/** @type {(value: number) => number[]} */
export function unsignedBytes(value) {
  const bytes = [];
  while (value >= 0x80) {
    bytes.push((value % 0x80) + 0x80);
    value = Math.floor(value / 0x80);
  }
  return [...bytes, value];
}

/** Throws instead of running past its end. */
export class Reader {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  get remaining() {
    return this.#bytes.length - this.#at;
  }

  /** @param {number} count */
  bytes(count) {
    if (count > this.remaining) throw new RangeError("a message ends early");
    const start = this.#at;
    this.#at += count;
    return this.#bytes.subarray(start, this.#at);
  }

  byte() {
    if (this.remaining < 1) throw new RangeError("a message ends early");
    return this.#bytes[this.#at++];
  }

  unsigned() {
    let value = 0;
    for (let scale = 1; scale < 2 ** 64; scale *= 0x80) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new RangeError("an integer is too long");
  }

  /** Reads a little-endian 64-bit float. */
  double() {
    const { buffer, byteOffset } = this.bytes(8);
    return new DataView(buffer, byteOffset).getFloat64(0, true);
  }

  /** Reads the zigzag encoding, in which odd numbers are negative. */
  signed() {
    const value = this.unsigned();
    return value % 2 ? -(value + 1) / 2 : value / 2;
  }
}
