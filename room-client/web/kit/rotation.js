// Turns a vector by a unit quaternion.

/** @type {(a: number[], b: number[]) => number[]} */
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

/** @type {(vector: number[], quaternion: number[]) => number[]} */
export function rotate(vector, quaternion) {
  const once = cross(quaternion, vector);
  const twice = cross(quaternion, once);
  return vector.map((part, axis) => part + 2 * (quaternion[3] * once[axis] + twice[axis]));
}
