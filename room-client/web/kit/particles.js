// Runs an object's `particles` component. It says where each particle is and how big, and any renderer can draw that.

/** @import { Quaternion, Vector } from "../client/types.js" */
import { rotate } from "./rotation.js";

/** A room may ask for 600,000 at once. Beyond the limit the rate falls, and each particle still lives its whole life. */
const COUNT_MAX = 2000;
/** A cone throws its particles up to this far from its axis, in radians. */
const CONE_ANGLE = 0.35;
const GRAVITY = 9.8;
/** These are the defaults of the script API. A room sends only what its game wrote. */
const DEFAULTS = { rate: 10, lifetime: 1, speed: 1, sizeOverLife: [[0, 0.1], [1, 0.1]] };
const EMITTER_DEFAULTS = { shape: "point", radius: 0.5, size: [1, 1, 1], jitter: 0, lift: 0 };

/** @typedef {typeof EMITTER_DEFAULTS} Emitter */
/** @typedef {Partial<typeof DEFAULTS> & {emitter?: Partial<Emitter>}} Spec */
/** @typedef {{position: number[], velocity: number[]}} Launch */
/** @typedef {Launch & {gravity: number, age: number, size: number}} Particle `age` runs from 0 to 1, and `size` is in metres. */

/** @type {(vector: number[], factor: number) => number[]} */
const scaled = (vector, factor) => vector.map((part) => part * factor);

/** A direction whose upward part is given. @type {(up: number, angle: number) => number[]} */
function direction(up, angle) {
  const side = Math.sqrt(1 - up * up);
  return [side * Math.cos(angle), up, side * Math.sin(angle)];
}

/** In the object's own axes. The roots spread particles evenly. @type {(emitter: Emitter, speed: number, random: () => number) => Launch} */
function launch({ shape, radius, size, jitter, lift }, speed, random) {
  const signed = () => 2 * random() - 1;
  const angle = 2 * Math.PI * random();
  switch (shape) {
    case "sphere": {
      const outwards = direction(signed(), angle);
      return { position: scaled(outwards, radius * Math.cbrt(random())), velocity: scaled(outwards, speed) };
    }
    case "box":
      return { position: size.map((side) => (side * signed()) / 2), velocity: [0, speed, 0] };
    case "cone": {
      const share = Math.sqrt(random());
      return { position: scaled(direction(0, angle), radius * share), velocity: scaled(direction(Math.cos(CONE_ANGLE * share), angle), speed) };
    }
    case "disc": {
      const [x, , z] = direction(0, angle);
      const distance = radius * Math.sqrt(random());
      return { position: [x * distance, jitter * signed(), z * distance], velocity: [x * speed, lift, z * speed] };
    }
    default:
      return { position: [0, 0, 0], velocity: scaled(direction(signed(), angle), speed) };
  }
}

/** @type {(curve: number[][], age: number) => number} */
function sizeAt(curve, age) {
  const next = curve.findIndex(([at]) => at > age);
  if (next === 0) return curve[0][1];
  if (next < 0) return curve[curve.length - 1][1];
  const [fromAge, fromSize] = curve[next - 1];
  const [toAge, toSize] = curve[next];
  return fromSize + ((toSize - fromSize) * (age - fromAge)) / (toAge - fromAge);
}

/** @type {(particle: Particle, seconds: number, lifetime: number) => void} */
function advance(particle, seconds, lifetime) {
  const { position, velocity, gravity } = particle;
  for (let axis = 0; axis < 3; axis++) position[axis] += velocity[axis] * seconds;
  position[1] -= (gravity * seconds * seconds) / 2;
  velocity[1] -= gravity * seconds;
  particle.age += seconds / lifetime;
}

export class Particles {
  /** The particles that are alive, in the world's axes. @type {Particle[]} */
  alive = [];
  /** The part of a particle that the last frame did not have time for. */
  #owed = 0;
  #random;

  constructor(random = Math.random) {
    this.#random = random;
  }

  /**
   * @param {Spec} spec The component, which may change between frames.
   * @param {{position: Vector, rotation: Quaternion}} pose Its object's.
   * @param {number} seconds Since the last frame.
   * @param {number} countMax Lower it for a slow device.
   */
  update(spec, pose, seconds, countMax = COUNT_MAX) {
    const { rate, lifetime, speed, sizeOverLife } = { ...DEFAULTS, ...spec };
    const emitter = { ...EMITTER_DEFAULTS, ...spec.emitter };
    for (const particle of this.alive) advance(particle, seconds, lifetime);
    this.alive = this.alive.filter(({ age }) => age < 1);

    // After a long pause, those that would have died already are not made.
    const span = Math.min(seconds, lifetime);
    this.#owed += Math.min(rate, countMax / lifetime) * span;
    const count = Math.min(Math.floor(this.#owed), countMax - this.alive.length);
    this.#owed %= 1;
    // What a disc throws up comes down again, as from a fountain.
    const gravity = emitter.shape === "disc" && emitter.lift > 0 ? Math.min(GRAVITY, (2 * emitter.lift) / lifetime) : 0;
    for (let made = 0; made < count; made++) {
      const local = launch(emitter, speed, this.#random);
      const position = rotate(local.position, pose.rotation).map((part, axis) => part + pose.position[axis]);
      const particle = { position, velocity: rotate(local.velocity, pose.rotation), gravity, age: 0, size: 0 };
      // Each has started at some time within the frame, or a slow page would draw them in puffs.
      advance(particle, span * this.#random(), lifetime);
      this.alive.push(particle);
    }

    const curve = sizeOverLife.length > 0 ? sizeOverLife.toSorted(([a], [b]) => a - b) : DEFAULTS.sizeOverLife;
    for (const particle of this.alive) particle.size = Math.max(sizeAt(curve, particle.age), 0);
  }
}
