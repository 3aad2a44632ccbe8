// A game's own `move`, and the characters that it drives. `room-client/web/client/own-step.js` is the page's twin.

/** @import * as Api from "../../../../games/roomd.js" */
/** @import { Entry } from "./engine.js" */

import { fromJson, parse, request, stringify } from "./engine.js";

/** These bound what each step adds to a state, and the names in a report of health. */
const MOTION_KEYS_MAX = 32;
const MOTION_KEY = /^[\w$]{1,32}$/;
const MOTION_VALUE_MAX = 1e9;

/** @type {Api.Hooks["move"] | undefined} */
export let move;

/**
 * Gives the game's exports without a `move` that is no step. Before that name had a meaning a game could export
 * anything by it, so with `apiVersion` 1 only a function of four parameters counts.
 * @type {(game: Record<string, any>, apiVersion: number) => Record<string, any>}
 */
export function adoptMove(game, apiVersion) {
  if (!Object.hasOwn(game, "move")) return game;
  const { move: exported, ...others } = game;
  const isStep = typeof exported === "function" && (apiVersion > 1 || exported.length === 4);
  move = isStep ? exported : undefined;
  return isStep ? game : others;
}

/** As `Body` in `steps.rs` has it. @type {(body: Api.Body) => number[]} */
function numbersOf({ position, yaw, verticalSpeed }) {
  const numbers = [position?.[0], position?.[1], position?.[2], yaw, verticalSpeed];
  if (numbers.every(Number.isFinite)) return numbers;
  throw new TypeError(`a body's position, yaw and verticalSpeed must be numbers, and are [${position}], ${yaw} and ${verticalSpeed}`);
}

/** @type {(motion: Record<string, unknown>) => void} */
function checkMotion(motion) {
  const entries = Object.entries(motion ?? {}).filter(([, value]) => value !== undefined);
  if (typeof motion !== "object" || motion === null || Array.isArray(motion) || entries.length > MOTION_KEYS_MAX) {
    throw new TypeError(`body.motion must be an object of at most ${MOTION_KEYS_MAX} numbers`);
  }
  for (const [key, value] of entries) {
    const isNumber = typeof value === "boolean" || (typeof value === "number" && Math.abs(value) <= MOTION_VALUE_MAX);
    if (!isNumber) throw new TypeError(`body.motion.${key} must be a boolean or a number within ±${MOTION_VALUE_MAX}, and is ${String(value)}`);
    if (!MOTION_KEY.test(key)) throw new TypeError(`body.motion cannot have the key "${key}": a key is 1 to 32 letters, digits, _ and $`);
  }
}

/** Refuses a write to a character on which each later step would fail. @type {(changes: Record<string, any>) => void} */
export function checkMotionWrites(changes) {
  for (const [key, value] of Object.entries(changes ?? {})) {
    if (value === null || value === undefined) continue;
    if (key === "motion") checkMotion(value);
    else if (key.startsWith("motion.")) checkMotion({ [key.slice("motion.".length)]: value });
  }
}

/** @type {Api.MoveWorld} */
const world = {
  walk(body, given, dt) {
    const velocity = given?.length === 2 ? [given[0], 0, given[1]] : given;
    if (velocity?.length !== 3 || ![...velocity, dt].every(Number.isFinite)) {
      throw new TypeError(`world.walk needs a body, a velocity of 2 or 3 numbers and dt, and was given [${given}] and ${dt}`);
    }
    const [[x, y, z, , verticalSpeed], isGrounded] = request("walk", { body: numbersOf(body), velocity: [...velocity], dt });
    body.position = [x, y, z];
    body.verticalSpeed = verticalSpeed;
    return isGrounded;
  },
  isGrounded: (body) => request("walk", { body: numbersOf(body), velocity: [0, 0, 0], dt: 0 })[1],
};
Object.freeze(world);

/**
 * Gives what `Moved` in `steps.rs` reads.
 * @type {(numbers: number[], motionJson: string, input: Api.MoveInput, dt: number) => object}
 */
function step([x, y, z, yaw, verticalSpeed], motionJson, input, dt) {
  /** @type {Api.Body} */
  const body = { position: [x, y, z], yaw, verticalSpeed, motion: parse(motionJson) };
  const result = /** @type {unknown} */ (move?.(body, input, world, dt));
  if (result instanceof Promise) throw new TypeError("move cannot be async: a step must end at once");
  checkMotion(body.motion);
  return { body: numbersOf(body), motion: stringify(body.motion) === motionJson ? null : body.motion };
}

/** @type {Entry} */
export const moveEntry = (x, y, z, facing, verticalSpeed, motion, moveX, moveZ, yaw, jump, data, dt) =>
  stringify(step([x, y, z, facing, verticalSpeed], motion, { move: [moveX, moveZ], yaw, jump: jump === 1, data: fromJson(data) }, dt));

/** @type {Api.Room["drive"]} */
export function drive(object, { move: heading = [0, 0], yaw, jump = false, data } = {}) {
  if (heading?.length !== 2 || ![...heading, yaw ?? 0].every(Number.isFinite)) {
    throw new TypeError(`room.drive needs a move of 2 numbers and a yaw in radians, and was given [${heading}] and ${yaw}`);
  }
  const input = { object, move: [...heading], yaw, jump: Boolean(jump) };
  if (!move) return void request("drive", input);
  const begun = request("beginStep", input);
  request("finishStep", { object, moved: step(begun.body, begun.motion, { move: begun.move, yaw, jump: input.jump, data }, begun.dt) });
}
