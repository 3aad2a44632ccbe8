import { assert, test } from "roomd:test";
import type { State } from "./fighters.ts";

test("bots fill both teams, give way to players, and come back when those leave", (stage) => {
  const room = stage.room<State>();
  const botsOf = (team: string) => room.objects("brain").filter((bot) => bot.sight.team === team).length;
  const ada = room.join("ada");
  assert.equal([botsOf("red"), botsOf("blue")], [3, 4]);
  room.join("bo");
  ada.leave();
  assert.equal([botsOf("red"), botsOf("blue")], [4, 3]);
});

test("a dash goes on after a crash, and ends where it would have", (stage) => {
  const ada = stage.room<State>("r", { teamSize: 0 }).join("ada");
  const [startX] = ada.character!.position;
  const way = startX < -14.5 ? 1 : -1;
  ada.input({ move: [way, 0], data: { dash: true } });
  stage.crash();
  ada.input({}, 10);
  assert.near(Math.abs(ada.character!.position[0] - startX), 3, 0.01);
});

test("a magazine holds twelve rounds, and then takes a while", (stage) => {
  const ada = stage.room<State>("r", { teamSize: 0 }).join("ada");
  ada.input({ data: { fireAt: [0, 0] } }, 100);
  assert.equal(ada.events.filter(({ name }) => name === "shot").length, 12);
  assert.equal(ada.character!.ammo.rounds, 12);
});

test("bots find each other, and the match ends with a result", (stage) => {
  const room = stage.room<State>("r", { killsToWin: 1 });
  room.join("ada");
  for (let seconds = 0; seconds < 120 && !room.closed; seconds++) room.tick(30);
  const { winner, score } = room.closed!.result;
  assert.equal(score[winner], 1);
});
