// The parts of the sandbox's page that draw nothing, and so run under Node.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Gait } from "../../games/sandbox/public/gait.js";
import { originAhead, shifted } from "../../games/sandbox/public/placement.js";

const FRAME = 1 / 144;

/** Runs a gait for some seconds, and gives what it showed in each frame. */
function run(gait, seconds, positionAt, floorAt) {
  return Array.from({ length: seconds / FRAME }, (_, frame) => {
    gait.update(positionAt(frame), 0, FRAME, floorAt);
    return { hipDrop: gait.hipDrop, swing: gait.swing, heights: gait.feet.map((foot) => foot.height), aheads: gait.feet.map((foot) => foot.ahead) };
  });
}

const rounded = (numbers) => numbers.map((number) => Math.round(number * 100) / 100 + 0);

test("feet rest on a slope and on a step, stay level over a drop, and leave the ground in a jump", () => {
  const standOn = (floorAt, y, scale = 1) => {
    const { hipDrop, heights } = run(new Gait(scale), 1, () => [0, y, 0], floorAt).at(-1);
    return rounded([...heights, hipDrop]);
  };
  const slope = (x) => x / 2;
  const ledge = (drop) => (x, _y, _z, radius) => (x + radius >= 0 ? 0 : -drop);
  assert.deepEqual(standOn(slope, 0), [-0.07, 0.07, -0.07]);
  assert.deepEqual(standOn(slope, 0, 1 / 3), [-0.07, 0.07, -0.07]);
  assert.deepEqual(standOn(ledge(0.5), 0), [-0.5, 0, -0.5]);
  assert.deepEqual(standOn(ledge(3), 0), [0, 0, 0]);
  assert.deepEqual(standOn(slope, 0.3), [0, 0, 0]);
});

test("a figure of a third the size, or a tenth, stands still though its position trembles, and still walks", () => {
  const slope = (x, _y, z) => (x + z) / 2;
  for (const scale of [1, 1 / 3, 1 / 10]) {
    const tremble = (frame) => [0.002 * Math.sin(frame), 0.001 * (frame % 2), 0.002 * Math.cos(1.7 * frame)];
    const [first, ...rest] = run(new Gait(scale), 4, tremble, slope).slice(1 / FRAME);
    for (const frame of rest) assert.deepEqual(frame, first, `at a scale of ${scale}`);
    assert.equal(first.swing, 0);

    const walk = run(new Gait(scale), 2, (frame) => [0, 0, 2 * frame * FRAME], () => 0);
    assert.ok(Math.max(...walk.map(({ aheads }) => aheads[0])) > 0.3, `at a scale of ${scale}`);
  }
});

test("whichever way the player looks, all of a slab lands ahead, and touches the ground from above", () => {
  const groundAt = (x, z) => 3 * Math.sin(x / 7) + z / 5;
  const slab = [[4, 2, 9], [30, 2, 9], [4, 2, 15], [30, 7, 15]].map((position) => ({ asset: "a", position }));
  for (let heading = -7; heading < 7; heading += 0.3) {
    const tiles = shifted(slab, originAhead(slab, [50, 0, -20], heading, groundAt));
    const nearest = Math.min(...tiles.map(({ position: [x, , z] }) => (x - 50) * Math.sin(heading) + (z + 20) * Math.cos(heading)));
    const lowest = Math.min(...tiles.map(({ position: [x, y, z] }) => y - groundAt(x, z)));
    assert.ok(nearest > 2 && nearest < 4 && Math.abs(lowest) < 0.01, `${heading}: ${nearest}, ${lowest}`);
  }
});
