import assert from "node:assert/strict";
import { test } from "node:test";
import { startSite } from "./harness.js";

const MARKUP = "<img src=x onerror=alert(1)>";

test("the status page asks for its token, finds the rooms in trouble, and keeps players' text as text", async (context) => {
  const site = await startSite(context, "tests/browser/chatty", ["--allow-faults", "--set", "auth.admin_token=sesame"]);
  const players = await site.open("v1/client.js");
  await players.evaluate((name) => {
    const join = (room) => new WebSocket(`ws://${location.host}/v1/rooms/${room}/join?player=${encodeURIComponent(room === "meadow" ? name : "ada")}`);
    globalThis.sockets = ["arena", "cellar", "harbour", "meadow", "tower"].map(join);
  }, MARKUP);
  const page = await site.open(site.adminUrl, { width: 1280, height: 860 });
  await page.getByLabel("Admin token").fill("sesame");
  await page.getByText("Sign in").click();
  const room = (id) => page.locator("#rooms tr", { has: page.getByRole("button", { name: id }) });

  await room("meadow").getByLabel("Fault…").selectOption("lose_colliders");
  await room("tower").getByLabel("Fault…").selectOption("poison");

  await room("meadow").getByText("players fall through").waitFor();
  await room("tower").getByText("quarantined", { exact: true }).waitFor();
  await room("tower").getByText(/quarantined for \d+ s more/).waitFor();
  await page.locator("#timeline").getByText("the fault poison is in force").first().waitFor();
  assert.deepEqual((await page.locator("#rooms .link").allTextContents()).slice(0, 2), ["meadow", "tower"]);
  await room("meadow").getByRole("button", { name: "meadow" }).click();
  await page.locator("#log").getByText(`${MARKUP} has joined`).waitFor();
  assert.equal(await page.locator("img").count(), 0);
  if (process.env.ROOMD_SCREENSHOT) await page.screenshot({ path: process.env.ROOMD_SCREENSHOT });

  await room("arena").getByRole("button", { name: "Move" }).click();
  await page.locator("#timeline").getByText("(move)").waitFor();
  await page.locator("#instances").getByRole("button", { name: "Drain" }).first().click();
  await page.getByText(/Done: instances.*drain/).waitFor();
  await page.getByLabel("Room or player").fill(MARKUP);
  await room("arena").waitFor({ state: "detached" });
  assert.deepEqual(await page.locator("#rooms .link").allTextContents(), ["meadow"]);
});
