import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { WebSocket, WebSocketServer } from "ws";
import { connect } from "../client.js";
import { bytesOf, commit, welcome } from "./room.js";

async function joinMock(context, options) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const client = connect({ url: `http://127.0.0.1:${server.address().port}/a/prefix`, room: "r", WebSocket, ...options });
  context.after(() => [client, server].forEach((end) => end.close()));
  return { client, accept: () => once(server, "connection") };
}

test("each connection gets a fresh token, and an action outlasts them", { timeout: 60_000 }, async (context) => {
  let tokens = 0;
  const token = async () => (++tokens === 2 ? Promise.reject(new Error("the login is down")) : `t${tokens}`);
  const { client, accept } = await joinMock(context, { token });
  const answer = client.act("roll");
  const [first, request] = await accept();
  assert.equal(request.url, "/a/prefix/v1/rooms/r/join?resume=1");
  first.close(4006);

  const [second, { headers }] = await accept();
  assert.match(headers["sec-websocket-protocol"], /^roomd\.v1, ?bearer\.t3$/);
  second.send(bytesOf(welcome()));
  await once(second, "message");
  second.send(bytesOf(commit({ seq: 1, id: 1, name: "roll", result: 4 })));
  assert.equal(await answer, 4);
});

test("a final close ends the client and its actions", { timeout: 60_000 }, async (context) => {
  const { client, accept } = await joinMock(context, { player: "ada l" });
  const answer = assert.rejects(client.act("roll"), { code: "closed" });
  const [socket, request] = await accept();
  assert.match(request.url, /\?player=ada\+l&resume=1$/);
  socket.close(4002, "full");
  await assert.rejects(client.ready, /4002: full/);
  await answer;
  await assert.rejects(client.act("roll"), { code: "closed" });
});
