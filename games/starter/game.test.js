// Run these with `roomd test`, and with `roomd test --crash-everywhere` before you deploy.

import { assert, test } from "roomd:test";

test("a player walks, and a crash leaves them where they were", (stage) => {
  const ada = stage.room().join("ada");
  const start = ada.character?.position;
  ada.input({ move: [1, 0] }, 5);
  const end = ada.character?.position;

  stage.crash();

  assert.ok(start && end && end[0] > start[0]);
  assert.equal(ada.character?.position, end);
});

test("a round lasts a minute", (stage) => {
  const ada = stage.room().join("ada");
  stage.advance(59_000);
  assert.equal(ada.view.round, 1);
  stage.advance(2_000);
  assert.equal(ada.view.round, 2);
});
