// What a stick's tilt means, on a gamepad or on the screen.

/** A worn stick rests this far from its middle, and a thumb lands this far from it. */
const DEAD_ZONE = 0.2;

/** The length runs from 0 at the edge of the dead zone to 1 at full tilt. @type {(x: number, y: number) => [number, number]} */
export function withDeadZone(x, y) {
  const tilt = Math.hypot(x, y);
  if (!(tilt > DEAD_ZONE)) return [0, 0];
  const length = (Math.min(tilt, 1) - DEAD_ZONE) / (1 - DEAD_ZONE);
  return [(x / tilt) * length, (y / tilt) * length];
}
