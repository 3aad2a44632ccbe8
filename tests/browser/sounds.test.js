// A room's sounds in a page. Most of these render them offline, and look at the samples.

/* global client, context, kit, sound */
import assert from "node:assert/strict";
import { test } from "node:test";
import { startSite, until, writeGame } from "./harness.js";

const TIMEOUT = { timeout: 400_000 };
const RATE = 48_000;

/** Mono, 16 bits. */
function wav(samples) {
  const header = Buffer.from("524946460000000057415645666d7420100000000100010080bb000000770100020010006461746100000000", "hex");
  header.writeUInt32LE(36 + 2 * samples.length, 4);
  header.writeUInt32LE(2 * samples.length, 40);
  return Buffer.concat([header, Buffer.from(Int16Array.from(samples, (sample) => Math.round(32767 * sample)).buffer)]);
}

const silence = (seconds) => Array(Math.round(seconds * RATE)).fill(0);
/** It starts and ends at a crest, so that a cut there clicks. */
const hum = Array.from({ length: 0.31 * RATE }, (_, at) => 0.5 * Math.cos((2 * Math.PI * 203 * at) / RATE));
const STEP_MAX = (0.5 * 2 * Math.PI * 203) / RATE;

const GAME = writeGame({
  "game.js": `
    export const apiVersion = 1;
    export const place = { terrain: { kind: "tilemap", tiles: {} } };
    export const tileAt = () => null;
    export const onSoundEnd = ({ clip }, room) => room.emit("ended", clip);
    export function onAction({ character }, clip, { loop, aside }, room) {
      const [x, y, z] = character.position;
      return room.playSound(clip, { loop, object: aside === undefined ? undefined : room.spawn({ position: [x + aside, y, z] }) });
    }`,
  "public/hum.wav": wav([...silence(0.025), ...hum, ...silence(0.045)]),
  "public/level.wav": wav(Array(RATE / 2).fill(0.5)),
  "public/index.html": `<script type="module">
    import { connect, playSounds } from "./v1/client.js";
    import * as kit from "./v1/kit.js";
    const client = connect({ room: location.search.slice(1), player: "ada" });
    client.on("event", ({ name, data }) => name === "ended" && (window.ended = data));
    await client.ready;
    Object.assign(window, { client, kit, playSounds });
  </script>`,
});

async function openRoom(site, room, options) {
  const page = await site.open(`?${room}`, undefined, options);
  await until(page, () => window.client);
  return page;
}

/** Gives a page whose `sound` plays into two seconds that are rendered offline. It counts the sounds that have `started` and `stopped`. */
async function openOffline(site, room, options) {
  const page = await openRoom(site, room, options);
  await page.evaluate((rate) => {
    window.context = new OfflineAudioContext(2, 2 * rate, rate);
    window.sound = new kit.Sound(client, { "level.wav": "level.wav" }, context);
    for (const [method, count] of [["start", "started"], ["stop", "stopped"]]) {
      const original = AudioBufferSourceNode.prototype[method];
      window[count] = 0;
      AudioBufferSourceNode.prototype[method] = function (...args) {
        window[count]++;
        original.apply(this, args);
      };
    }
  }, RATE);
  return page;
}

/** Shows the scene until so many sounds have started, and gives the left and the right channel. */
async function render(page, count, camera) {
  await until(page, ([count, camera]) => sound.update(camera) || window.started >= count, [count, camera]);
  return page.evaluate(async () => {
    const rendered = await context.startRendering();
    return [0, 1].map((channel) => Array.from(rendered.getChannelData(channel)));
  });
}

test("a loop that is still being made starts when the scene shows, and has no gap or click; an earlier one-shot is dropped", TIMEOUT, async (context) => {
  let asked = 0;
  const prepare = (page) => page.route("**/hum.wav", (route) => (++asked < 3 ? route.fulfill({ status: 202, headers: { "retry-after": "0" } }) : route.fallback()));
  const page = await openOffline(await startSite(context, GAME), "r", { prepare });
  await page.evaluate(() => Promise.all([client.act("level.wav", {}), client.act("hum.wav", { loop: true })]));
  assert.equal(await until(page, () => window.ended), "level.wav", "the room learns the length of a clip that is not played");
  assert.equal(await page.evaluate(() => window.started), 0);

  const [left] = await render(page, 1);

  // After the fade-in, these are seven turns of the loop.
  const samples = left.slice(0.15 * RATE);
  const largestStep = samples.reduce((largest, sample, at) => Math.max(largest, Math.abs(sample - (samples[at - 1] ?? sample))), 0);
  const peaks = Array.from({ length: samples.length / 240 }, (_, at) => Math.max(...samples.slice(240 * at, 240 * at + 240).map(Math.abs)));
  context.diagnostic(`largest step ${largestStep}, the tone's own ${STEP_MAX}; quietest 5 ms ${Math.min(...peaks)}`);
  assert.ok(largestStep < 1.5 * STEP_MAX, `a click of ${largestStep}`);
  assert.ok(Math.min(...peaks) > 0.3, `a gap, at ${Math.min(...peaks)}`);
  assert.deepEqual([asked, await page.evaluate(() => window.started)], [3, 1]);
});

test("a sound beside a 2D character plays at full gain on its side, and in 3D the camera hears it", TIMEOUT, async (context) => {
  const site = await startSite(context, GAME);
  const hear = async (room, aside, camera) => {
    const page = await openOffline(site, room);
    await page.evaluate((aside) => client.act("level.wav", { aside, loop: true }), aside);
    // The middle of the loop's first turn is clear of both its fade-in and its crossfade.
    const [left, right] = (await render(page, 1, camera)).map((channel) => channel[0.3 * RATE] / 0.5);
    return { gain: Math.round(100 * Math.hypot(left, right)) / 100, side: Math.sign(right - left) };
  };
  assert.deepEqual(await hear("a", 1), { gain: 1, side: 1 });
  assert.deepEqual(await hear("b", -3), { gain: 1, side: -1 });
  assert.deepEqual(await hear("c", 20), { gain: 0.2, side: 1 });
  assert.deepEqual(await hear("d", 20, { position: [19, 0, 0], rotation: [0, 1, 0, 0] }), { gain: 1, side: -1 });
});

test("sound starts with the first tap, a loop plays on through a move, and nothing piles up while audio is suspended", TIMEOUT, async (context) => {
  const site = await startSite(context, GAME);
  const page = await openOffline(site, "r");
  await page.evaluate(async () => {
    const live = new AudioContext();
    await live.suspend();
    window.sound = new kit.Sound(client, {}, live);
    setInterval(() => sound.update(), 20);
    await client.act("hum.wav", { loop: true });
    await client.act("level.wav", {});
  });
  await until(page, () => window.ended);
  assert.equal(await page.evaluate(() => window.started), 0);
  await page.mouse.click(10, 10);
  await until(page, () => window.started === 1 && sound.output.context.state === "running");

  await site.killOwnerOf("r");
  await until(page, () => client.stats.epoch === 2 && client.stats.isLive);
  // A loop that the new owner had not named would be stopped after a second.
  await page.waitForTimeout(1500);
  await page.evaluate(() => client.act("level.wav", {}));
  await until(page, () => window.started > 1);
  assert.deepEqual(await page.evaluate(() => [window.started, window.stopped]), [2, 0]);

  await page.evaluate(async () => {
    await sound.output.context.suspend();
    sound.play("level.wav");
    await sound.output.context.resume();
    sound.play("level.wav");
  });
  await until(page, () => window.started > 2);
  assert.equal(await page.evaluate(() => window.started), 3);
});

test("the client's own `playSounds` reports a clip's length, so that the room can end the sound", TIMEOUT, async (context) => {
  const page = await openRoom(await startSite(context, GAME), "r");
  await page.evaluate(() => window.playSounds(client) && client.act("level.wav", {}));
  assert.equal(await until(page, () => window.ended), "level.wav");
});
