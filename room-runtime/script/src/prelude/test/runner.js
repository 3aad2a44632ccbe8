// A test file runs as a game whose one hook lists its tests, or runs one. `test_script.rs` calls it.

import { stage, start, tests } from "./api.js";

export const apiVersion = 1;

/** @type {(order: string, index: number) => Promise<unknown>} */
export async function onCall(order, index) {
  if (order === "list") return tests.map(({ name }) => name);
  start();
  await tests[index].body(stage);
}
