import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { Session } from "../client.js";
import { bytesOf, commit, welcome } from "./room.js";

const STONE = { asset: "stone", position: [1, 0, -1], rotation: 0 };

function join(changes) {
  const session = new Session(() => {}, () => 0);
  const receive = (message) => session.handleMessage(bytesOf(message), 0);
  /** The name that the session gives itself in each action. */
  const own = {};
  const sent = (now = 0) => {
    const bytes = session.pollMessage(now);
    if (!bytes) return [];
    const { session: name, ...message } = JSON.parse(Buffer.from(bytes.subarray(1)));
    own.name = name;
    return [message, ...sent(now)];
  };
  receive(welcome(changes));
  return { session, receive, sent, own };
}

test("actions are numbered from the welcome, and wait for room in the window", async () => {
  const { session, receive, sent } = join({ lastAction: 7, maxPending: 2 });
  const [first, second] = ["a", "b", "c"].map((name) => session.act(name));
  assert.deepEqual(sent().map(({ id }) => id), [8, 9]);
  receive(commit({ seq: 1, id: 8, name: "a", result: 6 }));
  receive({ type: "rejected", id: 9, code: "too_far", message: "no" });
  assert.deepEqual(sent(), [{ type: "action", id: 10, name: "c" }]);
  assert.equal(await first, 6);
  await assert.rejects(second, { code: "too_far" });
});

test("a spectator does not take its player's commit from another device for an answer", async () => {
  const { session, receive, sent } = join();
  session.isSpectator = true;
  const answer = session.act("a");
  sent();
  receive(commit({ seq: 1, id: 1, name: "a" }));
  receive({ type: "rejected", id: 1, code: "spectator", message: "no" });
  await assert.rejects(answer, { code: "spectator" });
});

test("after a move, missed answers are taken from the welcome and the rest is sent again unchanged", async () => {
  const { session, receive, sent } = join();
  const args = { count: 1 };
  const [first, second] = ["a", "b", "c"].map((name) => session.act(name, args));
  sent();
  args.count = 2;
  receive(welcome({ lastAction: 2, outcomes: [{ id: 1, result: "done" }, { id: 2, code: "nope" }] }));
  assert.deepEqual(sent(), [{ type: "action", id: 3, name: "c", args: { count: 1 } }]);
  assert.equal(await first, "done");
  await assert.rejects(second, { code: "nope" });
});

test("an answer to another device is not taken for this one's, whose action goes again under a new id", async () => {
  const { session, receive, sent, own } = join();
  const [first, second] = ["a", "b"].map((name) => session.act(name));
  sent();
  const sessions = [{ session: own.name, first: 1, last: 1 }, { session: "laptop", first: 2, last: 3 }];
  receive(welcome({ lastAction: 3, sessions, outcomes: [1, 2, 3].map((id) => ({ id, result: id })) }));
  assert.deepEqual(sent(), [{ type: "action", id: 4, name: "b" }]);
  receive(commit({ seq: 1, id: 4, name: "b", result: "its own" }));
  assert.deepEqual([await first, await second], [1, "its own"]);
});

test("an action that the new owner answers before it is sent again is answered once", async () => {
  const { session, receive, sent } = join();
  const [first] = ["a", "b"].map((name) => session.act(name));
  sent();
  receive(welcome());
  receive(commit({ seq: 1, id: 1, name: "a", result: 6 }));
  assert.deepEqual(sent(), [{ type: "action", id: 2, name: "b" }]);
  assert.equal(await first, 6);
});

test("a new incarnation drops actions and their drafts", async () => {
  const { session, receive, sent } = join();
  const placing = session.act("engine.place", { tiles: [STONE] });
  sent();
  receive(welcome({ incarnation: "two" }));
  assert.deepEqual([sent(), session.board.size], [[], 0]);
  await assert.rejects(placing, { code: "dropped" });
});

test("what the room would close the socket for is never sent, and large actions are paced", async () => {
  const { session, sent } = join();
  const deep = JSON.parse("[".repeat(32) + "]".repeat(32));
  for (const [name, args] of [["a", deep], ["a", "x".repeat(300_000)], ["a".repeat(129)], [7]]) {
    await assert.rejects(session.act(name, args), { code: "over_limit" });
  }
  for (let count = 0; count < 10; count++) session.act("a", "[".repeat(200_000));
  assert.deepEqual([sent(0).length, sent(1000).length], [3, 3]);
});

test("edits show at once, through undo and redo, until only commits remain", async () => {
  const { session, receive, sent } = join();
  const edits = [["engine.place", { tiles: [STONE] }], ["engine.undo"], ["engine.redo"]];
  const sizes = edits.map(([name, args]) => session.act(name, args) && session.board.size);
  assert.deepEqual(sizes, [1, 0, 1]);
  sent();
  const tile = { ...STONE, id: "1" };
  receive(commit({ seq: 1, id: 1, name: "engine.place", added: [tile] }));
  receive(commit({ seq: 2, id: 2, name: "engine.undo", removed: ["1"] }));
  assert.deepEqual([session.board.tiles(), session.pendingActions], [[tile], 1]);
  receive(commit({ seq: 3, id: 3, name: "engine.redo", added: [tile] }));

  const deleting = session.act("engine.delete", { ids: ["1"] });
  assert.deepEqual([sent().length, session.board.size], [1, 0]);
  receive({ type: "rejected", id: 4, code: "forbidden", message: "no" });
  assert.deepEqual(session.board.tiles(), [tile]);
  await assert.rejects(deleting, { code: "forbidden" });
  assert.throws(() => receive(commit({ seq: 9 })), /commit 9 follows commit 3/);
});

test("a paste shows before its commit", { timeout: 60_000 }, async () => {
  const { session } = join();
  const slab = Buffer.from(`cefaced1020001000000000102030405060708090a0b0c0d0e0f01000000${"00".repeat(10)}`, "hex");
  slab.writeBigUInt64LE(150n | (50n << 18n) | (200n << 36n) | (6n << 54n), 30);
  session.act("engine.paste", { slab: gzipSync(slab).toString("base64"), at: [10, 0, -10] });
  while (session.board.size === 0) await new Promise(setImmediate);
  const [{ asset, position, rotation }] = session.board.tiles();
  assert.deepEqual([asset, position, rotation], ["03020100-0504-0706-0809-0a0b0c0d0e0f", [11.5, 0.5, -8], 90]);
});
