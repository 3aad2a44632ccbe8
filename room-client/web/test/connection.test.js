import assert from "node:assert/strict";
import { on, once } from "node:events";
import { test } from "node:test";
import { WebSocket, WebSocketServer } from "ws";
import { connect } from "../client.js";
import { bytesOf, commit, state, welcome } from "./room.js";

async function joinMock(context, options) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const client = connect({ url: `http://127.0.0.1:${server.address().port}/a/prefix`, room: "r", WebSocket, ...options });
  context.after(() => [client, server].forEach((end) => end.close()));
  return { client, accept: () => once(server, "connection") };
}

/** Gives a function that waits for the client's next action or command. */
function requestsOn(socket) {
  const messages = on(socket, "message");
  return async () => JSON.parse((await messages.next()).value[0].subarray(1));
}

function admit(socket, changes) {
  socket.send(bytesOf(welcome(changes)));
  socket.send(state());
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
  assert.match(headers["sec-websocket-protocol"], /^roomd\.v2, ?roomd\.v1, ?bearer\.t3$/);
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

test("an invited spectator says so in the URL, and ends if there is no such room", { timeout: 60_000 }, async (context) => {
  const { client, accept } = await joinMock(context, { player: "eve", room: "duel.r", create: false, spectate: true });
  const [socket, request] = await accept();
  assert.equal(request.url, "/a/prefix/v1/rooms/duel.r/join?player=eve&resume=1&create=0&spectate=1");
  socket.close(4005, "there is no such room");
  await assert.rejects(client.ready, { code: "closed", closeCode: 4005, refusal: undefined });
});

test("the code with which the game refuses a join is a field of the error", { timeout: 60_000 }, async (context) => {
  for (const [reason, refusal] of [["wrong_code: try: another", "wrong_code"], ["a join token is needed", undefined]]) {
    const { client, accept } = await joinMock(context, { player: "ada" });
    const [socket] = await accept();
    socket.close(4001, reason);
    await assert.rejects(client.ready, { code: "closed", closeCode: 4001, refusal });
  }
});

test("a closed room's result is in the event `closed`", { timeout: 60_000 }, async (context) => {
  const { client, accept } = await joinMock(context, { player: "ada" });
  const closed = new Promise((resolve) => client.on("closed", resolve));
  const [socket] = await accept();
  admit(socket);
  socket.send(bytesOf({ type: "event", name: "engine.closed", data: { result: { winner: "bob" } } }));
  socket.close(4005, "the room is closed");
  assert.deepEqual(await closed, { code: 4005, reason: "the room is closed", result: { winner: "bob" } });
});

test("leave waits for every answer, asks again after a move, and resolves at the room's close", { timeout: 60_000 }, async (context) => {
  const { client, accept } = await joinMock(context, { player: "ada" });
  const [answer, left] = [client.act("resign"), client.leave()];
  const [socket] = await accept();
  const next = requestsOn(socket);
  admit(socket);
  assert.equal((await next()).name, "resign");
  await client.ready;
  client.command("wave");
  assert.equal((await next()).name, "wave");

  socket.send(bytesOf(commit({ seq: 1, id: 1, name: "resign", result: "done" })));
  assert.equal((await next()).name, "engine.leave");
  admit(socket, { epoch: 2, commit: 1, lastAction: 1 });
  assert.equal((await next()).name, "engine.leave");
  socket.close(4007, "the player has left");
  assert.deepEqual([await answer, await left, await client.leave()], ["done", undefined, undefined]);
});

test("leave rejects if the client ends before the room has been told", { timeout: 60_000 }, async (context) => {
  const { client, accept } = await joinMock(context, { player: "ada" });
  const left = client.leave();
  const [socket] = await accept();
  socket.close(4004, "replaced");
  await assert.rejects(left, { code: "closed", closeCode: 4004 });
});
