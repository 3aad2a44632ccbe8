// Has a page in Chromium sprint, dash and shoot on the firing range, over a slow and uneven line.

import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startSite } from "./harness.js";

/** Each way, in milliseconds. */
const DELAY = 75;
const JITTER = 20;

/** Gives the port of a line to `url` that keeps its bytes in order, as TCP does. */
async function startSlowLine(context, url) {
  const pass = (from, to) => {
    let arrived = Promise.resolve();
    const later = (deliver) => {
      const due = new Promise((resolve) => setTimeout(resolve, DELAY + JITTER * (2 * Math.random() - 1)));
      arrived = arrived.then(() => due).then(deliver);
    };
    from.setNoDelay().on("data", (bytes) => later(() => to.write(bytes)));
    from.on("close", () => later(() => to.destroy())).on("error", () => {});
  };
  const server = createServer((client) => {
    const edge = connect(new URL(url).port, "127.0.0.1");
    pass(client, edge);
    pass(edge, client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => void server.close());
  return server.address().port;
}

/** It runs in the page. Every other shot is aimed a quarter of a metre past the runner's side. */
async function play({ port, inputs }) {
  const [{ connect }, { move }] = await Promise.all([import("/v1/client.js"), import("/move.js")]);
  const client = connect({ url: `http://127.0.0.1:${port}`, room: "r", player: "ada", move });
  const shots = [];
  client.on("event", ({ data }) => shots.push(data));
  await client.ready;
  await new Promise((resolve) => setTimeout(resolve, 1000));

  const pushes = () => client.entities.get(client.welcome.entity).pushes;
  const before = { ...client.stats, pushes: pushes() };
  const runner = [...client.entities.values()].find((entity) => entity.runner).id;
  let sent = 0;
  let dashes = 0;
  await new Promise((resolve) => {
    client.controls = () => {
      if (++sent > inputs) return resolve();
      const [x, , z] = client.pose().position;
      const [targetX, , targetZ] = client.pose(runner).position;
      const isWide = sent % 4 === 0;
      const aside = isWide ? (sent % 8 ? 0.6 : -0.6) / Math.hypot(targetX - x, targetZ - z) : 0;
      const fireAt = sent % 2 ? undefined : [targetX + (targetZ - z) * aside, targetZ - (targetX - x) * aside];
      dashes += client.motion.dashTicks === 1;
      const heading = [Math.sin(sent / 6) - x / 8, Math.cos(sent / 6) - z / 4];
      return { move: heading, data: { sprint: sent % 90 < 50, dash: sent % 50 === 0, fireAt, isWide } };
    };
  });
  client.controls = undefined;
  await client.act("engine.undo").catch(() => {});
  const { samples, mismatches, roundTripMs } = client.stats;
  const count = (isWide, key) => shots.filter((shot) => shot.isWide === isWide && (!key || shot[key])).length;
  return {
    roundTripMs: Math.round(roundTripMs),
    dashes,
    samples: samples - before.samples,
    mismatches: mismatches - before.mismatches,
    pushes: pushes() - before.pushes,
    aimed: count(false),
    aimedHits: count(false, "isHit"),
    aimedHitsWithoutRewind: count(false, "wouldHitNow"),
    wide: count(true),
    wideHits: count(true, "isHit"),
  };
}

/** The range moves its characters as the shooter does. */
export async function playOnRange(context, { engine, rewindMs, inputs }) {
  const game = mkdtempSync(join(tmpdir(), "roomd-range-"));
  cpSync(new URL("range", import.meta.url), game, { recursive: true });
  cpSync(new URL("../../examples/shooter/public/move.js", import.meta.url), join(game, "public/move.js"));
  const rules = readFileSync(join(game, "game.js"), "utf8");
  writeFileSync(join(game, "game.js"), rules.replace("rewindMs: 250", `rewindMs: ${rewindMs}`));
  const site = await startSite(context, game, ["--set", `script.engine=${engine}`]);
  context.after(() => rmSync(game, { recursive: true }));
  const page = await site.open("");
  return page.evaluate(play, { port: await startSlowLine(context, site.playUrl), inputs });
}
