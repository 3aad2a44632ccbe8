// Checks the vectors that `lib/rules/tests/vectors.rs` writes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Board } from "../client/board.js";
import { decode, encodeInput, encodeRequest } from "../client/codec.js";
import { COMPONENTS, classify } from "../client/compare.js";
import { Ground } from "../client/ground.js";
import { Mover } from "../client/mover.js";
import { MovingTile } from "../client/moving-tile.js";
import { OwnStep } from "../client/own-step.js";

const lines = readFileSync(new URL("vectors.jsonl", import.meta.url), "utf8").trim().split("\n");

function vectors(kind) {
  const found = lines.map((line) => JSON.parse(line)).filter((vector) => vector.kind === kind);
  assert.ok(found.length > 0, `no vector of the kind ${kind}`);
  return found;
}

for (const { name, place, chunks, tiles, states, start, legs, ticksPerLeg } of vectors("walk")) {
  test(`the mover gives Rust's numbers on ${name}`, () => {
    const [ground, board] = [new Ground(place), new Board(place.assets)];
    for (const chunk of chunks) ground.insert(decode(Buffer.from(chunk, "base64"), new Map()));
    board.apply({ added: tiles.map((tile) => ({ tile, isMine: false })), removed: [] });
    const moving = new Map(states.map((state) => [state.tile.id, new MovingTile(state, place.assets[state.tile.asset], place.tickRate)]));
    const mover = new Mover(place, ground, board, moving);
    let stepTick = 0;
    let character = start;
    for (const [leg, [input, expected, velocity]] of legs.entries()) {
      const stepper = velocity ? new OwnStep((body, _, world, dt) => world.walk(body, velocity, dt), mover, place.tickRate, assert.ifError) : mover;
      for (let tick = 0; tick < ticksPerLeg; tick++) character = stepper.step(character, { ...input, stepTick: ++stepTick });
      assert.deepEqual({ leg, motion: {}, ...character }, { leg, motion: {}, ...expected });
    }
    assert.ok(new Set(legs.map(([, { position }]) => position.join())).size > legs.length / 2, "the walk is stuck");
  });
}

test("mismatches get Rust's classes", () => {
  const seen = new Set();
  for (const { characters: [server, predicted, neighbour], classes } of vectors("comparison")) {
    const found = COMPONENTS.map((part) => [part.name, classify(part, server, predicted, [neighbour]) ?? null]);
    assert.deepEqual(found, classes);
    for (const [, mismatch] of classes) seen.add(mismatch);
  }
  assert.deepEqual(seen, new Set([null, "drift", "push", "skew"]));
});

test("messages to the room have Rust's bytes", () => {
  for (const { json, bytes } of vectors("request")) {
    const message = JSON.parse(json);
    const encode = message.type === "input" ? encodeInput : encodeRequest;
    assert.equal(Buffer.from(encode(message)).toString("base64"), bytes, json);
  }
});

for (const protocol of ["roomd.v1", "roomd.v2"]) {
  test(`a run of states in ${protocol} gives the entities of the JSON encoding`, () => {
    const copy = new Map();
    for (const { bytes, tick, ack, entities } of vectors(protocol)) {
      assert.deepEqual(decode(Buffer.from(bytes, "base64"), copy), { type: "state", epoch: 3, tick, ack });
      assert.deepEqual([...copy.values()], entities);
    }
  });
}
