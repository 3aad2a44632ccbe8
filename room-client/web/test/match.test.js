import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { quickMatch } from "../client.js";

const hangUp = (response) => response.socket.destroy();
const answer = (status, body) => (response) => response.writeHead(status).end(JSON.stringify(body));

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
