// The correspondence example: its page, and its backend, which verifies with `standardwebhooks`.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openOnPhone } from "./devices.js";
import { screenshot, startBackend, startSite } from "./harness.js";
import { openStatus, order } from "./status-page.js";

const GAME = "examples/correspondence";
const BACKEND_PORT = "24220";
const BACKEND = `http://127.0.0.1:${BACKEND_PORT}`;
const SETTINGS = ["--config", `${GAME}/roomd.toml`, "--set", `endpoints.backend.url=${BACKEND}/webhooks`, "--set", "room.idle_ms=0"];
const MARKUP = "<b>Zoë</b>";

const startOwnBackend = (context, site, env = {}) =>
  startBackend(context, GAME, { PORT: BACKEND_PORT, ROOMD_ADMIN_URL: site.adminUrl, RESULTS_FILE: join(site.folder, "results"), ...env });

async function eventually(ask) {
  for (let tries = 0; tries < 600; tries++) {
    const answer = await ask();
    if (answer) return answer;
    await sleep(100);
  }
  assert.fail(`timed out waiting for ${ask}`);
}

const askBackend = async (path, body) => (await fetch(BACKEND + path, body && { method: "POST", body: JSON.stringify(body) })).json();
const firstResult = () => eventually(async () => (await askBackend("/results")).results[0]);
const shows = (page, text) => page.getByRole("status").getByText(text).waitFor();

async function signIn(site, name, path = "") {
  const page = await openOnPhone(site, path);
  await page.getByLabel("Your name").fill(name);
  await page.keyboard.press("Enter");
  return page;
}

test("two play from the lobby through a kill while a third watches, and the backend gets the result and the ratings", async (context) => {
  const site = await startSite(context, GAME, SETTINGS);
  await startOwnBackend(context, site);
  const ada = await signIn(site, "ada");
  await ada.getByRole("button", { name: "New game" }).click();
  await shows(ada, "Waiting for an opponent");
  const room = new URL(await ada.getByLabel("Invite").inputValue()).searchParams.get("room");
  const zoe = await signIn(site, MARKUP);
  await zoe.getByRole("link", { name: "Join" }).click();
  await shows(zoe, "ada is to move");
  const cy = await signIn(site, "cy");
  await cy.getByText(`ada (1200) against ${MARKUP} (1200)`).waitFor();
  await screenshot(cy, "correspondence-lobby");
  await cy.getByRole("link", { name: "Watch" }).click();
  await ada.getByText("1 watching").waitFor();

  for (const [turn, column] of [1, 1, 2, 2, 3, 3, 4].entries()) {
    if (turn === 3) await site.killOwnerOf(room);
    if (turn === 5) await zoe.reload();
    if (turn === 6) await screenshot(ada, "correspondence-match");
    await [ada, zoe][turn % 2].getByRole("button", { name: `Column ${column}` }).tap();
  }

  for (const page of [ada, zoe, cy]) await shows(page, "ada has won with four in a row");
  const { roomId, winner, players } = await firstResult();
  assert.deepEqual({ roomId, winner, players }, { roomId: room, winner: "ada", players: ["ada", MARKUP] });
  for (const [player, rating] of [["ada", 1216], [MARKUP, 1184]]) {
    await eventually(async () => (await askBackend(`/rating?${new URLSearchParams({ player })}`)).result.rating === rating);
  }
});

test("the clock of a game that the backend has arranged runs out while no one is there, and a player who comes back is told", async (context) => {
  const site = await startSite(context, GAME, SETTINGS);
  await startOwnBackend(context, site);
  const { roomId } = await askBackend("/games", { players: ["ada", "bob"], moveMs: 3000 });
  await shows(await signIn(site, "eve", `?room=${roomId}`), "This game is for two other players");
  await shows(await signIn(site, "eve", "?room=misspelt"), "there never was one");
  const ada = await signIn(site, "ada", `?room=${roomId}`);
  await shows(ada, "Waiting for an opponent");
  await ada.goto("about:blank");
  const bob = await signIn(site, "bob", `?room=${roomId}`);
  await bob.getByText("bob (1200)").waitFor();
  await bob.close();

  assert.equal((await firstResult()).how, "time");
  await ada.goBack();
  await ada.reload();
  await shows(ada, "bob has won on time");
  assert.deepEqual((await site.admin("/v1/rooms")).rooms.map((room) => room.roomId).sort(), [roomId, "profile.ada", "profile.bob"].sort());
});

test("a resignation that a backend with the wrong secret refuses shows on the status page, and is sent again from there", async (context) => {
  const site = await startSite(context, GAME, [...SETTINGS, "--set", "mail.retry_ms=1000"]);
  const stopBackend = await startOwnBackend(context, site, { WEBHOOK_SECRET: "whsec_d3Jvbmc=" });
  const ada = await signIn(site, "ada");
  await ada.getByRole("button", { name: "New game" }).click();
  ada.on("dialog", (dialog) => dialog.accept());
  await ada.getByRole("button", { name: "Resign" }).click();
  await shows(ada, "This game was called off");

  const status = await openStatus(site);
  const failed = status.locator("#mail tr", { hasText: "room.closed" });
  await failed.getByText("it answered 401").waitFor();
  await screenshot(status, "mail");
  await stopBackend();
  await startOwnBackend(context, site);
  await order(failed, "Retry…");

  assert.equal((await firstResult()).how, "unplayed");
  await failed.waitFor({ state: "detached" });
});
