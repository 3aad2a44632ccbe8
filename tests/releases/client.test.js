// A release's browser client plays on this build. ROOMD_RELEASED_SOURCE names that release's checkout.

/* global client */
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { startSite, until } from "../browser/harness.js";

const SOURCE = process.env.ROOMD_RELEASED_SOURCE;

/** Gives a page whose `client` is the release's, and walks along x. */
async function joinAsReleased(site) {
  assert.ok(SOURCE, "ROOMD_RELEASED_SOURCE is not set");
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
  return page;
}

test("a released client predicts, builds and loses nothing when its instance is killed", { timeout: 400_000 }, async (context) => {
  const site = await startSite(context, "tests/releases/game");
  const page = await joinAsReleased(site);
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

test("a released client follows a game's own step, never runs ahead of it, and explores under fog", { timeout: 400_000 }, async (context) => {
  const page = await joinAsReleased(await startSite(context, "examples/shooter"));
  const start = await page.evaluate(() => client.pose().position[0]);

  await until(page, (start) => client.pose().position[0] > start + 1 && client.ground.chunks.size > 0, start);

  const { drawn, own } = await page.evaluate(() => ({ drawn: client.pose().position, own: client.entities.get(client.welcome.entity) }));
  assert.ok(drawn[0] <= own.position[0] + 0.001 && own.ammo.rounds === 12, JSON.stringify([drawn, own]));
});
