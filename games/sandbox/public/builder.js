// The actions that change the room.

/** @import { Client, NewTile, Tile, Vector } from "roomd-client" */
/** @import { Actors } from "./actors.js" */
/** @import { Aim, Brush } from "./aim.js" */
/** @import { Rig } from "./rig.js" */
/** @import { Surroundings } from "./surroundings.js" */
/** @import { Tiles } from "./tiles.js" */
import { decodeSlab, say } from "roomd-client/kit";
import { onLevel, originAhead, shifted, withoutTwins } from "./placement.js";
import { towerAt } from "./tower.js";

const TOWER_METRES = 8;
/** Every slab starts so, which is gzip's mark in base64. */
const SLAB_START = /^[\s`]*H4sI/;

export class Builder {
  /** @type {Brush} */
  brush = { asset: "stone", rotation: 0, isErasing: false };
  #parts;

  /** @param {{client: Client, aim: Aim, rig: Rig, tiles: Tiles, actors: Actors, surroundings: Surroundings}} parts */
  constructor(parts) {
    this.#parts = parts;
  }

  turn() {
    this.brush.rotation = (this.brush.rotation + 90) % 360;
  }

  /** @type {(name: string, args?: unknown) => void} */
  act(name, args) {
    this.#parts.client.act(name, args).catch(say);
  }

  /** For an action that happens where the camera looks. @param {"roll" | "addProp"} name */
  actAhead(name) {
    this.act(name, { yaw: this.#parts.rig.heading });
  }

  /** Builds or erases at a point of the picture. @type {(point: [number, number], isErasing: boolean) => void} */
  click(point, isErasing) {
    const { client, aim, tiles, actors } = this.#parts;
    // The second click of a double click may come before the frame that draws the first one's tile.
    if (client.pose()) tiles.update(client);
    const raycaster = aim.rayThrough(point);
    const { hit, distance = Infinity, next } = aim.find(raycaster, this.brush);
    if (!isErasing) return next && this.#place([next]);
    const prop = actors.pickProp(raycaster, client);
    if (prop && prop.distance < distance) this.act("removeProp", { id: prop.id });
    else if (hit) this.act("engine.delete", { ids: [hit.id] });
  }

  /** @param {string} slab */
  async paste(slab) {
    const { client, rig, surroundings } = this.#parts;
    if (!SLAB_START.test(slab)) return say("That is not a slab. Copy one in TaleSpire, and paste it here.");
    const tiles = await decodeSlab(slab, [0, 0, 0]).catch(() => []);
    // The room's refusal says what is wrong with it.
    if (tiles.length === 0) return this.act("engine.paste", { slab, at: this.#position });

    const at = originAhead(tiles, this.#position, rig.heading, (x, z) => surroundings.groundAt(x, z));
    const placed = shifted(tiles, at);
    // The slab is much shorter than its tiles are.
    if (withoutTwins(placed, client).length === placed.length) this.act("engine.paste", { slab, at });
    else this.#place(placed);
  }

  buildTower() {
    const { rig, surroundings } = this.#parts;
    const [fromX, y, fromZ] = this.#position;
    const x = Math.round(fromX + Math.sin(rig.heading) * TOWER_METRES);
    const z = Math.round(fromZ + Math.cos(rig.heading) * TOWER_METRES);
    const ground = surroundings.groundAt(x, z);
    this.#place(towerAt([x, onLevel(Number.isFinite(ground) ? ground : y), z]));
  }

  useNearest() {
    const [x, , z] = this.#position;
    const distance = (/** @type {Tile} */ { position }) => Math.hypot(position[0] - x, position[2] - z);
    const [nearest] = this.#parts.tiles.movers().sort((a, b) => distance(a) - distance(b));
    if (nearest) this.act("use", { id: nearest.id });
    else say("Build a door or a lift first");
  }

  /** @returns {Vector} */
  get #position() {
    return this.#parts.client.pose()?.position ?? [0, 0, 0];
  }

  /** @param {NewTile[]} wanted */
  #place(wanted) {
    const tiles = withoutTwins(wanted, this.#parts.client);
    if (tiles.length > 0) this.act("engine.place", { tiles });
    else say("That is there already");
  }
}
