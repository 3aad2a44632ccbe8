// Moves a character by one input. The twin of `lib/rules/src/mover.rs`, operation for operation,
// so that both give the same bits.

/** @import { Board } from "./board.js" */
/** @import { Ground } from "./ground.js" */
/** @import { MovingTile } from "./moving-tile.js" */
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
const RIDE_GAP_MAX = 0.5;
const CORNERS = [[-RADIUS, -RADIUS], [RADIUS, -RADIUS], [-RADIUS, RADIUS], [RADIUS, RADIUS]];

/** @typedef {{position: Vector, yaw: number, verticalSpeed: number, pushes: number, motion?: Record<string, any>}} Character */
/** @typedef {Pick<Character, "position" | "verticalSpeed">} Traveller */
/** Where a character wants to go. A `rise` that is a number is its vertical speed. @typedef {{heading: number[], metres: number, rise: "gravity" | "jump" | number, seconds: number}} Way */

/** A yaw as the room keeps it. @param {number} yaw */
export const facing = (yaw) => snap(yaw % (2 * Math.PI));

export class Mover {
  #place;
  #ground;
  #board;
  #moving;
  #dt;
  /** The tiles that this step could touch. @type {Solid[]} */
  #solids = [];

  /**
   * @param {Place} place
   * @param {Ground} ground
   * @param {Board} board
   * @param {Map<string, MovingTile>} moving The tiles that have a state, by id.
   */
  constructor(place, ground, board, moving = new Map()) {
    this.#moving = moving;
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
    const begun = this.beginStep(character, input);
    /** @type {Way} */
    const way = { heading: clampToUnit(input.move), metres: this.#place.walkSpeed * this.#dt, rise: input.jump ? "jump" : "gravity", seconds: this.#dt };
    const { position, verticalSpeed } = this.#travel(begun, way, input.stepTick ?? 0);
    return { position, yaw: begun.yaw, verticalSpeed, pushes: character.pushes };
  }

  /**
   * What precedes a game's own step too: the character turns, and rides on the tile under it.
   * @type {(character: Character, input: Input) => Character}
   */
  beginStep(character, { yaw, stepTick = 0 }) {
    const mayRide = character.verticalSpeed === 0 && this.#moving.size > 0;
    const position = mayRide ? this.#ride(character.position, stepTick) : character.position;
    return { ...character, position, yaw: yaw === undefined ? character.yaw : facing(yaw) };
  }

  /** The collision of a game's own step. @type {(from: Traveller, velocity: Vector, seconds: number, tick: number) => Traveller & {isGrounded: boolean}} */
  walk(from, [x, y, z], seconds, tick) {
    const speed = Math.sqrt(x * x + z * z);
    const heading = speed > 0 ? [x / speed, z / speed] : [0, 0];
    return this.#travel(from, { heading, metres: speed * seconds, rise: y === 0 ? "gravity" : y, seconds }, tick);
  }

  /** @type {(from: Traveller, way: Way, tick: number) => Traveller & {isGrounded: boolean}} */
  #travel({ position, verticalSpeed }, { heading, metres, rise, seconds }, tick) {
    let [x, y, z] = position;
    if (this.#ground.footing(x, z) === "unknown") return { position, verticalSpeed, isGrounded: false };
    const { jumpSpeed, gravity } = this.#place;
    let speed = typeof rise === "number" ? rise : verticalSpeed;
    this.#gatherStill(position, metres, (Math.abs(speed) + jumpSpeed + gravity * seconds) * seconds);
    for (const tile of this.#moving.values()) {
      if (tile.mayComeNear(x, z, RADIUS + metres)) this.#solids.push(tile.solidAt(tick));
    }

    let standing = speed <= 0 && y <= this.#floor(x, y, z);
    if (standing && rise === "jump") {
      standing = false;
      speed = jumpSpeed;
    }
    [x, z] = this.#slide(position, heading, metres);

    const floor = this.#floor(x, y, z);
    if (typeof rise !== "number") speed = Math.max(speed - gravity * seconds, -FALL_SPEED_MAX);
    [y, speed] = standing && y - floor <= STEP_HEIGHT ? [floor, 0] : this.#fly(x, y, z, speed, seconds, floor);
    return { position: [snap(x), snap(y), snap(z)], verticalSpeed: snap(speed), isGrounded: y === floor };
  }

  /** Where the tile that alone bears a character takes it. @type {(position: Vector, tick: number) => Vector} */
  #ride(position, tick) {
    const [x, y, z] = position;
    const carrier = this.#findCarrier(position, tick);
    if (!carrier) return position;
    const [toX, toZ] = carrier.now.toWorld(...carrier.before.toLocal(x, z));
    const [dx, dz] = [toX - x, toZ - z];
    const metres = Math.sqrt(dx * dx + dz * dz);
    this.#gatherStill(position, metres, 0);
    const floor = this.#floor(x, y, z);
    if (floor >= y) return position;
    const [endX, endZ] = this.#slide(position, [dx / metres, dz / metres], metres);
    return [endX, Math.max(snap(carrier.now.top), floor), endZ];
  }

  /** Of the tiles whose top has been under a character's feet of late, the oldest. @type {(position: Vector, tick: number) => {before: Solid, now: Solid} | undefined} */
  #findCarrier([x, y, z], tick) {
    const gapMax = Math.ceil(RIDE_GAP_MAX * this.#place.tickRate);
    const near = [...this.#moving.values()].filter((tile) => tick < tile.arrivesAt + gapMax && tile.mayComeNear(x, z, RADIUS));
    for (const tile of near.sort((a, b) => Number(a.record.tile.id) - Number(b.record.tile.id))) {
      for (let gap = 1; gap <= gapMax; gap++) {
        const before = tile.solidAt(tick - gap);
        if (snap(before.top) === y && before.covers(x, z, RADIUS)) return { before, now: tile.solidAt(tick) };
      }
    }
    return undefined;
  }

  /** Collects the tiles without a state that a step could touch. @type {(position: Vector, metres: number, flight: number) => void} */
  #gatherStill([x, y, z], metres, flight) {
    const reach = RADIUS + metres;
    this.#solids.length = 0;
    this.#board.visitNear(
      [x - reach, y - STEP_HEIGHT - flight, z - reach],
      [x + reach, y + HEIGHT + flight, z + reach],
      (solid, { id }) => {
        if (!solid.isEmpty && !this.#moving.has(id)) this.#solids.push(solid);
        return this.#solids.length < SOLIDS_MAX;
      },
    );
  }

  /** Goes as far along a heading as the walls allow. @type {(from: Vector, heading: number[], metres: number) => [number, number]} */
  #slide([x, y, z], heading, metres) {
    const strides = Math.ceil(metres / STRIDE_MAX);
    const [dx, dz] = heading.map((part) => (part * metres) / strides);
    for (let stride = 0; stride < strides; stride++) {
      const toX = snap(x + dx);
      const toZ = snap(z + dz);
      // Where the diagonal is blocked, one axis alone slides along the wall.
      if (this.#isOpen(x, z, toX, toZ, y)) [x, z] = [toX, toZ];
      else if (this.#isOpen(x, z, toX, z, y)) x = toX;
      else if (this.#isOpen(x, z, x, toZ, y)) z = toZ;
    }
    return [x, z];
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
   * One step in the air. Gives the new height and vertical speed.
   * @type {(x: number, y: number, z: number, speed: number, seconds: number, floor: number) => [number, number]}
   */
  #fly(x, y, z, speed, seconds, floor) {
    const to = y + speed * seconds;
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
export function clampToUnit([x, z]) {
  const larger = Math.max(Math.abs(x), Math.abs(z), 1);
  x = x / larger;
  z = z / larger;
  const length = Math.max(Math.sqrt(x * x + z * z), 1);
  return [x / length, z / length];
}
