/* global client */
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertLaidOut, openOnPhone, tiltStick } from "./devices.js";
import { recordMessages, screenshot, startSite, until, writeGame } from "./harness.js";

test("the starter plays by touch and keys, takes the tutorial's edits while it is open, and outlives a broken one", { timeout: 400_000 }, async (context) => {
  // Neither a coin underfoot nor the round's end may change the score.
  const game = writeGame({ "game.js": (rules) => rules.replace("REACH = 0.8", "REACH = -1").replace("SECONDS = 60", "SECONDS = 3600") }, "games/starter");
  const edit = (path, change) => writeFileSync(join(game, path), change(readFileSync(join(game, path), "utf8")));
  const site = await startSite(context, game);
  const page = await openOnPhone(site, "?player=ada");
  await page.getByText(/^Round \d+ · \d+ s/).waitFor();
  await page.getByText("ada: 0").waitFor();

  const broken = page.waitForEvent("pageerror");
  edit("public/main.js", (source) => `${source}\n}`);
  assert.equal((await broken).name, "SyntaxError");
  const tutorial = readFileSync(new URL("../../docs/tutorial.md", import.meta.url), "utf8");
  const [action, key] = [...tutorial.matchAll(/```js\n(.*?)```/gs)].map((block) => block[1]);
  // The broken page must first learn which version it is.
  await page.waitForResponse((response) => response.request().method() === "HEAD");
  edit("game.js", (source) => `${source}${action}\nexport const onCommand = (player) => player.character.set("score", 3);`);
  edit("public/main.js", (source) => `${source.slice(0, -1)}${key}\nwindow.client = client;`);
  await until(page, () => window.client?.act("plant").catch(({ code }) => code === "too_poor"));
  for (const error of site.errors.splice(0)) assert.match(error || "SyntaxError", /SyntaxError/);

  await until(page, () => window.client?.command("cheat") || document.querySelector("#scores").textContent === "ada: 3");
  await page.getByRole("button", { name: "Plant" }).tap();
  await page.getByText("ada: 2").waitFor();
  await assertLaidOut(page, "h1, #status, canvas, #scores, small, .roomd-stick, .roomd-button");
  await screenshot(page, "starter-phone");
  const [startX] = await page.evaluate(() => client.pose().position);
  await recordMessages(page);
  await page.keyboard.press("Space");
  await until(page, () => window.said.includes("A hedge grows there already"));
  await page.getByText("ada: 2").waitFor();

  // A key has put the stick away, and a touch brings it back.
  await page.getByRole("heading").tap();
  await tiltStick(page, [1, 0]);
  await until(page, (startX) => client.pose().position[0] > startX + 1, startX);
  await page.fingers.up();
  await page.keyboard.down("a");
  await until(page, (startX) => client.pose().position[0] < startX, startX);
});
