// The sandbox's page. Beside what the kit reads, its address takes `quality=low` or `quality=high`.

import { Controls, Quality, byId, join, showNotice } from "roomd-client/kit";
import { Actors } from "./actors.js";
import { Aim } from "./aim.js";
import { Builder } from "./builder.js";
import { showHud } from "./hud.js";
import { Rig } from "./rig.js";
import { makeSound } from "./sounds.js";
import { LEVELS, Stage } from "./stage.js";
import { Surroundings } from "./surroundings.js";
import { Terrain } from "./terrain.js";
import { Tiles } from "./tiles.js";
import { Tools } from "./tools.js";

/** With `quality=low`, for a machine without a GPU, the page rests this long between frames. */
const LOW_QUALITY_REST_MS = 100;

const asked = new URLSearchParams(location.search).get("quality");
const fixedLevel = asked === "low" ? 0 : asked === "high" ? LEVELS.length - 1 : undefined;

/** @param {Stage} stage */
async function play(stage) {
  const client = await join({ room: "lobby" });
  // For trying the client in the browser's console.
  Object.assign(window, { client, stage });

  const controls = new Controls(stage.canvas, { jump: ["Space", "PadA", "Touch:Jump"] });
  const surroundings = new Surroundings(client);
  const rig = new Rig(stage, controls, surroundings);
  const terrain = new Terrain(stage);
  const tiles = new Tiles(stage.scene);
  const actors = new Actors(stage, surroundings);
  const aim = new Aim({ client, stage, tiles, surroundings });
  const builder = new Builder({ client, aim, rig, tiles, actors, surroundings });
  const quality = new Quality(LEVELS.length, client);
  const sound = makeSound(client);
  new Tools(client, builder, controls);
  showHud(client);
  client.controls = () => rig.takeControls();

  /** @type {(own: import("roomd-client").Vector, seconds: number) => void} */
  function update(own, seconds) {
    terrain.update(client.ground, own);
    tiles.update(client);
    surroundings.update(tiles);
    rig.follow(own, seconds);
    actors.update(client, seconds);
    aim.showGhost(controls.isAiming ? controls.aim : undefined, builder.brush);
    sound.update({ position: stage.camera.position.toArray(), rotation: stage.camera.quaternion.toArray() });
    byId("crosshair").hidden = !controls.isAimCentred;
    byId("look").ariaPressed = String(controls.wantsMouseLook);
  }

  let before = performance.now();
  function frame() {
    const now = performance.now();
    stage.setLevel(LEVELS[fixedLevel ?? quality.handleFrame(now)]);
    // From a welcome to the first state there are no entities, and the last picture stays. Without a connection it goes on.
    const own = client.entities.size > 0 ? client.pose() : undefined;
    if (own) update(own.position, (now - before) / 1000);
    before = now;
    stage.render();
  }
  function run() {
    // One error must not stop the picture.
    try {
      frame();
    } finally {
      if (asked === "low") setTimeout(() => requestAnimationFrame(run), LOW_QUALITY_REST_MS);
      else requestAnimationFrame(run);
    }
  }
  run();
}

function makeStage() {
  try {
    return new Stage(/** @type {HTMLCanvasElement} */ (byId("view")), asked !== "low");
  } catch (error) {
    showNotice({ text: "This game needs WebGL, which this browser does not have, or has turned off." });
    throw error;
  }
}

await play(makeStage());
