// The assertions of a game's tests.

/** @import * as Api from "roomd:test" */

import { stepTo } from "../state/paths.js";

const SHOWN_CHARS_MAX = 300;

/** @type {(message: string) => never} */
function fail(message) {
  throw Object.assign(new Error(message), { name: "AssertionError" });
}

/** @type {(value: any, depth?: number) => string} */
function show(value, depth = 0) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return typeof value === "bigint" ? `${value}n` : String(value);
  if (value instanceof Date) return `Date(${value.toJSON()})`;
  if (depth > 3) return "…";
  const inner = (/** @type {unknown} */ item) => show(item, depth + 1);
  const name = Array.isArray(value) ? "" : value.constructor?.name;
  const text =
    Symbol.iterator in value
      ? `${name}[${Array.from(value, inner).join(", ")}]`
      : `{${Object.entries(value).map(([key, item]) => `${key}: ${inner(item)}`).join(", ")}}`;
  return text.length > SHOWN_CHARS_MAX ? `${text.slice(0, SHOWN_CHARS_MAX)}…` : text;
}

/** What is compared of an object. An instance of a class counts as its fields. @type {(value: any) => Map<unknown, unknown>} */
function partsOf(value) {
  if (value instanceof Date) return new Map([["time", value.getTime()]]);
  if (value instanceof Error || value instanceof RegExp) return new Map([["text", String(value)]]);
  if (value instanceof Map) return value;
  return Symbol.iterator in value ? new Map([...value].entries()) : new Map(Object.entries(value));
}

/** Says where two values first differ. @type {(actual: any, expected: any, path: string, seen: Map<object, object>) => string | null} */
function findDifference(actual, expected, path, seen) {
  if (actual === expected || Object.is(actual, expected) || (seen.has(actual) && seen.get(actual) === expected)) return null;
  const differs = () => `${path} is ${show(actual)}, and should be ${show(expected)}`;
  const kindOf = (/** @type {unknown} */ value) => (typeof value === "object" && value !== null ? Object.prototype.toString.call(value) : null);
  if (kindOf(actual) === null || kindOf(actual) !== kindOf(expected)) return differs();
  seen.set(actual, expected);
  const actualParts = partsOf(actual);
  const expectedParts = partsOf(expected);
  if (actualParts.size !== expectedParts.size) return differs();
  for (const [key, part] of expectedParts) {
    if (!actualParts.has(key)) return differs();
    const difference = findDifference(actualParts.get(key), part, path + stepTo(key), seen);
    if (difference) return difference;
  }
  return null;
}

/** @type {Api.Assert} */
export const assert = {
  ok(value, message = `${show(value)} is not truthy`) {
    if (!value) fail(message);
  },
  equal(actual, expected, message) {
    const difference = findDifference(actual, expected, "the value", new Map());
    if (difference) fail(message ? `${message}: ${difference}` : difference);
  },
  near(actual, expected, tolerance = 0.001) {
    if (!(Math.abs(actual - expected) <= tolerance)) fail(`the value is ${actual}, and should be within ${tolerance} of ${expected}`);
  },
  rejected(step, code) {
    try {
      step();
    } catch (error) {
      const refusal = /** @type {{name?: string, code?: string}} */ (error);
      if (refusal?.name !== "Rejected") throw error;
      if (code !== undefined && refusal.code !== code) fail(`it was rejected with ${refusal.code}, and should have been with ${code}`);
      return;
    }
    fail("it was not rejected");
  },
};
