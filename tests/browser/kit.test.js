// The kit's identity, notices, pointer lock and effects, on a page that has nothing else.

/* global client, controls, kit */
import assert from "node:assert/strict";
import { test } from "node:test";
import { setGamepad } from "./devices.js";
import { startSite, until, writeGame } from "./harness.js";

const TIMEOUT = { timeout: 400_000 };
const GAME = writeGame({
  "game.js": `
    export const apiVersion = 2;
    export const place = { maxPlayers: 3 };
    export const onJoin = (player, room) => player.id === "eve" && room.reject("unwelcome", "<b>Not</b> today");
    export const onAction = (player, name, args, room) => void player.vignette(...args);`,
  "public/index.html": `<!doctype html>
    <canvas width="400" height="300"></canvas><a id="invite">Invite</a>
    <dialog><form method="dialog"><input /><button>Done</button></form></dialog>
    <script type="module">
      import * as kit from "./v1/kit.js";
      const client = await kit.join({ room: "main" });
      kit.inviteFrom(kit.byId("invite"));
      const controls = new kit.Controls(document.querySelector("canvas"), { fire: ["Press", "PadRT"], zoom: ["RightPress"] });
      controls.on(["KeyC"], () => (controls.wantsMouseLook = true));
      controls.on(["KeyM"], () => document.querySelector("dialog").showModal());
      Object.assign(window, { kit, client, controls });
    </script>`,
});

const playerOf = (page) => until(page, () => window.client?.stats.isLive && client.welcome.playerId);
const notice = (page, text) => page.getByRole("status").getByText(text).waitFor();

/** A window that a page opens starts with a copy of its session's storage, as a duplicated tab does. */
async function duplicate(page) {
  const [copy] = await Promise.all([page.waitForEvent("popup"), page.evaluate(() => void open(location.href))]);
  return copy;
}

test("a reload keeps the player, and a duplicated tab and a shared link each get another", TIMEOUT, async (context) => {
  const site = await startSite(context, GAME);
  const first = await site.open("?room=r&player=ada&quality=low");
  assert.equal(await playerOf(first), "ada");
  assert.equal(new URL(first.url()).search, "?room=r&quality=low");
  assert.equal(await first.getAttribute("#invite", "href"), first.url());
  await first.reload();
  assert.equal(await playerOf(first), "ada");

  const copy = await duplicate(first);
  const copied = await playerOf(copy);
  await copy.reload();
  assert.equal(await playerOf(copy), copied);
  const [invited] = await Promise.all([first.waitForEvent("popup"), first.click("#invite")]);
  assert.equal(new Set([await playerOf(first), copied, await playerOf(invited)]).size, 3);

  // A tab that a phone has discarded comes back with its mark still set, but no other tab has its name.
  await copy.evaluate(() => addEventListener("pagehide", () => sessionStorage.setItem("roomd.identityInUse", "yes")));
  await copy.reload();
  assert.equal(await playerOf(copy), copied);

  const late = await site.open("?room=r");
  await notice(late, "This room is full");
  await late.getByRole("link", { name: "Find another" }).click();
  await until(late, () => window.client?.welcome?.roomId === "main");

  const elsewhere = await site.open("?room=r&player=ada");
  await notice(first, "You are now playing in another tab");
  await first.getByRole("link", { name: "Play here" }).click();
  assert.equal(await playerOf(first), "ada");
  await notice(elsewhere, "You are now playing in another tab");
});

test("a tab gets over a name that is refused, and plays where storage and gamepads are forbidden", TIMEOUT, async (context) => {
  const site = await startSite(context, GAME);
  const page = await site.open(`?player=${"a".repeat(300)}`);
  await notice(page, "a player id is 1 to 64 characters");
  await page.getByRole("link", { name: "Try again" }).click();
  assert.match(await playerOf(page), /^[a-z]+-\d{4}$/);

  const forbid = () => {
    const get = () => {
      throw new DOMException("forbidden", "SecurityError");
    };
    Object.defineProperty(window, "sessionStorage", { get });
    navigator.getGamepads = get;
  };
  const strict = await site.open("?player=ada", undefined, { prepare: (page) => page.addInitScript(forbid) });
  assert.equal(await playerOf(strict), "ada");
});

test("a page says in words that it is refused, that its room's name is wrong, and that its server hangs or is gone", TIMEOUT, async (context) => {
  const site = await startSite(context, GAME);
  await notice(await site.open("?player=eve"), "<b>Not</b> today");
  const page = await site.open("?room=my room");
  await notice(page, "“my room” cannot be a room's name");
  await page.getByRole("link", { name: "Go to the game" }).click();
  await playerOf(page);

  site.signal("SIGSTOP");
  await notice(page, "The room is not answering");
  site.signal("SIGCONT");
  await page.locator(".roomd-notice").waitFor({ state: "hidden" });
  const start = await site.stop();
  await notice(page, "The connection is lost");
  await start();
  await page.locator(".roomd-notice").waitFor({ state: "hidden" });
  await playerOf(page);
});

test("the pointer is locked while the camera wants it, also after a dialog, and no press stays held", TIMEOUT, async (context) => {
  const page = await (await startSite(context, GAME)).open("");
  const isLocked = (expected) => until(page, (expected) => window.isLocked === expected, expected);
  await playerOf(page);
  // The event comes with a frame, by which time a closed dialog has given up the focus too.
  await page.evaluate(() => document.addEventListener("pointerlockchange", () => (window.isLocked = Boolean(document.pointerLockElement))));

  await page.mouse.move(100, 100);
  await page.mouse.down();
  assert.equal(await page.evaluate(() => controls.isHeld("fire")), true);
  await page.mouse.move(700, 450);
  await page.mouse.up();
  assert.equal(await page.evaluate(() => controls.isHeld("fire")), false);

  await page.mouse.move(100, 100);
  const chord = [["down", "right", [false, true]], ["down", "left", [true, true]], ["up", "right", [true, false]], ["up", "left", [false, false]]];
  for (const [change, button, held] of chord) {
    await page.mouse[change]({ button });
    await until(page, ([fire, zoom]) => controls.isHeld("fire") === fire && controls.isHeld("zoom") === zoom, held);
  }

  await page.keyboard.press("c");
  await isLocked(true);
  for (const closing of ["Enter", "Escape"]) {
    await page.keyboard.press("m");
    await isLocked(false);
    await page.keyboard.type("wasd");
    assert.deepEqual(await page.evaluate(() => controls.takeMove()), [0, 0]);
    await page.keyboard.press(closing);
    await isLocked(true);
  }
  assert.equal(await page.inputValue("input"), "wasdwasd");

  await setGamepad(page, { axes: [1, 0, 0.1, 0], pressed: [7] });
  await isLocked(false);
  assert.deepEqual(await page.evaluate(() => [controls.device, controls.takeMove(), controls.rightStick, controls.take("fire")]), ["gamepad", [1, 0], [0, 0], true]);
  await setGamepad(page, {});
  await until(page, () => !controls.isHeld("fire"));
  await page.keyboard.press("w");
  await isLocked(true);

  // This is what the browser does at Escape.
  await page.evaluate(() => document.exitPointerLock());
  await until(page, () => !controls.wantsMouseLook);
});

test("a vignette is eased from one event, and an atlas is laid out from its options and names a frame that fails", TIMEOUT, async (context) => {
  const page = await (await startSite(context, GAME)).open("");
  await playerOf(page);
  const opacityAt = (ms) =>
    page.evaluate((ms) => {
      const veil = document.querySelector(".roomd-vignette");
      Object.assign(veil.getAnimations()[0], { playbackRate: 0, currentTime: ms });
      return Number(getComputedStyle(veil).opacity);
    }, ms);

  await page.evaluate(() => client.act("tint", [0.8, "red", { decaySeconds: 60 }]));
  await until(page, () => document.querySelector(".roomd-vignette").style.color === "red");
  const [start, peak, half, end] = [await opacityAt(0), await opacityAt(80), await opacityAt(30_000), await opacityAt(60_079)];
  assert.ok(start === 0 && peak === 0.8 && half > 0.1 && half < 0.4 && end < 0.001, String([start, peak, half, end]));
  await page.evaluate(() => client.act("tint", [0.5, "red); background: url(//example.test"]));
  await until(page, () => {
    const { opacity, color } = getComputedStyle(document.querySelector(".roomd-vignette"));
    return opacity === "0.5" && color === "rgb(0, 0, 0)";
  });

  const atlas = await page.evaluate(() => {
    // Each frame paints far beyond its own edges.
    const shade = (base) => (pen, { frame }) => Object.assign(pen, { fillStyle: `rgb(${base + frame} 0 0)` }).fillRect(-9999, -9999, 99999, 99999);
    const make = (animations, frameSize = [1000, 8]) => new kit.Atlas({ frameSize, animations });
    const atlas = make({ walk: { frames: 3, fps: 10, draw: shade(10) }, die: { frames: 3, fps: 1, loop: false, draw: shade(20) } });
    const redAt = ([name, seconds]) => atlas.canvas.getContext("2d").getImageData(...atlas.frameAt(name, seconds)).data[0];
    const errorOf = (attempt) => Promise.try(attempt).then(() => "no error", ({ message }) => message);
    return Promise.all([
      [atlas.columns, atlas.rows],
      [["walk", 0], ["walk", 0.25], ["walk", 0.35], ["die", 1], ["die", 99]].map(redAt),
      errorOf(() => make({ run: { frames: 4, draw: (_, { frame }) => frame === 2 && null.x } })),
      errorOf(() => make({ run: { frames: 0, draw() {} } })),
      errorOf(() => make({ run: { frames: 17, draw() {} } }, [1000, 1000])),
      errorOf(() => atlas.frameAt("fly")),
    ]);
  });
  assert.deepEqual(atlas.slice(0, 2), [[4, 2], [10, 12, 10, 21, 22]]);
  [/^frame 2 of `run` cannot be drawn: TypeError/, /`frames` of `run`/, /17 frames of 1000 by 1000 do not fit/, /no `fly`; it has walk, die/].forEach((pattern, at) =>
    assert.match(atlas[2 + at], pattern),
  );
});
