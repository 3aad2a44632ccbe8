// Holds the session to the transcripts that every client must pass. `docs/protocol.md` describes their steps.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { Session } from "../client.js";
import { Reader, unsignedBytes } from "../client/varint.js";

const FOLDER = new URL("../../transcripts/", import.meta.url);

const signedBytes = (number) => unsignedBytes(number < 0 ? -2 * number - 1 : 2 * number);

/** Transcripts are in JSON, and this client reads states only as bytes: here those of `roomd.v1`. */
function packState({ epoch, tick, ack, entities, removed }, known) {
  const head = [epoch, tick, ack, removed.length, ...removed.map(Number)].flatMap(unsignedBytes);
  const entries = entities.flatMap(({ id, position = [], yaw, verticalSpeed, pushes, ...components }) => {
    const old = known.get(id) ?? { position: [] };
    const numbersOf = (one) => [0, 1, 2].map((axis) => one.position[axis] * 1000).concat(one.yaw * 1000, one.verticalSpeed * 1000, one.pushes ?? NaN);
    const steps = numbersOf({ position, yaw, verticalSpeed, pushes }).map((number, bit) => number - (numbersOf(old)[bit] || 0));
    const mask = steps.reduce((mask, step, bit) => (Number.isNaN(step) ? mask : mask | (1 << bit)), 128);
    const json = Buffer.from(JSON.stringify(components));
    return [...unsignedBytes(Number(id)), mask, ...steps.filter((step) => !Number.isNaN(step)).flatMap(signedBytes), ...unsignedBytes(json.length), ...json];
  });
  return Uint8Array.from([2, ...head, ...entries]);
}

function unpack(bytes) {
  if (bytes[0] === 0) return JSON.parse(Buffer.from(bytes.subarray(1)));
  const reader = new Reader(bytes.subarray(1));
  const flags = reader.byte();
  const seq = reader.unsigned();
  reader.bytes(flags & 2 ? 12 : 8);
  return { type: "input", seq, seenTick: flags & 8 ? reader.unsigned() / 64 : null, stepTick: flags & 16 ? reader.unsigned() : null };
}

/** As much of `actual` as `expected` speaks of. */
function cutTo(actual, expected) {
  if (Array.isArray(actual)) return actual.map((item, at) => cutTo(item, expected?.[at]));
  if (typeof actual !== "object" || !actual || !expected) return actual ?? null;
  return Object.fromEntries(Object.keys(expected).map((key) => [key, cutTo(actual[key], expected[key])]));
}

class Run {
  session = new Session(() => {}, () => 0);
  now = 0;
  sent = [];
  answered = [];
  name = "";

  receive(message, { fails }) {
    const json = JSON.stringify(message).replace("$session", this.name);
    const bytes = message.type === "state" ? packState(message, this.session.entities) : Buffer.from(`\0${json}`);
    (fails ? assert.throws : assert.doesNotThrow)(() => this.session.handleMessage(bytes, this.now));
  }
  act({ name, args }) {
    this.session.act(name, args).then((result) => ({ result }), ({ code }) => ({ code })).then((answer) => this.answered.push(answer));
  }
  command({ name, args }) {
    this.session.command(name, args);
  }
  input(controls) {
    this.session.input(controls, this.now);
  }
  disconnect() {
    this.session.handleDisconnect();
  }
  wait(ms) {
    this.now += ms;
  }
  sends(expected) {
    assert.deepEqual(cutTo(this.sent.splice(0), expected), expected);
  }
  answers(expected) {
    assert.deepEqual(this.answered.splice(0), expected);
  }
  has(expected) {
    const { session } = this;
    const tiles = session.board.tiles().map(({ id }) => id).sort();
    const actual = {
      tiles,
      tileStates: Object.fromEntries(tiles.map((id) => [id, session.tileState(id)]).filter(([, state]) => state)),
      entities: Object.fromEntries([...session.entities.values()].map(({ id, ...keys }) => [id, keys])),
      position: expected.position && session.pose(session.welcome.entity, this.now).position,
      mismatches: session.prediction.mismatches,
    };
    for (const key of Object.keys(expected)) assert.deepEqual(actual[key], expected[key]);
  }

  async poll() {
    for (let bytes; (bytes = this.session.pollMessage(this.now)); ) {
      this.sent.push(unpack(bytes));
      this.name = this.sent.at(-1).session ?? this.name;
    }
    await new Promise(setImmediate);
  }
}

for (const file of readdirSync(FOLDER)) {
  const { about, steps } = JSON.parse(readFileSync(new URL(file, FOLDER), "utf8"));
  test(`${file}: ${about}`, async () => {
    const run = new Run();
    for (const step of steps) {
      const kind = Object.keys(step).find((key) => key !== "why");
      run[kind](step[kind], step);
      await run.poll();
    }
  });
}
