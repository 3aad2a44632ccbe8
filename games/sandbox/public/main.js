// The sandbox's page. Its address takes `room`, `player` or `token`, and `quality=low`.

import { connect } from "roomd-client";
import { Actors } from "./actors.js";
import { Builder } from "./builder.js";
import { Hud } from "./hud.js";
import { Rig } from "./rig.js";
import { Stage } from "./stage.js";
import { Terrain } from "./terrain.js";
import { Tiles } from "./tiles.js";

const ANIMALS = ["otter", "heron", "lynx", "badger", "wren", "marten", "ibex", "gecko"];
const LOW_QUALITY_REST_MS = 100;

/** A name lasts as long as its tab, so a reload keeps the character and a second tab is a second player. */
function nameOfThisTab() {
  const below = (/** @type {number} */ count) => Math.floor(Math.random() * count);
  return (sessionStorage.player ??= `${ANIMALS[below(ANIMALS.length)]}-${100 + below(900)}`);
}

function start() {
  const query = new URLSearchParams(location.search);
  const [room, isLowQuality] = [query.get("room") ?? "lobby", query.get("quality") === "low"];
  const stage = new Stage(/** @type {HTMLCanvasElement} */ (document.querySelector("#view")), isLowQuality);
  const rig = new Rig(stage);
  const player = query.get("player") ?? nameOfThisTab();
  const client = connect({ room, player, token: query.get("token") ?? undefined, controls: () => rig.controls() });
  // For trying the client in the browser's console.
  Object.assign(window, { client });

  const [terrain, tiles, actors] = [new Terrain(stage), new Tiles(stage.scene), new Actors(stage)];
  const builder = new Builder(client, stage, rig, tiles, (message) => hud.toast(message));
  const hud = new Hud(client, builder, room);

  let before = performance.now();
  function frame() {
    const now = performance.now();
    const [seconds, own] = [(now - before) / 1000, client.pose()];
    before = now;
    // While the room moves, the last picture of it stays.
    if (own && client.stats.isLive) {
      terrain.update(client.ground, own.position);
      tiles.update(client);
      rig.follow(own.position, client.ground, seconds);
      actors.update(client, seconds);
      builder.update();
    }
    stage.render();
    if (isLowQuality) setTimeout(() => requestAnimationFrame(frame), LOW_QUALITY_REST_MS);
    else requestAnimationFrame(frame);
  }
  frame();
}

try {
  start();
} catch (error) {
  // Such as a browser without WebGL, or a bad room id.
  document.querySelector("#status")?.replaceChildren(String(error));
  throw error;
}
