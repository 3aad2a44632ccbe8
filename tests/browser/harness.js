// Starts `roomd up` and headless Chromium for one test, and ends both after it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const ROOT = resolve(import.meta.dirname, "../..");
const ROOMD = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/roomd");
const PATIENCE_MS = 90_000;
/** Software rendering can starve an instance, which must not count as a hang. */
const CALM = ["heartbeat.stall_ms=30000", "lease.ttl_ms=30000"].flatMap((setting) => ["--set", setting]);

function findChromium() {
  const path = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  assert.ok(path, "chromium is not on the PATH");
  return path;
}

async function startRoomd(context, game, args) {
  const data = mkdtempSync(join(tmpdir(), "roomd-browser-"));
  const listeners = ["--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"];
  const words = ["up", game, ...listeners, "--store", join(data, "roomd.db"), "--log-format", "json", ...CALM, ...args];
  const child = spawn(ROOMD, words, { cwd: ROOT, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  context.after(async () => {
    child.kill();
    await exited;
    rmSync(data, { recursive: true });
  });
  const events = [];
  const ready = new Promise((resolve) => {
    createInterface(child.stdout).on("line", (line) => {
      events.push(JSON.parse(line));
      if (events.at(-1).event === "edge_ready") resolve(events.at(-1));
    });
  });
  const { playUrl, adminUrl } = await Promise.race([ready, exited.then(([code]) => assert.fail(`roomd exited with ${code}`))]);
  return { playUrl, adminUrl, events };
}

/**
 * Serves `game`, a built-in or a folder from the repository's root; `args` go to `roomd up`.
 * An error that a page does not catch fails the test.
 */
export async function startSite(context, game, args = []) {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--enable-unsafe-swiftshader"] });
  context.after(() => browser.close());
  const { playUrl, adminUrl, events } = await startRoomd(context, game, args);
  const errors = [];
  context.after(() => assert.deepEqual(errors, []));
  const admin = async (path) => (await fetch(new URL(path, adminUrl))).json();

  return {
    playUrl,
    adminUrl,
    events,
    admin,

    /** A Playwright page, in a browser context of its own. `path` is relative to the game's page. */
    async open(path, viewport = { width: 800, height: 500 }) {
      const page = await browser.newPage({ viewport });
      page.setDefaultTimeout(PATIENCE_MS);
      page.on("pageerror", (error) => errors.push(error.stack));
      page.on("request", (request) => [playUrl, adminUrl].some((own) => request.url().startsWith(own)) || errors.push(`not offline: ${request.url()}`));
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

/** Waits until `condition(argument)`, which runs in the page, gives something true, and gives that. */
export async function until(page, condition, argument) {
  return (await page.waitForFunction(condition, argument, { polling: 100 })).jsonValue();
}
