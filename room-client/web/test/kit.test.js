// The parts of the kit that need no browser.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { Particles, Quality, fetchAsset, wantsPointerLock } from "../kit.js";
import { waitMsOf } from "../kit/assets.js";
import { Bindings } from "../kit/bindings.js";
import { asHeardBy } from "../kit/listener.js";
import { makeSeamless } from "../kit/loop.js";
import { describeEnding, describeWait } from "../kit/status.js";

function seeded(seed) {
  return () => (seed = (seed * 48271) % 2147483647) / 2147483647;
}

test("no module of the client imports the kit", () => {
  const web = new URL("../", import.meta.url);
  for (const path of ["client.js", ...readdirSync(new URL("client", web)).map((name) => `client/${name}`)]) {
    assert.doesNotMatch(readFileSync(new URL(path, web), "utf8"), /from "[^"]*kit/, path);
  }
});

test("a loop loses its padding, up to 60 ms a side, and 50 ms more for its crossfade", () => {
  const clip = (before, after, level = 0.0009) => Float32Array.from([...Array(before).fill(level), ...Array(1000).fill(0.5), ...Array(after).fill(-level)]);
  const lengthOf = (...channels) => makeSeamless(channels, 1000)[0].length;
  assert.equal(lengthOf(clip(20, 45)), 950);
  assert.equal(lengthOf(clip(100, 61)), 40 + 950 + 1);
  assert.equal(lengthOf(clip(20, 45, 0.0011)), 20 + 950 + 45);
  assert.equal(lengthOf(clip(20, 45), clip(20, 45, 0.5)), 20 + 950 + 45, "a sound in one channel is no padding");
  for (let length = 1; length < 200; length++) assert.ok(lengthOf(new Float32Array(length)) > 0, `a silent clip of ${length}`);
});

test("a loop's crossfade keeps the power of noise level", () => {
  const random = seeded(7);
  const [loop] = makeSeamless([Float32Array.from({ length: 96_000 }, () => random() - 0.5)], 192_000);
  const power = (from) => loop.slice(from, from + 2400).reduce((sum, sample) => sum + sample * sample, 0) / 2400;
  for (const from of [0, 2400, 3600, 4800, 7200]) assert.ok(Math.abs(12 * power(from) - 1) < 0.1, `at ${from}: ${12 * power(from)}`);
});

test("a listener in 2D has fixed axes, and one in 3D turns with its camera", () => {
  assert.deepEqual(asHeardBy({ position: [2e7, 0, 5] }, [2e7 + 1, 9, 2]), [1, 3, -2]);
  const turnedLeft = { position: [0, 0, 0], rotation: [0, Math.SQRT1_2, 0, Math.SQRT1_2] };
  assert.deepEqual(asHeardBy(turnedLeft, [-3, 0, -1]).map(Math.round), [1, 0, -3]);
});

test("the pointer is locked in just one of the 24 cases", () => {
  const cases = [true, false].flatMap((cameraWants) =>
    [true, false].flatMap((isDialogOpen) =>
      ["mouse", "touch", "gamepad"].flatMap((device) => [true, false].map((isVisible) => ({ cameraWants, isDialogOpen, device, isVisible }))),
    ),
  );
  assert.deepEqual(cases.filter(wantsPointerLock), [{ cameraWants: true, isDialogOpen: false, device: "mouse", isVisible: true }]);
});

test("an input has one meaning, a held one fires once, and a mistake is named", () => {
  const bindings = new Bindings();
  let fired = 0;
  bindings.add("jump", ["Space", "PadA"], () => fired++);
  for (const input of ["Space", "Space", "PadA"]) bindings.handlePress(input);
  bindings.handleRelease("Space");
  assert.deepEqual([fired, bindings.isHeld("jump"), bindings.takePress("jump"), bindings.takePress("jump")], [2, true, true, false]);
  bindings.releaseAll();
  assert.equal(bindings.isHeld("jump"), false);

  assert.throws(() => bindings.add("fly", ["Space"]), /`Space` cannot have two meanings.*`jump`/);
  for (const wrong of ["e", "E", "space", "ctrl+z", "Keye", "Spcae", "PadZ", "Clik"]) assert.throws(() => bindings.add("fly", [wrong]), /is no input/, wrong);
  assert.throws(() => bindings.add("crouch", ["ControlLeft"]), /`ControlLeft` cannot be bound/);
  assert.throws(() => bindings.isHeld("jmup"), /no action `jmup`/);
});

/** Draws for a while on a device whose frames take `costs[level]` ms, and gives each change of level with its second. */
function drawFor(quality, clock, seconds, costs) {
  const changes = [];
  for (const end = clock.now + 1000 * seconds; clock.now < end; clock.now += costs[clock.level]) {
    const level = quality.handleFrame(clock.now);
    if (level !== clock.level) changes.push([Math.round(clock.now / 1000), level]);
    clock.level = level;
  }
  return changes;
}

test("quality falls to the best smooth level, tries the next ever more seldom, and at once when the room says so", () => {
  let tell;
  const quality = new Quality(4, { on: (_, listener) => (tell = listener) });
  const clock = { now: 0, level: 3 };
  const heavy = [16, 16, 50, 100];
  assert.deepEqual(drawFor(quality, clock, 120, heavy), [[1, 2], [2, 1], [32, 2], [33, 1], [94, 2], [95, 1]]);
  assert.deepEqual(drawFor(quality, clock, 20, [16, 16, 16, 16]), []);
  tell({ name: "engine.measureQuality" });
  assert.deepEqual(drawFor(quality, clock, 5, [16, 16, 16, 16]), [[141, 2], [142, 3]]);
});

test("quality stays through a hitch, a hidden tab, and a screen of 30 Hz", () => {
  const quality = new Quality(3);
  const clock = { now: 0, level: 2 };
  for (const pauseMs of [900, 60_000, 5000]) {
    assert.deepEqual(drawFor(quality, clock, 2.5, [33.4, 33.4, 33.4]), []);
    clock.now += pauseMs;
  }
});

const AT_REST = { position: [100, 0, 0], rotation: [0, 0, 0, 1] };

/** Where 500 particles start, from their object, and how they move. */
function launches(emitter, speed, pose = AT_REST) {
  const particles = new Particles(seeded(3));
  particles.update({ emitter, speed, rate: 5e7, lifetime: 1 }, pose, 1e-5, 1e9);
  assert.ok(particles.alive.length >= 499);
  return particles.alive.map(({ position: [x, y, z], velocity }) => ({ x: x - 100, y, z, velocity }));
}

test("each shape of emitter fills its region, and throws its own way", () => {
  const reach = (all, measure) => Math.round(10 * Math.max(...all.map(measure))) / 10;
  const across = ({ x, z }) => Math.hypot(x, z);
  const point = launches({ shape: "point" }, 2);
  assert.deepEqual([reach(point, across), reach(point, ({ velocity }) => -velocity[1]), reach(point, ({ velocity }) => velocity[0])], [0, 2, 2]);
  assert.equal(reach(launches({ shape: "sphere", radius: 3 }, 1), ({ x, y, z }) => Math.hypot(x, y, z)), 3);
  const box = launches({ shape: "box", size: [2, 4, 6] }, 1);
  assert.deepEqual(["x", "y", "z"].map((axis) => reach(box, (start) => start[axis])), [1, 2, 3]);
  const cone = launches({ shape: "cone", radius: 2 }, 1);
  assert.deepEqual([reach(cone, across), reach(cone, ({ velocity }) => -velocity[1])], [2, -0.9]);
  const disc = launches({ shape: "disc", radius: 2, jitter: 0.5, lift: 3 }, 1);
  assert.deepEqual([reach(disc, across), reach(disc, ({ y }) => y), reach(disc, ({ velocity }) => velocity[1])], [2, 0.5, 3]);
  const upsideDown = launches({ shape: "box" }, 1, { ...AT_REST, rotation: [1, 0, 0, 0] });
  assert.equal(reach(upsideDown, ({ velocity }) => velocity[1]), -1);
});

test("whatever a room writes, particles stay finite and within their limit", () => {
  const random = seeded(11);
  const pick = (...values) => values[Math.floor(random() * values.length)];
  const particles = new Particles(random);
  for (let frame = 0; frame < 300; frame++) {
    const emitter = { shape: pick("point", "sphere", "box", "cone", "disc"), radius: pick(0, 100), lift: pick(-200, 0, 200) };
    const sizeOverLife = pick([], [[0.5, 1]], [[1, 2], [0, -1], [1, 3]]);
    particles.update({ emitter, rate: pick(0, 10_000), lifetime: pick(0.01, 60), sizeOverLife }, AT_REST, pick(0, 0.016, 3600), 200);
    assert.ok(particles.alive.length <= 200);
    assert.ok(particles.alive.every(({ position, size }) => size >= 0 && [...position, size].every(Number.isFinite)), `frame ${frame}`);
  }
});

test("a 202 is waited out as long as it asks, up to the timeout, and an error's status is named", async (context) => {
  const asked = [];
  const server = createServer(({ url }, response) => {
    asked.push(url);
    const status = url === "/gone" ? 404 : url === "/soon" && asked.length > 2 ? 200 : 202;
    response.writeHead(status, { "retry-after": url === "/soon" ? "0" : "3600" }).end(`answer ${status}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => server.close());
  const at = (path) => `http://127.0.0.1:${server.address().port}${path}`;

  const waits = [];
  const response = await fetchAsset(at("/soon"), { onWait: (ms) => waits.push(ms) });
  assert.deepEqual([await response.text(), waits], ["answer 200", [250, 250]]);
  await assert.rejects(fetchAsset(at("/gone")), /gone cannot be loaded: its server answered 404/);
  await assert.rejects(fetchAsset(at("/never"), { timeoutMs: 1500 }), /never was not ready after 1.5 s/);
  const giveUp = new AbortController();
  await assert.rejects(fetchAsset(at("/never"), { signal: giveUp.signal, onWait: () => giveUp.abort() }), { name: "AbortError" });

  const now = Date.parse("2030-01-01T00:00:00Z");
  const headers = ["7", "Tue, 01 Jan 2030 00:00:09 GMT", "Mon, 01 Jan 2029 00:00:00 GMT", "soon", null];
  assert.deepEqual(headers.map((header) => waitMsOf(header, now)), [7000, 9000, 250, 2000, 2000]);
});

test("each state of a connection has its own words, without a code", () => {
  const well = { hasJoined: true, isLive: true, silentMs: 900, pendingActions: 0 };
  const waits = [{ hasJoined: false }, { hasJoined: false, lostWith: 1006 }, { lostWith: 1012 }, { lostWith: 1013 }, { lostWith: 4003 }, { isLive: false }, { silentMs: 2000 }];
  const endings = [1009, 4001, 4002, 4004, 4005, 4006, 4007].map((code) => describeEnding({ code, reason: "why" }, true).text);
  const texts = [...waits.map((change) => describeWait({ ...well, ...change })), ...endings];
  assert.equal(new Set(texts).size, 14);
  for (const text of texts) assert.match(text, /^[A-Z]\D+[.…]$/);
  assert.equal(describeWait({ ...well, pendingActions: 3 }), undefined);
  assert.match(describeWait({ ...well, lostWith: 1006, pendingActions: 3 }), /3 actions are not saved yet/);
  assert.equal(describeEnding({ code: 4001, reason: "too_young: Come back later", refusal: "too_young" }, false).text, "Come back later");
});
