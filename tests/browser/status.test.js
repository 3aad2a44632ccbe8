// The status page's orders, search and sign-in.

import assert from "node:assert/strict";
import { appendFileSync, cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { screenshot, startSite, until } from "./harness.js";
import { openStatus, order, roomRow, seat, signIn, untilListed } from "./status-page.js";

const GAME = "tests/browser/chatty";
const MARKUP = "<img src=x onerror=alert(1)>";
const CLUSTER_SECRET = ["--set", "auth.cluster_secret=0123456789abcdef0123456789abcdef"];

const audited = (site) => site.events.filter((event) => event.event === "admin_action");

test("trouble comes first and only while it lasts, orders ask first, and players' text stays text", async (context) => {
  const site = await startSite(context, GAME, ["--allow-faults"]);
  await seat(site, [["arena", "ada"], ["cellar", "ada"], ["meadow", MARKUP], ["tower", "ada"]]);
  const page = await openStatus(site);
  const [meadow, tower] = [roomRow(page, "meadow"), roomRow(page, "tower")];

  await meadow.getByRole("button", { name: "Fault…" }).click();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Escape");
  await page.locator("#instances").getByRole("button", { name: "Drain…" }).first().click();
  await page.keyboard.press("Enter");
  await order(meadow, "Fault…", "lose_colliders");
  await meadow.getByText("players fall through").waitFor();
  assert.equal(audited(site).length, 1, "only the confirmed order was sent");

  await order(tower, "Fault…", "poison");
  await tower.getByText(/quarantined for \d+ s more/).waitFor();
  await page.locator("#timeline").getByText("the fault poison is in force").first().waitFor();
  await until(page, () => [...document.querySelectorAll("#rooms .link")].slice(0, 2).every((link) => /meadow|tower/.test(link.text)));
  await meadow.getByRole("link").click();
  await page.locator("#panel").getByText(`${MARKUP} has joined`).waitFor();
  await screenshot(page, "trouble");
  await page.locator("#panel").getByRole("link", { name: MARKUP }).click();
  await page.locator("#panel").getByText("connected").waitFor();
  assert.equal(await page.locator("img").count(), 0);
  await page.keyboard.press("Escape");
  await page.locator("#panel").waitFor({ state: "hidden" });

  await order(tower, "Fault…", "clear");
  await tower.getByRole("button", { name: "Release" }).click();
  await tower.locator(".bad:empty").waitFor({ state: "attached" });
  await order(roomRow(page, "cellar"), "Fault…", "slow_ticks");
  await roomRow(page, "cellar").getByText(/slow: a tick takes|throttled/).waitFor();

  await roomRow(page, "arena").getByRole("button", { name: "Move" }).click();
  await page.locator("#timeline").getByText("(move)").waitFor();
  await order(page.locator("#instances tr", { hasText: "ready" }).first(), "Drain…");
  await page.locator("#notice").getByText("is draining").waitFor();
  await page.getByRole("button", { name: "Drain edge…" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Drain" }).click();
  await page.getByRole("dialog").getByText("this edge launches the instances").waitFor();
});

test("a canary gets a share, is blocked, and a room that it touched is rewound and mended", async (context) => {
  const site = await startSite(context, GAME, CLUSTER_SECRET);
  const players = await seat(site, ["arena", "cellar", "forest", "garden", "tower"].map((room) => [room, "ada"]));
  const stable = (await site.admin("/v1/versions")).versions[0].gameVersion;
  const next = join(site.folder, "chatty");
  cpSync(GAME, next, { recursive: true });
  appendFileSync(join(next, "game.js"), "export const onLoad = (room) => void (room.state.joins = 'spoilt');");
  await site.startInstance(next);
  const page = await openStatus(site);
  const panel = page.locator("#panel");
  const canary = page.locator("#versions tr", { hasNotText: stable });
  const stateOf = async (room) => (await site.admin(`/v1/rooms/${room}/state`)).state;

  await order(canary, "Share…", "50");
  await canary.getByRole("button", { name: "Guard" }).click();
  await canary.getByText("canary at 50%, guarded").waitFor();
  await canary.getByRole("link").click();
  const touched = await panel.getByRole("link").first().textContent();
  await panel.getByRole("link", { name: touched }).click();
  await panel.getByRole("button", { name: "Rewind…" }).waitFor();
  await screenshot(page, "status");
  await order(canary, "Block…");
  await canary.getByText("blocked by an operator").waitFor();
  await roomRow(page, touched).getByText(stable).waitFor();
  assert.deepEqual(await stateOf(touched), { joins: "spoilt" });

  await order(panel.locator("tr", { hasText: "before" }).last(), "Rewind…");
  assert.deepEqual(await stateOf(touched), { joins: 1 });
  await panel.getByRole("button", { name: "State…" }).click();
  await page.getByLabel("room.state").fill('{"joins": 7');
  await page.getByRole("button", { name: "Replace" }).click();
  await page.getByRole("dialog").getByText("that is not JSON").waitFor();
  await page.getByLabel("room.state").pressSequentially("}");
  await screenshot(page, "state");
  await page.getByRole("button", { name: "Replace" }).click();
  await page.locator("#notice").getByText("has the new state").waitFor();
  assert.deepEqual(await stateOf(touched), { joins: 7 });
  assert.ok(await players.evaluate(() => globalThis.sockets.every((socket) => socket.readyState === WebSocket.OPEN)));
});

test("a wrong token shows, a role limits the orders, and a player who has left is found, banned and erased", async (context) => {
  const secrets = mkdtempSync(join(tmpdir(), "roomd-tokens-"));
  context.after(() => rmSync(secrets, { recursive: true }));
  writeFileSync(join(secrets, "tokens"), "wall viewer look\nsupport backend sesame\n");
  const site = await startSite(context, GAME, [...CLUSTER_SECRET, "--allow-faults", "--set", `auth.admin_tokens_file=${join(secrets, "tokens")}`]);
  const players = await seat(site, [["arena", "Ada/Lovelace?"], ["cellar", "bob"]]);
  const page = await openStatus(site);
  const panel = page.locator("#panel");

  await signIn(page, "sésame");
  await page.getByText("a token has only ASCII").waitFor();
  await signIn(page, "wrong");
  await page.getByRole("alert").getByText("that admin token is not known").waitFor();
  await screenshot(page, "sign-in");
  await signIn(page, " “look” ");
  await page.getByText("wall, viewer").waitFor();
  await page.reload();
  await roomRow(page, "arena").getByRole("link").click();
  await panel.getByRole("link", { name: "Ada/Lovelace?" }).waitFor();
  assert.deepEqual(await page.getByRole("button").allTextContents(), ["Sign out", "State…", "Close"]);
  await page.getByRole("button", { name: "Sign out" }).click();
  await signIn(page, "sesame");

  await page.getByLabel("Room or player").fill("bob");
  await untilListed(page, ["cellar"]);
  await players.evaluate(() => globalThis.sockets[0].close(1000));
  await page.getByLabel("Room or player").fill("lovel");
  await page.locator("#matches").getByRole("link", { name: "Ada/Lovelace?" }).click();
  await panel.getByText("1000").waitFor();
  await order(panel, "Ban…", "3600");
  await panel.getByText("Banned until").waitFor();
  await screenshot(page, "player");
  await panel.getByRole("button", { name: "Unban" }).click();
  await order(panel, "Erase…");
  await panel.getByText("Erased, as asked").waitFor();
  await panel.getByText("No sessions").waitFor();

  await page.getByLabel("Room or player").fill("bob");
  await page.locator("#matches").getByRole("link", { name: "bob" }).click();
  await order(panel, "Kick…", "be nice");
  await until(players, () => globalThis.sockets[1].readyState === WebSocket.CLOSED);
  await panel.getByText("4007 be nice").waitFor();
});
