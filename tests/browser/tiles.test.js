/* global client */
import assert from "node:assert/strict";
import { test } from "node:test";
import { startSite, until } from "./harness.js";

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
