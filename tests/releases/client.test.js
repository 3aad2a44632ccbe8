// A release's browser client plays on this build. ROOMD_RELEASED_SOURCE names that release's checkout.

/* global client */
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { startSite, until } from "../browser/harness.js";

const SOURCE = process.env.ROOMD_RELEASED_SOURCE;

test("a released client predicts, builds and loses nothing when its instance is killed", { timeout: 400_000 }, async (context) => {
  assert.ok(SOURCE, "ROOMD_RELEASED_SOURCE is not set");
  const site = await startSite(context, "tests/releases/game");
  // Any address of the edge will do: the client needs only a page of its origin.
  const page = await site.open("v1/client.js");
  await page.route("**/released/**", (route) => {
    const file = route.request().url().split("/released/")[1];
    return route.fulfill({ path: join(SOURCE, "room-client/web", file), contentType: "text/javascript" });
  });
  await page.evaluate(async () => {
    const { connect } = await import("/released/client.js");
    globalThis.client = connect({ url: location.origin, room: "r", player: "ada", controls: () => ({ move: [1, 0] }) });
    await client.ready;
  });
  const placeTwenty = () => {
    const place = (_, x) => client.place([{ asset: "stone", position: [x, 20, 0] }]);
    return Promise.all(Array.from({ length: 20 }, place));
  };

  await page.evaluate(placeTwenty);
  await until(page, () => client.stats.samples > 30);
  assert.equal(await page.evaluate(() => client.stats.mismatches), 0);
  await Promise.all([page.evaluate(placeTwenty), site.killOwnerOf("r")]);

  await until(page, () => client.stats.epoch === 2 && client.stats.isLive);
  assert.equal(await page.evaluate(() => client.board.size), 40);
  assert.equal(await page.evaluate(() => client.act("eval", "(room.state.shown = 7)")), 7);
  await until(page, () => client.view === 7);
});
