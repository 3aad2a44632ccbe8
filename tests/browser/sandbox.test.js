/* global client, stage */
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { assertLaidOut, azerty, openOnPhone, tiltStick } from "./devices.js";
import { recordMessages, screenshot, startSite, until, writeGame } from "./harness.js";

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

  await recordMessages(page);
  // The camera turns half way round, while the character still faces +z.
  await page.mouse.move(80, 200);
  await page.mouse.down();
  await page.mouse.move(80 + Math.PI / 0.005, 200);
  await page.mouse.up();
  await until(page, () => stage.camera.position.z > client.pose().position[2]);
  const slab = gzipSync(Buffer.from(`cefaced1020001000000${"ab".repeat(16)}01000000${"00".repeat(10)}`, "hex")).toString("base64");
  for (const [text, answer] of [["hello", "That is not a slab"], [slab.slice(0, 20), "The slab is damaged"], [slab, ""], [slab, "That is there already"]]) {
    await page.click("#paste");
    assert.equal(await page.inputValue("#slab"), "");
    await page.fill("#slab", text);
    await page.click("dialog button[value=paste]");
    await until(page, (answer) => (answer ? window.said.includes(answer) : client.board.size > 0), answer);
  }
  const [{ asset, position }] = await boardOf([page], 1);
  const [ownZ, ground] = await page.evaluate(([x, , z]) => [client.pose().position[2], client.ground.footing(x, z)], position);
  assert.equal(asset, "abababab-abab-abab-abab-abababababab");
  assert.ok(position[2] < ownZ - 2 && Math.abs(position[1] - ground) < 0.01, String([position, ownZ, ground]));

  await page.keyboard.press("f");
  await until(page, () => /ada rolled a [1-6]/.test(window.said));
  assert.ok((await page.evaluate(() => [...client.entities.values()].find((entity) => entity.die).position[2])) < ownZ);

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

test("on AZERTY a key has one meaning, and what is built while the server is away shows, warns, and is saved once", TIMEOUT, async (context) => {
  const site = await startSite(context, "sandbox");
  const page = await join(site, "ada");
  const keys = await azerty(page);
  await page.evaluate(() => client.place([{ asset: "stone", position: [20, 0, 20] }]));
  const [, , startZ] = await page.evaluate(() => client.pose().position);
  await keys.down("z");
  await until(page, (startZ) => client.pose().position[2] > startZ + 1, startZ);
  await keys.up("z");
  await boardOf([page], 1);
  assert.equal(await page.textContent("footer p kbd[data-code=KeyW]"), "Z");
  await keys.down("z", { ctrl: true });
  assert.equal(await page.evaluate(() => client.controls().move), undefined);
  await keys.up("z");
  await boardOf([page], 0);

  await recordMessages(page);
  const start = await site.stop();
  await page.getByText("The connection is lost").waitFor();
  await page.mouse.click(250, 340);
  await page.mouse.dblclick(250, 340);
  for (const key of "tt") await page.keyboard.press(key);
  await until(page, () => window.said.includes("That is there already"));
  await page.getByText("4 actions are not saved yet").waitFor();
  const size = await page.evaluate(() => client.board.size);
  await until(page, (size) => {
    let pending = 0;
    stage.scene.traverse((mesh) => (pending += mesh.userData.tiles && mesh.material.transparent ? mesh.count : 0));
    return pending === size;
  }, size);
  await screenshot(page, "sandbox-away");
  const warning = page.waitForEvent("dialog");
  await page.evaluate(() => void setTimeout(() => location.reload()));
  assert.equal((await warning).type(), "beforeunload");
  await (await warning).dismiss();

  await start();
  const tiles = await boardOf([page], size);
  assert.equal(new Set(tiles.map(({ position }) => String(position))).size, size);
});

test("on a phone the sandbox is laid out either way up, and walks, jumps, looks, zooms and builds", TIMEOUT, async (context) => {
  const page = await openOnPhone(await startSite(context, "sandbox"), "?quality=low");
  const [, y, z] = await until(page, () => window.client?.ground.chunks.size >= 9 && client.pose()?.position);
  assert.match(await page.getAttribute("#invite", "href"), /\?quality=low$/);
  for (const size of [{ width: 844, height: 390 }, { width: 390, height: 750 }]) {
    await page.setViewportSize(size);
    await assertLaidOut(page, "header, #overlay, nav button, footer p, .roomd-stick, .roomd-button");
  }

  await page.evaluate((y) => void client.on("state", () => (window.hasJumped ||= client.entities.get(client.welcome.entity).position[1] > y + 0.3)), y);
  await page.getByRole("button", { name: "Jump" }).tap();
  await until(page, () => window.hasJumped);
  await tiltStick(page, [0, -1]);
  await until(page, (z) => client.pose().position[2] > z + 1, z);
  await page.fingers.up();

  await page.fingers.down([60, 250]);
  await page.fingers.move([360, 250]);
  await page.fingers.up();
  await until(page, () => stage.camera.position.x > client.pose().position[0] + 7);
  await page.fingers.down([170, 250], [220, 250]);
  await page.fingers.move([120, 250], [270, 250]);
  await page.fingers.up();
  await until(page, () => stage.camera.position.x < client.pose().position[0] + 4);
  await page.getByRole("button", { name: "brick" }).tap();
  await page.touchscreen.tap(300, 420);
  assert.equal((await boardOf([page], 1))[0].asset, "brick");
  await screenshot(page, "sandbox-phone");
});

test("the sandbox draws every material and emitter, keeps a statue's pose, a die's label true, and its camera outside", TIMEOUT, async (context) => {
  const knock = "\nexport const onCommand = (_, name, rotation, room) => room.objects('die')[0].set({ rotation, velocity: [0, 1, 0] });";
  const page = await join(await startSite(context, writeGame({ "game.js": (rules) => rules + knock }, "games/sandbox")), "ada");
  page.on("console", (message) => assert.notEqual(message.type(), "error", message.text()));
  for (const key of "gggggggf") await page.keyboard.press(key);

  const drawn = await until(page, () => {
    const emitters = stage.scene.children.filter((child) => child.isPoints && child.geometry.drawRange.count > 3);
    const bodies = stage.scene.children.filter((child) => child.constructor.name === "Body" && !Array.isArray(child.material));
    const shapes = [...client.entities.values()].flatMap(({ particles }) => (particles ? [particles.emitter?.shape ?? "point"] : []));
    return emitters.length === 5 && { shapes: shapes.sort(), materials: [...new Set(bodies.map(({ material }) => material.type))].sort() };
  });
  assert.deepEqual(drawn, { shapes: ["box", "cone", "disc", "point", "sphere"], materials: ["MeshBasicMaterial", "MeshStandardMaterial", "MeshToonMaterial"] });

  await page.evaluate(() => {
    window.poseOf = (scale) => {
      const parts = [];
      stage.scene.children.find((child) => child.constructor.name === "Figure" && child.scale.x === scale).traverse((part) => parts.push(part.matrix.elements));
      return JSON.stringify(parts);
    };
  });
  await until(page, () => [...client.entities.values()].find((entity) => entity.die)?.die.face);
  const statue = () => page.evaluate(() => window.poseOf(1.25));
  const before = await statue();
  for (const [rotation, face] of [[[1, 0, 0, 0], "6"], [[0, 0, 0, 1], "1"]]) {
    await page.evaluate((rotation) => client.command("knock", rotation), rotation);
    await until(page, (face) => [...document.querySelectorAll("#labels span:not([hidden])")].some((label) => label.textContent === face), face);
  }
  assert.equal(await statue(), before);

  const [x, y, z] = await page.evaluate(() => client.pose().position);
  await page.evaluate((tiles) => client.place(tiles), [0, 2, 4].map((up) => ({ asset: "wall", position: [x, y + up, z - 3] })));
  await until(page, (z) => stage.camera.position.z > z - 2.7, z);
});

test("the sandbox draws at its best quality without an error", TIMEOUT, async (context) => {
  const errors = [];
  const prepare = (page) => page.on("console", (message) => message.type() === "error" && message.text().includes("THREE") && errors.push(message.text()));
  const page = await (await startSite(context, "sandbox")).open("?quality=high", { width: 240, height: 160 }, { prepare });
  await until(page, () => window.stage?.scene.getObjectByProperty("isDirectionalLight", true).shadow.map && document.querySelector("#labels span") !== null);
  assert.deepEqual(errors, []);
});
