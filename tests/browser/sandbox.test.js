/* global client */
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { startSite, until } from "./harness.js";

const TIMEOUT = { timeout: 400_000 };
const MARKUP = "<b>bo</b>";

async function join(site, player) {
  const page = await site.open(`?room=r&quality=low&player=${encodeURIComponent(player)}`);
  await until(page, () => window.client?.stats.isLive && client.ground.chunks.size >= 9);
  return page;
}

/** Holds a key on one page until the other has seen the character go two metres. */
async function walk(walker, key, watcher) {
  const id = await walker.evaluate(() => client.welcome.entity);
  const from = await until(watcher, (id) => client.pose(id)?.position, id);
  await walker.keyboard.down(key);
  await until(watcher, ([id, from]) => Math.abs(client.pose(id)?.position[2] - from[2]) > 2, [id, from]);
  await walker.keyboard.up(key);
}

/** Waits until every page holds this many committed tiles, and gives the board, which is the same on all. */
async function boardOf(pages, size) {
  const boards = [];
  for (const page of pages) {
    await until(page, (size) => client.stats.isLive && client.stats.pendingActions === 0 && client.board.size === size, size);
    boards.push(await page.evaluate(() => client.board.tiles().sort((a, b) => a.id - b.id)));
    assert.deepEqual(boards.at(-1), boards[0]);
  }
  return boards[0];
}

test("two pages see each other move and build, and play on when their instance is killed", TIMEOUT, async (context) => {
  const site = await startSite(context, "sandbox");
  const pages = [await join(site, "ada"), await join(site, MARKUP)];
  const [ada, bo] = pages;
  await until(ada, (name) => [...document.querySelectorAll("#labels span")].some((label) => label.textContent === name), MARKUP);
  await walk(ada, "w", bo);
  await walk(bo, "s", ada);
  await ada.mouse.click(250, 340);
  await bo.getByRole("button", { name: "brick" }).click();
  await bo.mouse.click(550, 340);
  const built = await boardOf(pages, 2);
  assert.deepEqual(built.map((tile) => tile.asset).sort(), ["brick", "stone"]);

  const epoch = await ada.evaluate(() => client.welcome.epoch);
  for (const page of pages) await page.evaluate(() => (window.isFirstLoad = true));
  await site.killOwnerOf("r");
  // This one is sent while the room has no owner, or just after.
  await ada.evaluate(() => client.place([{ asset: "wood", position: [20, 0, 20] }]));
  for (const page of pages) await until(page, (epoch) => Number(document.querySelector("#epoch").textContent) > epoch, epoch);
  assert.deepEqual((await boardOf(pages, 3)).slice(0, 2), built);

  await walk(ada, "s", bo);
  await walk(bo, "w", ada);
  await bo.keyboard.press("Control+z");
  assert.deepEqual((await boardOf(pages, 2)).map((tile) => tile.asset), ["stone", "wood"]);
  await bo.keyboard.press("y");
  await boardOf(pages, 3);
  for (const page of pages) assert.equal(await page.evaluate(() => window.isFirstLoad), true);
});

test("one page builds, erases, pastes, rolls and rides a lift, and quick-match gives a room", TIMEOUT, async (context) => {
  const page = await join(await startSite(context, "sandbox"), "ada");
  await until(page, () => document.querySelector("#labels span"));
  await page.mouse.click(250, 340);
  await boardOf([page], 1);
  // A tile can be aimed at only once it has been drawn.
  while (await page.evaluate(() => client.board.size)) await page.mouse.click(250, 340, { button: "right" });
  await boardOf([page], 0);

  // Toasts fade, and a busy machine could miss one.
  await page.evaluate(() => {
    const toasts = document.querySelector("#toasts");
    window.toasted = "";
    new MutationObserver(() => (window.toasted += toasts.textContent)).observe(toasts, { childList: true });
  });
  const slab = Buffer.from(`cefaced1020001000000${"ab".repeat(16)}01000000${"00".repeat(10)}`, "hex");
  for (const text of ["no slab!", gzipSync(slab).toString("base64")]) {
    await page.click("#paste");
    await page.fill("#slab", text);
    await page.click("dialog button[value=paste]");
    if (text === "no slab!") await until(page, () => window.toasted.includes("the slab is not base64"));
  }
  assert.equal((await boardOf([page], 1))[0].asset, "abababab-abab-abab-abab-abababababab");

  await page.keyboard.press("f");
  await until(page, () => /ada rolled a [1-6]/.test(window.toasted));

  await page.evaluate(() => client.place([{ asset: "lift", position: client.pose().position }]));
  const [, floor] = await page.evaluate(() => client.pose().position);
  await until(page, () => document.querySelector("#tiles").textContent === "2");
  while (!(await page.evaluate(() => client.board.tiles().some(({ id }) => client.tileState(id))))) {
    await page.keyboard.press("e");
    await until(page, () => client.stats.pendingActions === 0);
  }
  await until(page, (floor) => client.pose().position[1] > floor + 3.5, floor);

  const room = await page.evaluate(async () => (await import("roomd-client")).quickMatch({ queue: "duel", player: "ada" }));
  assert.match(room, /^[\w-]+$/);
});
