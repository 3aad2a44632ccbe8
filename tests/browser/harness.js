// Starts `roomd up` and headless Chromium for one test, and ends both after it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const ROOT = resolve(import.meta.dirname, "../..");
const ROOMD = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", process.env.ROOMD_TEST_PROFILE ?? "debug", "roomd");
const PATIENCE_MS = 90_000;
const POSTGRES_PORT = "24210";
/** Software rendering can starve an instance, which must not count as a hang. */
const CALM = ["heartbeat.stall_ms=30000", "lease.ttl_ms=30000"].flatMap((setting) => ["--set", setting]);

function findChromium() {
  const path = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  assert.ok(path, "chromium is not on the PATH");
  return path;
}

/** Starts one process of roomd, and waits for its `readyEvent`. */
async function startRoomd(cleanups, words, readyEvent, listen = "127.0.0.1:0") {
  const common = ["--listen", listen, "--admin-listen", "127.0.0.1:0", "--log-format", "json"];
  const child = spawn(ROOMD, [...words, ...common], { cwd: ROOT, stdio: ["ignore", "pipe", "inherit"] });
  // Its instances write to the same pipe, so that closes only when they have ended too.
  const closed = once(child, "close");
  cleanups.push(async () => {
    child.kill();
    child.kill("SIGCONT");
    await closed;
  });
  const events = [];
  const ready = new Promise((resolve) => {
    createInterface(child.stdout).on("line", (line) => {
      events.push(JSON.parse(line));
      if (events.at(-1).event === readyEvent) resolve(events.at(-1));
    });
  });
  const event = await Promise.race([ready, closed.then(([code]) => assert.fail(`roomd exited with ${code}`))]);
  return { ...event, events, child, closed };
}

/** Gives a function that runs a command of `tests/testbed/postgres.sh`, for a server of this test's own. */
function postgresIn(folder, cleanups) {
  chmodSync(folder, 0o755);
  const options = { env: { ...process.env, TMPDIR: folder, PORT: POSTGRES_PORT }, encoding: "utf8" };
  const testbed = (command) => execFileSync(join(ROOT, "tests/testbed/postgres.sh"), [command], options).trim();
  cleanups.push(() => testbed("down"));
  return testbed;
}

/**
 * Serves `game`, a built-in or a folder from the repository's root; `args` go to `roomd up`.
 * An error that a page does not catch fails the test.
 */
export async function startSite(context, game, args = [], { onPostgres = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "roomd-browser-"));
  const cleanups = [() => rmSync(folder, { recursive: true })];
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--enable-unsafe-swiftshader"] });
  context.after(async () => {
    await browser.close();
    for (const cleanup of cleanups.reverse()) await cleanup();
  });
  const postgres = onPostgres ? postgresIn(folder, cleanups) : undefined;
  const shared = ["--store", postgres?.("up") ?? join(folder, "roomd.db"), ...CALM, ...args];
  const { playUrl, adminUrl, events, child, closed } = await startRoomd(cleanups, ["up", game, ...shared], "edge_ready");
  const errors = [];
  context.after(() => assert.deepEqual(errors, []));
  const admin = async (path) => (await fetch(new URL(path, adminUrl))).json();

  /** Makes an error that a page does not catch, or a request that leaves the site, fail the test. */
  function watch(page) {
    page.setDefaultTimeout(PATIENCE_MS);
    // A syntax error has no stack.
    page.on("pageerror", (error) => errors.push(error.stack || String(error)));
    page.on("request", (request) => [playUrl, adminUrl].some((own) => request.url().startsWith(own)) || errors.push(`not offline: ${request.url()}`));
    page.on("popup", watch);
    return page;
  }

  return {
    errors,
    playUrl,
    adminUrl,
    events,
    admin,
    folder,
    postgres,

    /** Sends a signal to the edge. */
    signal: (name) => child.kill(name),

    /** Stops the server, and gives a function that starts it again, on the same store and for the same pages. */
    async stop() {
      child.kill();
      await closed;
      return () => startRoomd(cleanups, ["up", game, ...shared], "edge_ready", new URL(playUrl).host);
    },

    /** Starts one more instance, of the game in `path`. The site's `args` must give a cluster secret. */
    startInstance: (path) => startRoomd(cleanups, ["supervise", path, ...shared], "instance_ready"),

    /** A Playwright page, in a browser context of its own. `path` is relative to the game's page, and `prepare` runs before that loads. */
    async open(path, viewport = { width: 800, height: 500 }, { prepare, ...options } = {}) {
      const page = watch(await (await browser.newContext({ viewport, ...options })).newPage());
      await prepare?.(page);
      await page.goto(new URL(path, playUrl).href);
      return page;
    },

    /** Sends SIGKILL to the instance that runs a room. */
    async killOwnerOf(room) {
      const [{ instanceId }, { instances }] = [await admin(`/v1/rooms/${room}`), await admin("/v1/instances")];
      process.kill(instances.find((instance) => instance.instanceId === instanceId).pid, "SIGKILL");
    },
  };
}

/** Writes a game into a temporary folder, from a copy of the one in `from` if that is given. A file may be a function of its old text. */
export function writeGame(files, from) {
  const game = mkdtempSync(join(tmpdir(), "roomd-game-"));
  process.once("exit", () => rmSync(game, { recursive: true }));
  if (from) cpSync(join(ROOT, from), game, { recursive: true });
  for (const [path, contents] of Object.entries(files)) {
    const file = join(game, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof contents === "function" ? contents(readFileSync(file, "utf8")) : contents);
  }
  return game;
}

/** Saves a picture of a page, if `ROOMD_SCREENSHOTS` names a folder. */
export async function screenshot(page, name) {
  if (!process.env.ROOMD_SCREENSHOTS) return;
  await page.evaluate(() => scrollTo(0, 0));
  await page.screenshot({ path: join(process.env.ROOMD_SCREENSHOTS, `${name}.png`) });
}

/** Starts the backend of an example, and gives a function that stops it. */
export async function startBackend(context, game, env) {
  const child = spawn(process.execPath, [join(ROOT, game, "backend/server.js")], { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  const stop = async () => void (child.kill(), await closed);
  context.after(stop);
  await once(child.stdout, "data");
  return stop;
}

/** Waits until `condition(argument)`, which runs in the page, gives something true, and gives that. */
export async function until(page, condition, argument) {
  return (await page.waitForFunction(condition, argument, { polling: 100 })).jsonValue();
}

/** Messages fade, and a busy machine could miss one. So this collects them all, in `window.said`. */
export function recordMessages(page) {
  return page.evaluate(() => {
    const messages = document.querySelector(".roomd-messages");
    window.said = "";
    new MutationObserver(() => (window.said += messages.textContent)).observe(messages, { childList: true });
  });
}
