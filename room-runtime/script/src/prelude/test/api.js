// What a game's tests import from "roomd:test". `games/roomd-test.d.ts` describes it.
//
// The rooms run in other engines. Each method here is one order to the `testkit` crate, which runs them.

/** @import * as Api from "roomd:test" */

import { native, parse, stringify } from "../engine.js";
import { Decoder } from "../state/decode.js";
import { Types } from "../state/types.js";

export { assert } from "./assert.js";

/** @type {{name: string, body: (stage: Api.Stage) => unknown}[]} */
export const tests = [];

let hasStarted = false;

export function start() {
  hasStarted = true;
}

/** @type {typeof Api.test} */
export function test(name, body) {
  if (typeof name !== "string" || typeof body !== "function") throw new TypeError("test needs a name and a function");
  if (hasStarted) throw new Error("tests cannot be nested, so this one would never run");
  tests.push({ name, body });
}

/** @type {(order: object) => any} */
function drive(order) {
  // The stack says which line of the test a step is.
  const { result, refusal, error } = parse(native.drive(stringify({ order, stack: new Error().stack })));
  if (error) throw new Error(error);
  if (refusal) throw Object.assign(new Error(`${refusal.code}: ${refusal.message}`), { name: "Rejected", code: refusal.code });
  return result;
}

/** @type {(holds: boolean, need: string) => void} */
function check(holds, need) {
  if (!holds) throw new TypeError(need);
}

/** @type {(count: number) => number} */
function wholeTicks(count) {
  check(Number.isInteger(count) && count >= 0, `ticks are counted in whole numbers, and this is ${count}`);
  return count;
}

/** @implements {Api.TestPlayer} */
class TestPlayer {
  #who;

  /** @param {{room: string, player: string}} who */
  constructor(who) {
    this.id = who.player;
    this.#who = who;
  }
  get #seen() {
    return drive({ lookAtPlayer: this.#who });
  }
  get view() {
    return this.#seen.view;
  }
  get events() {
    return this.#seen.events;
  }
  get closed() {
    return this.#seen.closed;
  }
  get character() {
    const objects = /** @type {Api.TestObject[]} */ (drive({ lookAtObjects: { room: this.#who.room } }));
    return objects.find((object) => object.player === this.id) ?? null;
  }
  /** @type {Api.TestPlayer["act"]} */
  act(name, args) {
    return drive({ act: { ...this.#who, name, args } });
  }
  /** @type {Api.TestPlayer["command"]} */
  command(name, args) {
    drive({ command: { ...this.#who, name, args } });
  }
  /** @type {Api.TestPlayer["input"]} */
  input(controls, ticks = 1) {
    this.hold(controls);
    try {
      drive({ tick: { room: this.#who.room, count: wholeTicks(ticks) } });
    } finally {
      this.hold(null);
    }
  }
  /** @type {Api.TestPlayer["hold"]} */
  hold(controls) {
    check(controls?.move === undefined || controls.move.length === 2, "an input's move is [x, z]");
    drive({ hold: { ...this.#who, controls } });
  }
  disconnect() {
    drive({ disconnect: this.#who });
  }
  reconnect() {
    drive({ join: this.#who });
  }
  leave() {
    this.command("engine.leave");
  }
}

/** @implements {Api.TestRoom} */
class TestRoom {
  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }
  get state() {
    const { json, hasTags } = drive({ lookAtState: { room: this.id } });
    return hasTags ? new Decoder(new Types(false, {})).read(json, "") : parse(json);
  }
  get closed() {
    return drive({ lookAtEnding: { room: this.id } });
  }
  /** @type {Api.TestRoom["objects"]} */
  objects(component) {
    const objects = /** @type {Api.TestObject[]} */ (drive({ lookAtObjects: { room: this.id } }));
    return objects.filter((object) => component === undefined || Object.hasOwn(object, component));
  }
  /** @type {Api.TestRoom["join"]} */
  join(player, { claims, spectate, ...unknown } = {}) {
    check(typeof player === "string", "join needs a player's id");
    check(Object.keys(unknown).length === 0, `a join has claims and spectate, and no \`${Object.keys(unknown)[0]}\``);
    drive({ join: { room: this.id, player, claims, spectate } });
    return new TestPlayer({ room: this.id, player });
  }
  tick(count = 1) {
    drive({ tick: { room: this.id, count: wholeTicks(count) } });
  }
  /** @type {Api.TestRoom["call"]} */
  call(name, args) {
    return drive({ call: { room: this.id, name, args } });
  }
  /** @type {Api.TestRoom["erase"]} */
  erase(player) {
    drive({ erase: { room: this.id, player } });
  }
}

/** @type {Api.Stage} */
export const stage = {
  room(id = "test", options = {}) {
    check(typeof id === "string", "stage.room needs a room's id before its options");
    drive({ open: { room: id, options } });
    return new TestRoom(id);
  },
  advance(ms) {
    check(Number.isFinite(ms), `advance needs a number of milliseconds, and was given ${ms}`);
    drive({ advance: { ms } });
  },
  crash: () => void drive({ crash: {} }),
  get now() {
    return drive({ lookAtClock: {} });
  },
  get webhooks() {
    return drive({ lookAtWebhooks: {} });
  },
  reply(webhook, { status = 200, data = null } = {}) {
    check(typeof webhook?.id === "string", "reply needs one of stage.webhooks");
    drive({ reply: { id: webhook.id, status, data } });
  },
  allowErrors: () => void drive({ allowErrors: {} }),
  get errors() {
    return drive({ lookAtErrors: {} });
  },
};
