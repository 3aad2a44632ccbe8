// The status page on a bad day, and with many rooms.

import assert from "node:assert/strict";
import { test } from "node:test";
import { WebSocket } from "ws";
import { screenshot, startSite, until } from "./harness.js";
import { isInView, openStatus, order, roomRow, seat, untilListed } from "./status-page.js";

const GAME = "tests/browser/chatty";

const untilHealthy = (page) => until(page, () => !document.querySelector("#alarms li, .stale"));

test("a frozen edge and a dead one dim the page, and its age stays in view", async (context) => {
  const site = await startSite(context, GAME);
  await seat(site, [["arena", "ada"]]);
  const page = await openStatus(site);
  await roomRow(page, "arena").getByText("running").waitFor();
  await screenshot(page, "healthy");
  const alarm = page.locator("#alarms li");

  site.signal("SIGSTOP");
  await alarm.getByText(/This page is out of date.* up to \d+ s old/).waitFor();
  await until(page, () => !document.querySelector("section:not(.stale)"));
  site.signal("SIGCONT");
  await untilHealthy(page);

  site.signal("SIGKILL");
  await alarm.getByText(/the edge does not answer.* up to \d+ s old/).waitFor();
  await page.locator("#rooms-section.stale .age").getByText(/\d+ s old/).waitFor();
  await screenshot(page, "dead-edge");
  await page.setViewportSize({ width: 1280, height: 300 });
  await page.locator("#timeline").scrollIntoViewIfNeeded();
  assert.ok((await page.evaluate(() => scrollY)) > 100);
  assert.ok(await isInView(alarm));
});

test("a frozen instance and a fleet that takes no room are shown, and a room that does not exist is no alarm", async (context) => {
  const site = await startSite(context, GAME, ["--set", "lease.ttl_ms=8000"]);
  const page = await openStatus(site, "#room=nowhere");
  await page.locator("#panel .warn").getByText("nowhere").waitFor();
  await untilHealthy(page);

  const [{ pid }] = (await site.admin("/v1/instances")).instances;
  process.kill(pid, "SIGSTOP");
  await page.getByText("it answers no probe").waitFor();
  process.kill(pid, "SIGCONT");
  await order(page.locator("#versions"), "Block…");
  await page.locator("#alarms").getByText("No new room can start").waitFor();
  await order(page.locator("#versions"), "Unblock…");
  await untilHealthy(page);
});

test("a PostgreSQL outage is shown, with the rooms that play on", async (context) => {
  const site = await startSite(context, GAME, [], { onPostgres: true });
  await seat(site, [["arena", "ada"]]);
  const page = await openStatus(site, "#room=arena");
  await page.locator("#panel").getByText("ada has joined").waitFor();

  site.postgres("freeze");
  await page.locator("#alarms").getByText(/without the store for \d+ s/).waitFor();
  await page.getByText("as their instances know them").waitFor();
  await page.locator("#panel.stale .age").getByText(/s old: the store is away/).waitFor();
  await page.locator("#versions-section:not(.stale)").waitFor();
  await screenshot(page, "store-outage");
  await untilListed(page, ["arena"]);
  await until(page, () => [...document.querySelectorAll("section.stale")].map((part) => part.id).sort().join() === "mail-section,timeline-section");

  site.postgres("thaw");
  await untilHealthy(page);
  site.postgres("crash");
  await page.locator("#alarms").getByText("without the store").waitFor();
  site.postgres("up");
  await untilHealthy(page);
});

test("of 300 rooms the costliest is first, any is found, and a reload keeps the room and the search", async (context) => {
  const limits = ["edge.new_rooms_per_minute=1000", "balance.max_load_pct=0"].flatMap((setting) => ["--set", setting]);
  const site = await startSite(context, "tests/browser/uneven", ["--allow-faults", ...limits]);
  const longest = "W".repeat(64);
  for (const room of [longest, ...Array.from({ length: 299 }, (_, number) => `room-${number}`)]) {
    const socket = new WebSocket(new URL(`v1/rooms/${room}/join?player=ada`, site.playUrl));
    await new Promise((resolve, reject) => socket.on("message", resolve).on("close", reject).on("error", reject));
  }
  const page = await openStatus(site);

  await page.getByText("275 more").waitFor();
  await until(page, () => document.querySelector("#rooms .link").textContent === "room-287");
  await page.locator("#rooms .link").last().click();
  const line = page.locator("#panel li", { hasText: "room running" }).first();
  assert.ok(await isInView(line));
  await screenshot(page, "many-rooms");

  await page.getByLabel("Room or player").fill("www");
  await untilListed(page, [longest]);
  await roomRow(page, longest).getByRole("link").click();
  await page.reload();
  await line.waitFor();
  await untilListed(page, [longest]);
  assert.equal(await page.locator("#panel-title").textContent(), `Room ${longest}`);
  assert.equal(await page.getByLabel("Room or player").inputValue(), "www");
  assert.ok(await isInView(roomRow(page, longest).getByRole("button", { name: "Fault…" })));
  assert.ok(await isInView(page.getByRole("button", { name: "Close" })));
  await screenshot(page, "long-id");
});
