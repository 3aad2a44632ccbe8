// A console that writes to the room's log.

import { request, toJson } from "../engine.js";

/** @type {(value: unknown) => string} */
function show(value) {
  try {
    if (value instanceof Map || value instanceof Set) return toJson([...value]);
    return typeof value === "object" && !(value instanceof Error) ? toJson(value) : String(value);
  } catch {
    return "[cannot be shown]";
  }
}

/** @type {(level: string) => (...values: unknown[]) => void} */
const writer =
  (level) =>
  (...values) =>
    void request("console", { level, text: values.map(show).join(" ") });

const log = writer("log");
const error = writer("error");
/** Packages call these for their own debugging. A log of single lines has no use for them. */
const SILENT = ["clear", "count", "countReset", "groupEnd", "time", "timeEnd", "timeLog"];

export const console = {
  debug: writer("debug"),
  log,
  info: writer("info"),
  warn: writer("warn"),
  error,
  /** @type {(holds: unknown, ...values: unknown[]) => void} */
  assert(holds, ...values) {
    if (!holds) error(values.length > 0 ? "Assertion failed:" : "Assertion failed", ...values);
  },
  ...Object.fromEntries(["dir", "group", "groupCollapsed", "table", "trace"].map((name) => [name, log])),
  ...Object.fromEntries(SILENT.map((name) => [name, () => {}])),
};
