// Measures prediction and hits at a round trip of 150 ms. `docs/benchmarks.md` says how to run it.

import { test } from "node:test";
import { playOnRange } from "./range.js";

for (const engine of ["quickjs", "node"]) {
  for (const rewindMs of [250, 350]) {
    test(`${engine}, rewindMs ${rewindMs}`, async (context) => {
      context.diagnostic(JSON.stringify(await playOnRange(context, { engine, rewindMs, inputs: 1200 })));
    });
  }
}
