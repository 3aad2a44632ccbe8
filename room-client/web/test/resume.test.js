import assert from "node:assert/strict";
import { test } from "node:test";
import { Session } from "../client.js";
import { bytesOf, commit, welcome } from "./room.js";

const tile = (id) => ({ id, asset: "stone", position: [Number(id), 0, 0], rotation: 0 });
const CHUNK = { kind: "tilemap", chunk: [1, 2], palette: [], cells: [] };

/** A session that has the tiles 1 and 2 as of commit 5, and one chunk. */
function playing({ isBoardWhole = true } = {}) {
  const events = [];
  const session = new Session((name) => events.push(name), () => 0);
  const receive = (message) => session.handleMessage(bytesOf(message), 0);
  receive(welcome({ commit: 5 }));
  receive({ type: "board", tiles: [tile("1"), tile("2")], last: isBoardWhole });
  receive({ type: "chunk", ...CHUNK });
  events.length = 0;
  const answer = () => JSON.parse(Buffer.from(session.pollMessage(0).subarray(1)));
  const ids = () => session.board.tiles().map(({ id }) => id);
  return { receive, answer, ids, events };
}

test("a welcome that resumes keeps the board and the terrain, and brings what was missed", () => {
  const { receive, answer, ids, events } = playing();

  receive(welcome({ commit: 7, resume: { since: 4, tiles: [tile("2"), tile("3")], removed: ["1", "9"] } }));
  receive({ type: "board", tiles: [], last: true });

  assert.deepEqual(ids(), ["2", "3"]);
  assert.deepEqual(answer(), { type: "command", name: "engine.resume", args: { board: true, chunks: [[1, 2]] } });
  assert.deepEqual(events, ["welcome", "chunk"]);
});

for (const [why, start, changes] of [
  ["it has missed too much", {}, { resume: { since: 6, tiles: [], removed: [] } }],
  ["its board was not whole", { isBoardWhole: false }, {}],
  ["the game has changed", {}, { gameVersion: "other" }],
]) {
  test(`a client asks for the whole board, and skips all until it comes, if ${why}`, () => {
    const { receive, answer, ids, events } = playing(start);

    receive(welcome({ commit: 7, resume: { since: 5, tiles: [], removed: [] }, ...changes }));
    receive(commit({ seq: 8, id: 1, name: "engine.delete", removed: ["1"] }));

    assert.deepEqual([answer().args, ids(), events], [{ board: false }, ["1", "2"], []]);
    receive(welcome({ commit: 8 }));
    receive({ type: "board", tiles: [tile("2")], last: true });
    assert.deepEqual(ids(), ["2"]);
  });
}
