/* global client */
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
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
  edit("game.js", (source) => `${source}${action}\nexport const onCommand = (player) => player.character.set("score", 3);`);
  edit("public/main.js", (source) => `${source.slice(0, -1)}${key}\nwindow.client = client;`);
  await until(page, () => window.client?.act("plant").catch(({ code }) => code === "too_poor"));
  for (const error of site.errors.splice(0)) assert.match(error, /SyntaxError/);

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

test("a page that is still loading at the next save reloads once more, and one that a cache keeps old does not loop", { timeout: 400_000 }, async (context) => {
  const source = (number) => `<h1>${number}</h1><script type="module">import { reloadOnChange } from "./v1/kit.js"; reloadOnChange();</script>`;
  const game = writeGame({ "game.js": "export const apiVersion = 1;", "public/index.html": source(1) });
  const site = await startSite(context, game);
  const save = async (number) => {
    writeFileSync(join(game, "public/index.html"), source(number));
    while ((await (await fetch(site.playUrl)).text()) !== source(number)) await sleep(50);
  };
  const prepare = (page) => page.route("**/v1/kit.js", (route) => save(2).then(() => route.fallback()), { times: 1 });
  const page = await site.open("", undefined, { prepare });
  await page.getByRole("heading", { name: "2" }).waitFor();

  const old = await fetch(site.playUrl);
  const cached = { headers: Object.fromEntries(old.headers), body: await old.text() };
  let loads = 0;
  await page.route(new URL(site.playUrl).href, (route) => (route.request().method() === "GET" ? (loads++, route.fulfill(cached)) : route.fallback()));
  await Promise.all([page.waitForEvent("load"), save(3)]);
  for (let polls = 0; polls < 2; polls++) await page.waitForResponse((response) => response.request().method() === "HEAD");
  assert.equal(loads, 1);
});
