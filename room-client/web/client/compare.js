// Whether a prediction was right, and if not, why. The twin of `lib/rules/src/compare.rs`.

/** @import { Character } from "./mover.js" */
import { dot, yawToQuaternion } from "./numbers.js";

/** Both sides round to millimetres, so this is only for a port whose last bit differs. */
const EPSILON = 0.0025;
/** This is about half a degree. */
const ROTATION_EPSILON = 1e-5;
/** A game's own numbers are not rounded, and `Math.sin` and its like differ between engines in the last bits. */
const OWN_EPSILON = 1e-9;

/** @typedef {"drift" | "push" | "skew"} Mismatch */

/**
 * @typedef {object} Component A part of a character that is predicted.
 * @property {string} name In health reports.
 * @property {(character: Character) => number[]} of
 * @property {(a: number[], b: number[]) => boolean} isEqual
 */

/** @type {Component["isEqual"]} */
const isClose = (a, b) => a.every((part, at) => Math.abs(part - b[at]) <= EPSILON);

/** The first of these that is wrong decides a sample's class. @type {Component[]} */
export const COMPONENTS = [
  { name: "transform/position", of: (character) => character.position, isEqual: isClose },
  {
    name: "transform/rotation",
    of: (character) => yawToQuaternion(character.yaw),
    // `q` and `-q` are the same rotation.
    isEqual: (a, b) => 1 - Math.abs(dot(a, b)) <= ROTATION_EPSILON,
  },
  { name: "character/verticalSpeed", of: (character) => [character.verticalSpeed], isEqual: isClose },
];

/** The game's own numbers, which follow those. @type {(server: Character, predicted: Character) => Component[]} */
export function ownComponents(server, predicted) {
  return Object.keys({ ...server.motion, ...predicted.motion }).map((key) => ({
    name: `motion/${key}`,
    of: (character) => [Number(character.motion?.[key] ?? 0)],
    isEqual: ([a], [b]) => Math.abs(a - b) <= OWN_EPSILON * Math.max(Math.abs(a), 1),
  }));
}

/**
 * `undefined` if the prediction was right. `neighbours` are the predictions of nearby ticks.
 * @type {(component: Component, server: Character, predicted: Character, neighbours: Character[]) => Mismatch | undefined}
 */
export function classify({ of, isEqual }, server, predicted, neighbours) {
  const truth = of(server);
  if (isEqual(truth, of(predicted))) return undefined;
  if (server.pushes !== predicted.pushes) return "push";
  return neighbours.some((neighbour) => isEqual(truth, of(neighbour))) ? "skew" : "drift";
}
