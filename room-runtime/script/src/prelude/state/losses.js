// Finds what a state of version 1 would lose on its way through JSON.

import { warn } from "../engine.js";
import { GameObject } from "../objects.js";
import { Player } from "../players.js";
import { describe, stepTo } from "./paths.js";

/** The docs say that players and objects become their ids, so that is no surprise. */
const HANDLES = [Player.prototype, GameObject.prototype];

/** The state has been written as JSON, so it has no cycle. @type {(value: any) => {path: string, value: unknown} | null} */
function findLoss(value) {
  const prototype = Object.getPrototypeOf(value);
  if (prototype !== Object.prototype && prototype !== Array.prototype && prototype !== null) {
    return HANDLES.includes(prototype) ? null : { path: "", value };
  }
  // JSON has not looked inside an object that writes itself, so that one may have a cycle.
  if (typeof value.toJSON === "function") return { path: ".toJSON", value: value.toJSON };
  const items = prototype === Array.prototype ? value : Object.values(value);
  for (let i = 0; i < items.length; i++) {
    const item = items[i];
    if (typeof item === "string" || typeof item === "boolean" || item === null || item === undefined) continue;
    if (typeof item === "number" && item - item === 0) continue;
    const loss = typeof item === "object" ? findLoss(item) : { path: "", value: item };
    if (loss) return { path: stepTo(items === value ? i : Object.keys(value)[i]) + loss.path, value: loss.value };
  }
  return null;
}

/** Says whether it has warned. @type {(state: object) => boolean} */
export function warnOfLoss(state) {
  const loss = findLoss(state);
  if (!loss) return false;
  const path = `room.state${loss.path}`;
  const remedy = typeof loss.value === "function" || typeof loss.value === "symbol" ? "" : "; apiVersion 2 keeps it";
  warn(path, `${path} is ${describe(loss.value)}, which will not come back from a save as it is${remedy}`);
  return true;
}
