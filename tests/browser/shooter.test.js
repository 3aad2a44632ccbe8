/* global client */
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertLaidOut, middleOf, openOnPhone, tiltStick } from "./devices.js";
import { screenshot, startBackend, startSite, until } from "./harness.js";
import { playOnRange } from "./range.js";

const TIMEOUT = { timeout: 400_000 };
const GAME = "examples/shooter";
const BACKEND = "http://127.0.0.1:24221";
const SIDE = 36;

test("over a slow line a page predicts sprints and dashes, and hits just what it has aimed at", TIMEOUT, async (context) => {
  // The long rewind, and leaving pushes out, keep a busy machine's stalls from counting.
  const run = await playOnRange(context, { engine: "quickjs", rewindMs: 1000, inputs: 160 });

  const detail = JSON.stringify(run);
  assert.ok(run.dashes >= 2 && run.samples >= 20 && run.mismatches <= run.pushes, detail);
  assert.ok(run.aimed === 40 && run.aimedHits >= 38 && run.aimedHitsWithoutRewind < 20, detail);
  assert.ok(run.wide === 40 && run.wideHits === 0, detail);
});

/** Steers a page's character through these points. */
async function walk(page, points) {
  for (const point of points) {
    await page.evaluate(([toX, toZ]) => {
      window.ownControls ??= client.controls;
      client.controls = () => {
        const [x, , z] = client.pose().position;
        return { move: [3 * (toX - x), 3 * (toZ - z)], data: { sprint: true } };
      };
    }, point);
    await until(page, ([toX, toZ]) => Math.hypot(client.pose().position[0] - toX, client.pose().position[2] - toZ) < 0.3, point);
  }
  await page.evaluate(() => (client.controls = window.ownControls));
}

test("in the shooter two players find each other in the fog, one wins, and the backend gets the result", TIMEOUT, async (context) => {
  const site = await startSite(context, GAME, ["--config", `${GAME}/roomd.toml`, "--set", `endpoints.backend.url=${BACKEND}/webhooks`]);
  await startBackend(context, GAME, { PORT: new URL(BACKEND).port, RESULTS_DIR: `${site.folder}/results` });
  await fetch(new URL("/v1/rooms/duel", site.adminUrl), { method: "PUT", body: JSON.stringify({ options: { teamSize: 0, killsToWin: 1 } }) });
  const ada = await site.open("?room=duel&player=ada");
  await ada.getByText("You are red.").waitFor();
  const bo = await site.open("?room=duel&player=bo");
  await bo.getByText("You are blue.").waitFor();
  assert.deepEqual(await ada.evaluate(() => [client.entities.size, client.ground.tileAt(30, 30)]), [1, undefined]);

  const way = [[-11.5, -11], [-11.5, -2.5], [-6, -2.5], [-6, 0]];
  await Promise.all([walk(ada, way), walk(bo, way.map((point) => point.map((part) => -part)))]);
  const enemy = await until(ada, () => [...client.entities.values()].find((entity) => entity.player === "bo"));
  assert.deepEqual([enemy.ammo, enemy.health, enemy.motion], [undefined, undefined, undefined]);

  const box = await ada.locator("canvas").boundingBox();
  await ada.mouse.move(box.x + (0.5 + enemy.position[0] / SIDE) * box.width, box.y + (0.5 + enemy.position[2] / SIDE) * box.height);
  await ada.mouse.down();

  for (const page of [ada, bo]) await page.getByText("The red team has won.").waitFor();
  let standings;
  do standings = await (await fetch(BACKEND)).json();
  while (standings.matches === 0);
  assert.deepEqual(standings, { matches: 1, kills: [["ada", 1]] });
  assert.deepEqual(site.events.filter(({ event }) => event.startsWith("script_")), []);
});

test("on a phone a fighter walks, dashes and fires at once, and is the same after a reload", TIMEOUT, async (context) => {
  const site = await startSite(context, GAME);
  await fetch(new URL("/v1/rooms/alone", site.adminUrl), { method: "PUT", body: JSON.stringify({ options: { teamSize: 0 } }) });
  const page = await openOnPhone(site, "?room=alone");
  const ownFighter = () => until(page, () => window.client?.entities.get(client.welcome?.entity));
  const { id, position } = await ownFighter();
  await assertLaidOut(page, "canvas, aside, .roomd-stick, .roomd-button");

  const thumb = await tiltStick(page, [0, 1]);
  await until(page, (z) => client.pose().position[2] > z + 0.3, position[2]);
  await page.fingers.down(thumb, await middleOf(page.getByRole("button", { name: "Dash" })), await middleOf(page.locator("canvas")));
  await until(page, () => client.motion.dashZ === 1 && client.entities.get(client.welcome.entity).ammo.rounds < 12);
  await screenshot(page, "shooter-phone");
  await page.fingers.up();

  await page.reload();
  assert.equal((await ownFighter()).id, id);
  await site.stop();
  await page.getByText("The connection is lost").waitFor();
});
