// Aiming with the pointer, and the actions that change the room.

/** @import { Client, NewTile, Tile, Vector } from "roomd-client" */
/** @import { Rig } from "./rig.js" */
/** @import { Stage } from "./stage.js" */
/** @import { Tiles } from "./tiles.js" */
import * as THREE from "three";
import { UNIT_BOX } from "./tiles.js";
import { towerAt } from "./tower.js";

const REACH = 70;
const MARCH_STEP = 0.1;
const RIGHT_BUTTON = 2;

/** The centre of a tile of this width that lies on the grid. @type {(at: number, width: number) => number} */
function onGrid(at, width) {
  const step = Math.min(width, 1);
  return Math.round((at - width / 2) / step) * step + width / 2;
}

/** Rounds down, so that a tile sinks into a slope and does not float. @param {number} height */
const onLevel = (height) => Math.floor(height * 4) / 4;

export class Builder {
  asset = "stone";
  isErasing = false;
  #rotation = 0;
  #client;
  #stage;
  #rig;
  #tiles;
  #complain;
  /** @type {THREE.Vector2 | undefined} */
  #pointer;
  #ghost = new THREE.Mesh(UNIT_BOX, new THREE.MeshBasicMaterial({ transparent: true, opacity: 0.45, depthWrite: false }));

  /**
   * @param {Client} client
   * @param {Stage} stage
   * @param {Rig} rig
   * @param {Tiles} tiles
   * @param {(message: string) => void} complain Told why an action was refused.
   */
  constructor(client, stage, rig, tiles, complain) {
    this.#client = client;
    this.#stage = stage;
    this.#rig = rig;
    this.#tiles = tiles;
    this.#complain = complain;
    this.#ghost.visible = false;
    stage.scene.add(this.#ghost);

    const point = (/** @type {PointerEvent} */ { clientX, clientY }) =>
      (this.#pointer = new THREE.Vector2((2 * clientX) / innerWidth - 1, 1 - (2 * clientY) / innerHeight));
    stage.canvas.addEventListener("pointermove", point);
    stage.canvas.addEventListener("pointerleave", () => (this.#pointer = undefined));
    stage.canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    stage.canvas.addEventListener("pointerup", (event) => {
      point(event);
      if (!rig.hasDragged) this.#click(this.isErasing || event.button === RIGHT_BUTTON);
    });
  }

  /** Shows what a click would do. */
  update() {
    const { hit, next } = this.#aim();
    const tile = this.isErasing ? hit : next;
    this.#ghost.visible = tile !== undefined;
    if (!tile) return;
    this.#ghost.position.fromArray(tile.position);
    this.#ghost.rotation.y = THREE.MathUtils.degToRad(tile.rotation ?? 0);
    this.#ghost.scale.fromArray(this.#client.board.sizeOf(tile.asset)).addScalar(0.02);
    this.#ghost.material.color.set(this.isErasing ? "#ff3b30" : "#ffffff");
  }

  turn() {
    this.#rotation = (this.#rotation + 90) % 360;
  }

  /** @type {(name: string, args?: unknown) => void} */
  act(name, args) {
    this.#client.act(name, args).catch((error) => this.#complain(error.message));
  }

  /** @param {string} slab */
  paste(slab) {
    this.act("engine.paste", { slab, at: this.#ahead(3) });
  }

  buildTower() {
    this.act("engine.place", { tiles: towerAt(this.#ahead(8)) });
  }

  useNearest() {
    const [x, , z] = this.#client.pose()?.position ?? [0, 0, 0];
    const distance = (/** @type {Tile} */ { position }) => Math.hypot(position[0] - x, position[2] - z);
    const [nearest] = this.#tiles.movers().sort((a, b) => distance(a) - distance(b));
    if (nearest) this.act("use", { id: nearest.id });
    else this.#complain("Build a door or a lift first");
  }

  /** A grid point on the ground in front of the player. @type {(metres: number) => Vector} */
  #ahead(metres) {
    const [fromX, y, fromZ] = this.#client.pose()?.position ?? [0, 0, 0];
    const x = Math.round(fromX + Math.sin(this.#rig.heading) * metres);
    const z = Math.round(fromZ + Math.cos(this.#rig.heading) * metres);
    const height = this.#client.ground.footing(x, z);
    return [x, onLevel(typeof height === "number" ? height : y), z];
  }

  /** @param {boolean} isErasing */
  #click(isErasing) {
    const { hit, next } = this.#aim();
    if (isErasing && hit) this.act("engine.delete", { ids: [hit.id] });
    if (!isErasing && next) this.act("engine.place", { tiles: [next] });
  }

  /** The tile under the pointer, and the one that would be built there. @returns {{hit?: Tile, next?: NewTile}} */
  #aim() {
    if (!this.#pointer) return {};
    const raycaster = Object.assign(new THREE.Raycaster(), { far: REACH });
    raycaster.setFromCamera(this.#pointer, this.#stage.camera);
    const hit = this.#tiles.pick(raycaster);
    const [sizeX, height, sizeZ] = this.#client.board.sizeOf(this.asset);
    const [width, depth] = this.#rotation % 180 ? [sizeZ, sizeX] : [sizeX, sizeZ];
    /** @type {(x: number, y: number, z: number) => NewTile} */
    const at = (x, y, z) => ({ asset: this.asset, position: [onGrid(x, width), y, onGrid(z, depth)], rotation: this.#rotation });

    const ground = this.#groundOn(raycaster.ray, hit?.distance ?? REACH);
    if (ground) return { next: at(ground.x, onLevel(ground.y), ground.z) };
    if (!hit) return {};
    const { tile, normal, point } = hit;
    const rise = normal.y > 0.5 ? this.#client.board.sizeOf(tile.asset)[1] : normal.y < -0.5 ? -height : 0;
    return { hit: tile, next: at(point.x + (normal.x * width) / 2, tile.position[1] + rise, point.z + (normal.z * depth) / 2) };
  }

  /** @type {(ray: THREE.Ray, reach: number) => THREE.Vector3 | undefined} */
  #groundOn(ray, reach) {
    const point = new THREE.Vector3();
    for (let distance = 0; distance < reach; distance += MARCH_STEP) {
      const height = this.#client.ground.footing(ray.at(distance, point).x, point.z);
      if (typeof height === "number" && point.y <= height) return point.setY(height);
    }
    return undefined;
  }
}
