// Where a sound is, as the player hears it: x is to their right, y is up, and -z is ahead.
//
// Web Audio's own listener stays at its origin. Its positions have 32 bits, which is too coarse far from the world's.

import { rotate } from "./rotation.js";

/** In 2D, sounds lie this far into the screen. One that passes the character then glides from ear to ear, and does not flip. */
const DEPTH_2D = 2;

/**
 * @typedef {object} Listener
 * @property {number[]} position
 * @property {number[]} [rotation] A camera's quaternion; the camera looks along -z. Without it the world is seen from above,
 *   with x to the right and z down the screen.
 */

/** @type {(listener: Listener, position: number[]) => number[]} */
export function asHeardBy({ position: origin, rotation }, position) {
  const offset = position.map((part, axis) => part - origin[axis]);
  if (!rotation) return [offset[0], -offset[2], -DEPTH_2D];
  const [x, y, z, w] = rotation;
  return rotate(offset, [-x, -y, -z, w]);
}
