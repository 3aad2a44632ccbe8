/** @type {(x: number, z: number) => number} */
function corner(x, z) {
  const mixed = Math.imul(x, 374761393) + Math.imul(z, 668265263) + 1013904223;
  const bits = Math.imul(mixed ^ (mixed >>> 13), 1274126177);
  return (bits ^ (bits >>> 16)) / 2 ** 31;
}

/**
 * Smooth value noise, from -1 to 1.
 * @type {(x: number, z: number) => number}
 */
export function noise(x, z) {
  const left = Math.floor(x);
  const top = Math.floor(z);
  const u = (x - left) ** 2 * (3 - 2 * (x - left));
  const v = (z - top) ** 2 * (3 - 2 * (z - top));
  const near = corner(left, top) * (1 - u) + corner(left + 1, top) * u;
  const far = corner(left, top + 1) * (1 - u) + corner(left + 1, top + 1) * u;
  return near * (1 - v) + far * v;
}
