// Predicts with a game's own `move`. The twin of `room-runtime/script/src/prelude/moves.js`.

/** @import { Character, Mover } from "./mover.js" */
/** @import { Body, Input, Move, MoveWorld, Vector } from "./types.js" */
import { clampToUnit, facing } from "./mover.js";
import { snap } from "./numbers.js";

/** Along each axis, in metres a second. The room refuses more. */
const WALK_SPEED_MAX = 100;

/** The part of a body that the engine moves, on the wire's grid. @type {(body: Body) => Omit<Character, "pushes">} */
function snapped({ position, yaw, verticalSpeed }) {
  const [x, y, z] = position;
  if (![x, y, z, yaw, verticalSpeed].every(Number.isFinite)) throw new TypeError("a body's position, yaw and verticalSpeed must be numbers");
  if (Math.abs(verticalSpeed) > WALK_SPEED_MAX) throw new RangeError(`body.verticalSpeed must be within ±${WALK_SPEED_MAX}`);
  return { position: [snap(x), snap(y), snap(z)], yaw: facing(yaw), verticalSpeed: snap(verticalSpeed) };
}

/** The room's log says in more detail what is wrong with one. @param {Body} body */
function copyOfMotion({ motion }) {
  const entries = Object.entries(motion).filter(([, value]) => value !== undefined);
  const isSound = (/** @type {[string, unknown]} */ [key, value]) =>
    /^[\w$]{1,32}$/.test(key) && (typeof value === "boolean" || (typeof value === "number" && Math.abs(value) <= 1e9));
  if (Array.isArray(motion) || entries.length > 32 || !entries.every(isSound)) throw new TypeError("body.motion must hold at most 32 booleans and numbers within ±1e9");
  return Object.fromEntries(entries);
}

export class OwnStep {
  #move;
  #mover;
  #dt;
  #report;
  #hasFailed = false;
  /** The tick at which the present step meets moving tiles. */
  #tick = 0;

  /** @type {MoveWorld} */
  #world = {
    walk: (body, given, dt) => {
      const velocity = /** @type {Vector} */ (given.length === 2 ? [given[0], 0, given[1]] : given);
      if (velocity.length !== 3 || !velocity.every((part) => typeof part === "number" && Math.abs(part) <= WALK_SPEED_MAX) || !(dt >= 0 && dt <= 1)) {
        throw new RangeError(`world.walk needs a velocity within ±${WALK_SPEED_MAX}, and a dt from 0 to 1, and was given [${given}] and ${dt}`);
      }
      const { position, verticalSpeed, isGrounded } = this.#mover.walk(snapped(body), velocity, dt, this.#tick);
      Object.assign(body, { position, verticalSpeed });
      return isGrounded;
    },
    isGrounded: (body) => this.#mover.walk(snapped(body), [0, 0, 0], 0, this.#tick).isGrounded,
  };

  /**
   * @param {Move} move
   * @param {Mover} mover
   * @param {number} tickRate
   * @param {(error: unknown) => void} report Told of the first error that `move` throws.
   */
  constructor(move, mover, tickRate, report) {
    this.#move = move;
    this.#mover = mover;
    this.#dt = 1 / tickRate;
    this.#report = report;
  }

  /** If `move` throws, the character stays as it was, as it does in the room. @type {(character: Character, input: Input) => Character} */
  step(character, input) {
    this.#tick = input.stepTick ?? 0;
    const { position, yaw, verticalSpeed } = this.#mover.beginStep(character, input);
    /** @type {Body} */
    const body = { position: [...position], yaw, verticalSpeed, motion: { ...character.motion } };
    // The room gives each step data of its own, so what one does to it must not reach a replay.
    const data = input.dataJson === undefined ? undefined : JSON.parse(input.dataJson);
    try {
      this.#move(body, { move: clampToUnit(input.move), yaw: input.yaw, jump: Boolean(input.jump), data }, this.#world, this.#dt);
      return { ...snapped(body), pushes: character.pushes, motion: copyOfMotion(body) };
    } catch (error) {
      if (!this.#hasFailed) this.#report(error);
      this.#hasFailed = true;
      return character;
    }
  }
}
