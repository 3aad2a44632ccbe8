// What the status page's tests share.

import { until } from "./harness.js";

const VIEWPORT = { width: 1280, height: 1000 };

/** Opens a socket for each `[room, player]`. Gives the page that holds them, as `sockets`. */
export async function seat(site, seats) {
  const players = await site.open("v1/client.js");
  await players.evaluate(async (seats) => {
    globalThis.sockets ??= [];
    for (const [room, player] of seats) {
      const socket = new WebSocket(`ws://${location.host}/v1/rooms/${room}/join?player=${encodeURIComponent(player)}`);
      globalThis.sockets.push(socket);
      await new Promise((resolve, reject) => Object.assign(socket, { onmessage: resolve, onclose: reject }));
    }
  }, seats);
  return players;
}

export const openStatus = (site, address = "") => site.open(site.adminUrl + address, VIEWPORT);

export async function signIn(page, token) {
  await page.getByLabel("Admin token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
}

export const roomRow = (page, id) => page.locator("#rooms tr", { has: page.getByRole("link", { name: id, exact: true }) });

/** Waits until the table has these rooms, and no others. */
export const untilListed = (page, ids) => until(page, (ids) => [...document.querySelectorAll("#rooms .link")].map((link) => link.text).join() === ids.join(), ids);

/** Presses a button that opens a dialog, gives its field a value, and confirms. */
export async function order(within, label, value) {
  await within.getByRole("button", { name: label, exact: true }).click();
  const dialog = within.page().getByRole("dialog");
  if (value && label === "Fault…") await dialog.getByRole("combobox").selectOption(value);
  else if (value) await dialog.locator("input, textarea").fill(value);
  await dialog.locator("button.danger").click();
  await dialog.waitFor({ state: "detached" });
}

/** Whether all of an element is inside the window, with nothing over its middle. */
export function isInView(locator) {
  return locator.evaluate((element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const isInside = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
    return isInside && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });
}
