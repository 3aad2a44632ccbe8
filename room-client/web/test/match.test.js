import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { lobby, quickMatch } from "../client.js";

const hangUp = (response) => response.socket.destroy();
const answer = (status, body) => (response) => response.writeHead(status).end(JSON.stringify(body));
/** Answers with the request itself, under `key`. */
const echo = (key) => async (response) => {
  const { method, url, headers } = response.req;
  answer(200, { [key]: [method, url, headers.authorization ?? null, await text(response.req)] })(response);
};

/** A server that gives each request the next of `replies`. */
async function serve(context, replies) {
  const server = createServer((_request, response) => replies.shift()(response)).listen(0, "127.0.0.1");
  context.after(() => server.close());
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, player: "ada", queue: "duel" };
}

test("quickMatch tries again after a closed connection and a balancer's error", async (context) => {
  const request = await serve(context, [hangUp, answer(502, "Bad Gateway"), answer(200, { roomId: "r1" })]);

  assert.equal(await quickMatch(request), "r1");
});

test("quickMatch does not try again after a refusal", async (context) => {
  const request = await serve(context, [answer(403, { error: { code: "banned", message: "no" } }), answer(200, { roomId: "r1" })]);

  await assert.rejects(quickMatch(request), { code: "banned" });
});

test("quickMatch sends the kind and the party", async (context) => {
  const request = await serve(context, [echo("roomId")]);
  const wish = { kind: "ranked", party: { code: "sesame", size: 2 } };

  const [method, url, , body] = await quickMatch({ ...request, ...wish });
  assert.deepEqual([method, url, JSON.parse(body)], ["POST", "/v1/match?player=ada", { queue: "duel", ...wish }]);
});

test("lobby needs no name, sends a token and a kind if it has them, and may be empty", async (context) => {
  const { url } = await serve(context, [echo("rooms"), echo("rooms"), answer(200, { rooms: [] })]);

  assert.deepEqual(await lobby({ url }), ["GET", "/v1/lobby", null, ""]);
  assert.deepEqual(await lobby({ url, token: async () => "t", kind: "" }), ["GET", "/v1/lobby?kind=", "Bearer t", ""]);
  assert.deepEqual(await lobby({ url }), []);
});
