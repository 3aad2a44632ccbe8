import assert from "node:assert/strict";
import { test } from "node:test";
import { Predictor } from "../client/prediction.js";

const START = { position: [0, 0, 0], yaw: 1, verticalSpeed: 0, pushes: 0 };
const walk = (character, { move }) => ({ ...character, position: [character.position[0] + move[0], 0, 0] });

/** Walks, then rests for two round trips. The room answers `lag` ticks late, and `meddle` changes its state. */
function play({ ticks, lag, meddle = (character) => character }) {
  const predictor = new Predictor(() => 0);
  predictor.handleWelcome({ step: walk });
  predictor.handleState(0, 0, START);
  const inputOf = (seq) => ({ seq, move: [seq <= ticks ? 0.125 : 0, 0] });
  let server = START;
  for (let seq = 1; seq <= ticks + 2 * lag + 60; seq++) {
    predictor.handleInput(inputOf(seq));
    const ack = seq - lag;
    if (ack < 1) continue;
    server = walk(server, inputOf(ack));
    if (ack <= ticks) server = meddle(server, ack);
    predictor.handleState(ack, seq, server);
  }
  assert.ok(Math.abs(predictor.pose().position[0] - server.position[0]) < 0.001, "it ends where the room is");
  assert.equal(predictor.stats.settled, predictor.stats.mismatches);
  return { ...predictor.stats, report: predictor.health.report };
}

const shove = (character, metres) => ({ ...character, position: [character.position[0] + metres, 0, 0] });

test("negating every rotation books no mismatch", () => {
  // One more turn of yaw is the negated quaternion.
  const { samples, mismatches } = play({ ticks: 100, lag: 3, meddle: (character) => ({ ...character, yaw: 7.283 }) });
  assert.ok(samples >= 100);
  assert.equal(mismatches, 0);
});

test("one disagreement is one replay, of the right class", () => {
  const causes = {
    drift: (character) => shove(character, 0.05),
    skew: (character) => shove(character, 0.25),
    push: (character) => ({ ...shove(character, 30), pushes: 1 }),
  };
  for (const [mismatch, cause] of Object.entries(causes)) {
    const { report, replayedTicks } = play({ ticks: 50, lag: 5, meddle: (state, ack) => (ack === 20 ? cause(state) : state) });
    assert.deepEqual([report[mismatch], report.corrections, replayedTicks], [1, 1, 5]);
    assert.deepEqual(report.components.map((row) => [row.name, row.class]), [["transform/position", mismatch]]);
  }
});

test("a value that is wrong again and again, while the room's stands still, is drift", () => {
  const { report } = play({ ticks: 100, lag: 2, meddle: () => ({ ...START, position: [-5, 0, 0] }) });
  assert.deepEqual([report.drift, report.skew], [100, 0]);
});

test("a full-length storm replays at most 7% of the uncapped ticks, and drops no correction", () => {
  const [ticks, lag] = [9000, 45];
  const { mismatches, deferrals, replayedTicks } = play({ ticks, lag, meddle: (character) => shove(character, 0.01) });
  assert.ok(mismatches >= ticks && deferrals > 0);
  assert.ok(replayedTicks > 0 && replayedTicks <= 0.07 * ticks * lag, `${replayedTicks} ticks`);
});

test("pushes never wait for budget", () => {
  const meddle = (character, ack) => ({ ...shove(character, 1), pushes: ack });
  const { corrections, deferrals } = play({ ticks: 100, lag: 45, meddle });
  assert.deepEqual([corrections, deferrals], [100, 0]);
});

test("beyond the replay window the room's state is adopted", () => {
  const { corrections, replayedTicks } = play({ ticks: 100, lag: 80 });
  assert.ok(corrections > 0);
  assert.equal(replayedTicks, 0);
});
