import assert from "node:assert/strict";
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { startSite, until } from "./harness.js";

const TIMEOUT = { timeout: 400_000 };

test("the starter's page plays, and takes the tutorial's edits while it is open", TIMEOUT, async (context) => {
  const game = mkdtempSync(join(tmpdir(), "roomd-starter-"));
  cpSync(new URL("../../games/starter", import.meta.url), game, { recursive: true });
  // Neither a coin underfoot nor the round's end may change the score.
  const rules = readFileSync(join(game, "game.js"), "utf8");
  writeFileSync(join(game, "game.js"), rules.replace("REACH = 0.8", "REACH = -1").replace("SECONDS = 60", "SECONDS = 3600"));
  const site = await startSite(context, game);
  context.after(() => rmSync(game, { recursive: true }));
  const page = await site.open("?player=ada");
  await page.getByText(/^Round \d+ · \d+ s/).waitFor();
  await page.getByText("ada: 0").waitFor();

  const tutorial = readFileSync(new URL("../../docs/tutorial.md", import.meta.url), "utf8");
  const [action, key] = [...tutorial.matchAll(/```js\n(.*?)```/gs)].map((block) => block[1]);
  appendFileSync(join(game, "public/main.js"), `${key}\nwindow.client = client;`);
  appendFileSync(join(game, "game.js"), `${action}\nexport const onCommand = (player) => player.character.set("score", 3);`);
  await until(page, () => window.client?.act("plant").catch(({ code }) => code === "too_poor"));
  await until(page, () => window.client?.command("cheat") || document.querySelector("#scores").textContent === "ada: 3");
  await page.keyboard.press("Space");
  await page.getByText("ada: 2").waitFor();

  const [startX] = await page.evaluate(() => window.client.pose().position);
  await page.keyboard.down("d");
  await until(page, (startX) => window.client.pose().position[0] > startX + 1, startX);
});

test("four pages of the card game meet by quick-match, and all see a card that one plays", TIMEOUT, async (context) => {
  const site = await startSite(context, "examples/cards");
  const pages = [];
  for (const player of ["ada", "bo", "cy", "di"]) {
    pages.push(await site.open(`?player=${player}`));
    await pages.at(-1).getByText(`${player} · 0 won`).waitFor();
  }
  const choice = pages[0].locator("#hand .card:enabled").first();
  const card = await choice.textContent();
  await choice.click();
  await pages[1].reload();

  for (const page of pages) await page.locator("#table").getByText(card, { exact: true }).waitFor();
  assert.equal(await pages[0].locator("#hand").getByText(card, { exact: true }).count(), 0);
});
