import { assert, test } from "roomd:test";
import type { State } from "./game.ts";

test("a plot can be dug once, and its gold outlives a crash", (stage) => {
  const room = stage.room<State>();
  const ada = room.join("ada");
  const bob = room.join("bob");

  const found = ada.act("dig", 3);
  stage.crash();

  assert.rejected(() => bob.act("dig", 3), "dug");
  assert.equal(room.state.gold, new Map([["ada", found]]));
  assert.equal(bob.view.plots[3], found);
});

test("the last plot ends the round", (stage) => {
  const ada = stage.room().join("ada");
  for (const plot of ada.view.plots.keys()) ada.act("dig", plot);
  assert.equal([ada.view.winner, ada.view.gold], ["ada", []]);
});
