// Moves a character by one input. The twin of `lib/rules/src/mover.rs`, operation for operation,
// so that both give the same bits.

/** @import { Board } from "./board.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Solid } from "./solid.js" */
/** @import { Input, Place, Vector } from "./types.js" */
import { WORLD_RADIUS } from "./limits.js";
import { snap } from "./numbers.js";

// The twin gives the reason for each of these.
const RADIUS = 0.35;
const HEIGHT = 1.8;
const STEP_HEIGHT = 0.55;
const STRIDE_MAX = 0.3;
const FALL_SPEED_MAX = 50;
const SOLIDS_MAX = 512;
const CORNERS = [[-RADIUS, -RADIUS], [RADIUS, -RADIUS], [-RADIUS, RADIUS], [RADIUS, RADIUS]];

/** @typedef {{position: Vector, yaw: number, verticalSpeed: number, pushes: number}} Character */

export class Mover {
  #place;
  #ground;
  #board;
  #dt;
  /** The tiles that this step could touch. @type {Solid[]} */
  #solids = [];

  /**
   * @param {Place} place
   * @param {Ground} ground
   * @param {Board} board
   */
  constructor(place, ground, board) {
    this.#place = place;
    this.#ground = ground;
    this.#board = board;
    this.#dt = 1 / place.tickRate;
  }

  /**
   * The character after one tick of input. Where the ground is not known, it only turns.
   * @type {(character: Character, input: Input) => Character}
   */
  step(character, input) {
    const yaw = input.yaw === undefined ? character.yaw : snap(input.yaw % (2 * Math.PI));
    let [x, y, z] = character.position;
    if (this.#ground.footing(x, z) === "unknown") return { ...character, yaw };
    const walk = this.#place.walkSpeed * this.#dt;
    let speed = character.verticalSpeed;
    this.#gather(character.position, walk, speed);

    let standing = speed <= 0 && y <= this.#floor(x, y, z);
    if (standing && input.jump) {
      standing = false;
      speed = this.#place.jumpSpeed;
    }

    const strides = Math.ceil(walk / STRIDE_MAX);
    const [dx, dz] = clampToUnit(input.move).map((part) => (part * walk) / strides);
    for (let stride = 0; stride < strides; stride++) {
      const toX = snap(x + dx);
      const toZ = snap(z + dz);
      // Where the diagonal is blocked, one axis alone slides along the wall.
      if (this.#isOpen(x, z, toX, toZ, y)) [x, z] = [toX, toZ];
      else if (this.#isOpen(x, z, toX, z, y)) x = toX;
      else if (this.#isOpen(x, z, x, toZ, y)) z = toZ;
    }

    const floor = this.#floor(x, y, z);
    if (standing && y - floor <= STEP_HEIGHT) {
      y = floor;
      speed = 0;
    } else {
      [y, speed] = this.#fly(x, y, z, speed, floor);
    }
    return { position: [snap(x), snap(y), snap(z)], yaw, verticalSpeed: snap(speed), pushes: character.pushes };
  }

  /** @type {(position: Vector, walk: number, speed: number) => void} */
  #gather([x, y, z], walk, speed) {
    const reach = RADIUS + walk;
    const flight = (Math.abs(speed) + this.#place.jumpSpeed + this.#place.gravity * this.#dt) * this.#dt;
    this.#solids.length = 0;
    this.#board.visitNear(
      [x - reach, y - STEP_HEIGHT - flight, z - reach],
      [x + reach, y + HEIGHT + flight, z + reach],
      (solid) => {
        this.#solids.push(solid);
        return this.#solids.length < SOLIDS_MAX;
      },
    );
  }

  /** The highest surface that feet at height `y` could stand on. @type {(x: number, y: number, z: number) => number} */
  #floor(x, y, z) {
    let floor = terrainHeight(this.#ground.footing(x, z));
    for (const solid of this.#solids) {
      if (solid.top <= y + STEP_HEIGHT && solid.covers(x, z, RADIUS)) floor = Math.max(floor, solid.top);
    }
    return snap(floor);
  }

  /**
   * What was built around a character does not trap it: it may walk out of what it is in.
   * @type {(x: number, z: number, toX: number, toZ: number, y: number) => boolean}
   */
  #isOpen(x, z, toX, toZ, y) {
    for (const solid of this.#solids) {
      const isLevel = solid.top > y + STEP_HEIGHT && solid.bottom < y + HEIGHT;
      if (isLevel && solid.covers(toX, toZ, RADIUS) && !solid.covers(x, z, RADIUS)) return false;
    }
    return (
      Math.max(Math.abs(toX), Math.abs(toZ)) <= WORLD_RADIUS &&
      this.#ground.footing(toX, toZ) !== "unknown" &&
      !this.#meetsWall(x, z, toX, toZ)
    );
  }

  /**
   * Whether a corner of the character would enter a solid cell that the character is not yet in.
   * @type {(x: number, z: number, toX: number, toZ: number) => boolean}
   */
  #meetsWall(x, z, toX, toZ) {
    const ground = this.#ground;
    const low = ground.cellAt(x - RADIUS, z - RADIUS);
    const high = ground.cellAt(x + RADIUS, z + RADIUS);
    return CORNERS.some(([dx, dz]) => {
      const isNew = ground.cellAt(toX + dx, toZ + dz).some((part, axis) => part < low[axis] || part > high[axis]);
      return isNew && ground.footing(toX + dx, toZ + dz) === "wall";
    });
  }

  /**
   * One tick in the air. Gives the new height and vertical speed.
   * @type {(x: number, y: number, z: number, speed: number, floor: number) => [number, number]}
   */
  #fly(x, y, z, speed, floor) {
    speed = Math.max(speed - this.#place.gravity * this.#dt, -FALL_SPEED_MAX);
    const to = y + speed * this.#dt;
    let highest = WORLD_RADIUS;
    for (const solid of this.#solids) {
      const limit = solid.bottom - HEIGHT;
      if (limit >= y - 0.001 && solid.covers(x, z, RADIUS)) highest = Math.min(highest, limit);
    }
    if (to <= floor) return [floor, 0];
    return to > highest ? [Math.max(highest, floor), 0] : [to, speed];
  }
}

/** @type {(footing: number | "wall" | "unknown") => number} */
function terrainHeight(footing) {
  if (footing === "wall") return 0;
  if (footing === "unknown") return -WORLD_RADIUS;
  return footing;
}

/** An input's `move`, cut to length 1. @type {(move: [number, number]) => [number, number]} */
function clampToUnit([x, z]) {
  const larger = Math.max(Math.abs(x), Math.abs(z), 1);
  x = x / larger;
  z = z / larger;
  const length = Math.max(Math.sqrt(x * x + z * z), 1);
  return [x / length, z / length];
}
