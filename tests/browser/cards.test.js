import assert from "node:assert/strict";
import { test } from "node:test";
import { assertLaidOut, openOnPhone } from "./devices.js";
import { screenshot, startSite, until } from "./harness.js";

const untilSeated = (page, names) =>
  until(page, (names) => [...document.querySelectorAll(".seat p:first-child")].map((name) => name.textContent.replace(" (you)", "")).sort().join() === names, names);

test("a table of the card game waits for four who are there, plays by touch, and shows no hand to a shared link", { timeout: 400_000 }, async (context) => {
  const site = await startSite(context, "examples/cards");
  const gone = await site.open("?player=gone");
  await untilSeated(gone, "gone");
  const ada = await openOnPhone(site, "?player=ada");
  await untilSeated(ada, "ada,gone");
  await gone.close();
  await untilSeated(ada, "ada");
  await Promise.all([ada.waitForEvent("load"), ada.getByRole("link", { name: "New table" }).tap()]);
  await untilSeated(ada, "ada");
  await ada.reload();
  await untilSeated(ada, "ada");

  const pages = [ada];
  for (const player of ["bo", "cy", "di"]) {
    await ada.getByText(`Waiting for ${4 - pages.length} more`).waitFor();
    pages.push(await site.open(`?player=${player}`));
  }
  await untilSeated(ada, "ada,bo,cy,di");
  const choice = ada.locator("#hand .card:enabled").last();
  const card = await choice.textContent();
  await assertLaidOut(ada, "h1, .seat, #status, #hand .card");
  await choice.tap();
  await pages[1].reload();

  for (const page of pages) await page.locator("#table").getByText(card, { exact: true }).waitFor();
  assert.equal(await ada.locator("#hand").getByText(card, { exact: true }).count(), 0);
  assert.equal(await pages[1].locator("#hand .card").count(), 13);
  await screenshot(ada, "cards-phone");
  await screenshot(pages[1], "cards");

  const friend = await site.open(ada.url());
  await friend.getByText("This room is full, or its game has begun").waitFor();
  assert.equal(await friend.locator(".card").count(), 0);
  await site.stop();
  await ada.getByText("The connection is lost").waitFor();
});
