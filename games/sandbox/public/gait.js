// Where a figure's feet and hips go: the stride of a walk, and feet that rest on slopes and steps. It draws nothing.

/** These lengths are those of a figure of full size, in metres. */
export const HIP_HEIGHT = 0.78;
export const HIP_HALF_WIDTH = 0.14;
const STRIDE = 0.36;
const FOOT_LIFT = 0.16;
/** How far above or below the character's position a foot can rest: a little more than a step. */
const REACH = 0.56;
/** How far the stride turns for each metre, in radians. */
const STRIDE_RATE = 2.6;
/** A small figure would otherwise move its legs faster than frames can show. */
const STRIDE_RATE_MAX = 5;
/** The room lets a character stand on whatever is within this radius, whatever its size. */
const SUPPORT_RADIUS = 0.35;

/**
 * Each threshold shrinks with the figure, but not below its floor. The noise that it must ignore does not shrink:
 * positions are rounded to millimetres, and corrected by prediction, for a figure of any size.
 * @typedef {{fullSize: number, floor: number}} Threshold
 */
const WALKING_SPEED = { fullSize: 0.5, floor: 0.4 };
const REPLANT_HEIGHT = { fullSize: 0.015, floor: 0.01 };
const AIRBORNE_HEIGHT = { fullSize: 0.12, floor: 0.1 };

/** @type {(from: number, to: number, rate: number, seconds: number) => number} */
function approach(from, to, rate, seconds) {
  // It arrives exactly, so that a figure at rest does not move at all.
  const next = to + (from - to) * Math.exp(-rate * seconds);
  return Math.abs(next - to) < 1e-4 ? to : next;
}

/** The highest floor within a radius that a character at height `y` could step onto. @typedef {(x: number, y: number, z: number, radius: number) => number} FloorAt */

/** Its lengths are in the figure's own units, from the character's position. */
export class Gait {
  /** How far the hips have sunk, so that the lower foot reaches its floor. It is 0 or less. */
  hipDrop = 0;
  /** The figure's right foot, and its left. */
  feet = [-1, 1].map((side) => ({ side, ahead: 0, height: 0 }));
  /** From 0 when it stands to 1 when it walks. */
  swing = 0;
  /** How far through its stride it is, in radians. */
  phase = 0;
  #scale;
  /** @type {number[] | undefined} */
  #position;
  #velocity = [0, 0];
  /** For each foot: the height of the floor that it has been put on, and how far it has got there. */
  #rests = [0, 1].map(() => ({ wanted: 0, now: 0 }));

  /** @param {number} scale */
  constructor(scale) {
    this.#scale = scale;
  }

  /** @type {(position: number[], yaw: number, seconds: number, floorAt: FloorAt) => void} */
  update(position, yaw, seconds, floorAt) {
    if (seconds <= 0) return;
    this.#stride(position, seconds);
    const scale = this.#scale;
    const [x, y, z] = position;
    const isAirborne = y - floorAt(x, y, z, SUPPORT_RADIUS) > this.#threshold(AIRBORNE_HEIGHT);

    this.feet.forEach((foot, at) => {
      const angle = this.phase + at * Math.PI;
      foot.ahead = Math.sin(angle) * STRIDE * this.swing;
      const aside = foot.side * HIP_HALF_WIDTH;
      const footX = x + scale * (aside * Math.cos(yaw) + foot.ahead * Math.sin(yaw));
      const footZ = z + scale * (foot.ahead * Math.cos(yaw) - aside * Math.sin(yaw));
      const rise = floorAt(footX, y, footZ, 0) - y;
      // A foot over a drop stays level with the other.
      const canRest = !isAirborne && Math.abs(rise) <= REACH * scale;
      const wanted = canRest ? rise : 0;

      const rest = this.#rests[at];
      if (Math.abs(wanted - rest.wanted) > this.#threshold(REPLANT_HEIGHT)) rest.wanted = wanted;
      rest.now = approach(rest.now, rest.wanted, 22, seconds);
      foot.height = rest.now / scale + Math.max(Math.cos(angle), 0) * FOOT_LIFT * this.swing;
    });
    this.hipDrop = Math.min(0, ...this.#rests.map(({ now }) => now / scale));
  }

  /** @param {Threshold} threshold */
  #threshold({ fullSize, floor }) {
    return Math.max(fullSize * this.#scale, floor);
  }

  /** @type {(position: number[], seconds: number) => void} */
  #stride(position, seconds) {
    const before = this.#position ?? position;
    this.#position = position;
    const moved = [position[0] - before[0], position[2] - before[2]];
    // The velocity is averaged with its direction, so that a tremble to and fro adds up to nothing.
    this.#velocity = this.#velocity.map((part, axis) => approach(part, moved[axis] / seconds, 25, seconds));
    const isWalking = Math.hypot(...this.#velocity) > this.#threshold(WALKING_SPEED);
    this.swing = approach(this.swing, Number(isWalking), 12, seconds);
    if (isWalking) this.phase += Math.hypot(...moved) * Math.min(STRIDE_RATE / this.#scale, STRIDE_RATE_MAX);
  }
}
