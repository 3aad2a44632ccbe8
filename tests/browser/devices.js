// A phone, a French keyboard and a gamepad, for a Playwright page.

import assert from "node:assert/strict";

const PHONE = { width: 390, height: 750 };

/** Opens a page on a phone. The page gets `fingers`, which touch it through Chromium's own input. */
export async function openOnPhone(site, path, viewport = PHONE) {
  const page = await site.open(path, viewport, { hasTouch: true, isMobile: true });
  const session = await page.context().newCDPSession(page);
  const send = (type, points) => session.send("Input.dispatchTouchEvent", { type, touchPoints: points.map(([x, y], id) => ({ x, y, id })) });
  const fingers = {
    down: (...points) => send("touchStart", points),
    move: (...points) => send("touchMove", points),
    up: () => send("touchEnd", []),
  };
  return Object.assign(page, { fingers });
}

export async function middleOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** Holds the stick at full tilt, and gives where the thumb is. */
export async function tiltStick(page, [right, down]) {
  const stick = page.locator(".roomd-stick");
  await stick.waitFor();
  const [x, y] = await middleOf(stick);
  const thumb = [x + 50 * right, y + 50 * down];
  await page.fingers.down([x, y]);
  await page.fingers.move(thumb);
  return thumb;
}

/** Fails unless each of these is shown whole on the screen, and none covers another. */
export async function assertLaidOut(page, selector) {
  const { width, height } = page.viewportSize();
  const boxes = await page.locator(selector).evaluateAll((parts) =>
    parts.filter((part) => part.checkVisibility()).map((part) => ({ name: part.outerHTML.slice(0, 60), ...part.getBoundingClientRect().toJSON() })),
  );
  assert.ok(boxes.length > 1, `nothing to compare for ${selector}`);
  for (const [at, box] of boxes.entries()) {
    assert.ok(box.left >= 0 && box.top >= 0 && box.right <= width && box.bottom <= height, `off the screen: ${JSON.stringify(box)}`);
    for (const other of boxes.slice(at + 1)) {
      const isApart = box.right <= other.left + 1 || other.right <= box.left + 1 || box.bottom <= other.top + 1 || other.bottom <= box.top + 1;
      assert.ok(isApart, `${box.name} covers ${other.name}`);
    }
  }
}

/** Gives `down` and `up` for a key of an AZERTY keyboard, by the letter that is printed on it. */
export async function azerty(page) {
  const session = await page.context().newCDPSession(page);
  const codes = { a: "KeyQ", z: "KeyW", q: "KeyA", w: "KeyZ" };
  const send = (type) => (key, { ctrl = false } = {}) =>
    session.send("Input.dispatchKeyEvent", { type, key, code: codes[key] ?? `Key${key.toUpperCase()}`, modifiers: ctrl ? 2 : 0 });
  return { down: send("rawKeyDown"), up: send("keyUp") };
}

/** Chromium cannot be given a gamepad from outside, so this stands in for `navigator.getGamepads`. */
export function setGamepad(page, { axes = [0, 0, 0, 0], pressed = [] }) {
  const buttons = Array.from({ length: 16 }, (_, at) => ({ pressed: pressed.includes(at) }));
  return page.evaluate((pad) => void (navigator.getGamepads = () => [null, pad]), { mapping: "standard", axes, buttons });
}
