// Arithmetic that gives the same bits as the room's.

/** @type {(value: number) => number} */
export const toThousandths = (value) => Math.floor(value * 1000 + 0.5);

/** Rounds to the grid of thousandths on which the wire's numbers lie. @type {(value: number) => number} */
export const snap = (value) => toThousandths(value) / 1000;

/** A remainder that is never negative. @type {(value: number, divisor: number) => number} */
export const modulo = (value, divisor) => ((value % divisor) + divisor) % divisor;

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @type {<T extends number[]>(from: T, to: T, share: number) => T} */
export const mix = (from, to, share) =>
  /** @type {typeof from} */ (from.map((part, at) => part + (to[at] - part) * share));

/** @type {(a: number[], b: number[]) => number} */
export const dot = (a, b) => a.reduce((sum, part, at) => sum + part * b[at], 0);

/**
 * Sine and cosine from arithmetic alone, because `Math.sin` differs between platforms.
 * @param {number} degrees
 * @returns {[number, number]}
 */
export function sinCosDegrees(degrees) {
  const turn = degrees % 360;
  const quarters = Math.floor(turn / 90 + 0.5);
  const x = (turn - quarters * 90) * (Math.PI / 180);
  const x2 = x * x;
  const sin = x * (1 - (x2 / 6) * (1 - (x2 / 20) * (1 - (x2 / 42) * (1 - x2 / 72))));
  const cos = 1 - (x2 / 2) * (1 - (x2 / 12) * (1 - (x2 / 30) * (1 - x2 / 56)));
  switch (modulo(quarters, 4)) {
    case 0:
      return [sin, cos];
    case 1:
      return [cos, -sin];
    case 2:
      return [-sin, -cos];
    default:
      return [-cos, sin];
  }
}

/** @type {(yaw: number) => import("./types.js").Quaternion} */
export function yawToQuaternion(yaw) {
  const [sin, cos] = sinCosDegrees(yaw * (90 / Math.PI));
  return [0, sin, 0, cos];
}
