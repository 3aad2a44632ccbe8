/* global client */
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertLaidOut, openOnPhone, setGamepad, tiltStick } from "./devices.js";
import { screenshot, startSite, until, writeGame } from "./harness.js";

test("on the tiles page, a wall that one player builds is drawn for both and stops a walk", { timeout: 400_000 }, async (context) => {
  const site = await startSite(context, "tiles");
  const [ada, bo] = [await site.open("?player=ada"), await site.open("?player=bo")];
  const [x, , z] = await until(ada, () => window.client?.ground.chunks.size >= 9 && client.pose()?.position);
  const wall = [Math.floor(x) + 2, Math.floor(z)];
  await ada.mouse.click(400 + (wall[0] + 0.5 - x) * 32, 250 + (wall[1] + 0.5 - z) * 32);
  for (const page of [ada, bo]) {
    await until(page, (cell) => {
      const [x, , z] = window.client?.pose()?.position ?? [0, 0, 0];
      const point = [400 + (cell[0] + 0.5 - x) * 32, 250 + (cell[1] + 0.5 - z) * 32];
      const [red, green, blue] = document.querySelector("canvas").getContext("2d").getImageData(...point, 1, 1).data;
      // Of all the cells, only a wall is a cold grey.
      return window.client?.ground.tileAt(...cell) === "wall" && blue > green && green - red < 10;
    }, wall);
  }

  const id = await ada.evaluate(() => client.welcome.entity);
  await ada.keyboard.down("d");
  await until(bo, ([id, wallX]) => client.entities.get(id)?.position[0] > wallX - 0.6, [id, wall[0]]);
  const samples = await ada.evaluate(() => client.stats.samples);
  await until(ada, (samples) => client.stats.samples > samples + 15, samples);
  assert.ok((await ada.evaluate(() => client.pose().position[0])) < wall[0]);
});

test("20,000 km from the origin, tiles plays by touch and by gamepad, and draws each cell in its place", { timeout: 400_000 }, async (context) => {
  const far = (rules) => rules.replace("jumpSpeed: 0,", "jumpSpeed: 0, spawn: [2e7, 2e7],").replace("x * x + y * y < 64", "true");
  const page = await openOnPhone(await startSite(context, writeGame({ "game.js": far }, "games/tiles")), "");
  const [x, , z] = await until(page, () => window.client?.ground.chunks.size >= 9 && client.pose()?.position);
  assert.ok(x > 1.9e7);
  await assertLaidOut(page, "aside, .roomd-stick");
  const cell = [Math.floor(x) + 3, Math.floor(z) - 2];
  const [left, top] = [195 + (cell[0] - x) * 32, 375 + (cell[1] - z) * 32];

  await page.touchscreen.tap(left + 16, top + 16);

  await until(page, ([left, top]) => {
    const isWall = (x, y) => {
      const [red, green] = document.querySelector("canvas").getContext("2d").getImageData(left + x, top + y, 1, 1).data;
      return green - red < 10;
    };
    return isWall(2, 2) && isWall(30, 30) && !isWall(-2, 16) && !isWall(34, 16) && !isWall(16, -2) && !isWall(16, 34);
  }, [left, top]);
  await screenshot(page, "tiles-phone");
  await page.getByRole("button", { name: "Dig" }).tap();
  await page.touchscreen.tap(left + 16, top + 16);
  await until(page, (cell) => client.ground.tileAt(...cell) === "path", cell);

  await setGamepad(page, { axes: [0, 0, -1, 0], pressed: [0] });
  await until(page, (cell) => client.ground.tileAt(...cell) === "wall", [Math.floor(x - 4), Math.floor(z)]);
  await setGamepad(page, {});
  await until(page, () => client.controls().move.join() === "0,0");
  await page.getByRole("button", { name: "Build" }).tap();
  await tiltStick(page, [0, 1]);
  await until(page, (z) => client.pose().position[2] > z + 1, z);
});
