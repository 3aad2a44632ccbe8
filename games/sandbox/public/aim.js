// What the player is pointing at, and the ghost that shows what a click would do.

/** @import { Client, NewTile, Tile } from "roomd-client" */
/** @import { Stage } from "./stage.js" */
/** @import { Surroundings } from "./surroundings.js" */
/** @import { Tiles } from "./tiles.js" */
import * as THREE from "three";
import { onGrid, onLevel } from "./placement.js";
import { UNIT_BOX } from "./tiles.js";

const REACH = 70;
const MARCH_STEP = 0.1;

/** @typedef {{asset: string, rotation: number, isErasing: boolean}} Brush */

export class Aim {
  #client;
  #stage;
  #tiles;
  #surroundings;
  #ghost = new THREE.Mesh(UNIT_BOX, new THREE.MeshBasicMaterial({ transparent: true, opacity: 0.45, depthWrite: false }));

  /** @param {{client: Client, stage: Stage, tiles: Tiles, surroundings: Surroundings}} parts */
  constructor({ client, stage, tiles, surroundings }) {
    this.#client = client;
    this.#stage = stage;
    this.#tiles = tiles;
    this.#surroundings = surroundings;
    this.#ghost.visible = false;
    stage.scene.add(this.#ghost);
  }

  /** The ray through a point of the picture, given as shares of it from its middle. @param {[number, number]} point */
  rayThrough([right, down]) {
    const raycaster = Object.assign(new THREE.Raycaster(), { far: REACH });
    raycaster.setFromCamera(new THREE.Vector2(2 * right, -2 * down), this.#stage.camera);
    return raycaster;
  }

  /**
   * The tile on a ray and how far away it is, and the tile that would be built there.
   * @type {(raycaster: THREE.Raycaster, brush: Brush) => {hit?: Tile, distance?: number, next?: NewTile}}
   */
  find(raycaster, { asset, rotation }) {
    const { board } = this.#client;
    const hit = this.#tiles.pick(raycaster);
    const [sizeX, height, sizeZ] = board.sizeOf(asset);
    const [width, depth] = rotation % 180 ? [sizeZ, sizeX] : [sizeX, sizeZ];
    /** @type {(x: number, y: number, z: number) => NewTile} */
    const at = (x, y, z) => ({ asset, position: [onGrid(x, width), y, onGrid(z, depth)], rotation });

    const ground = this.#groundOn(raycaster.ray, hit?.distance ?? REACH);
    if (ground) return { next: at(ground.x, onLevel(ground.y), ground.z) };
    if (!hit) return {};
    const { tile, normal, point, distance } = hit;
    const rise = normal.y > 0.5 ? board.sizeOf(tile.asset)[1] : normal.y < -0.5 ? -height : 0;
    return { hit: tile, distance, next: at(point.x + (normal.x * width) / 2, tile.position[1] + rise, point.z + (normal.z * depth) / 2) };
  }

  /** @type {(point: [number, number] | undefined, brush: Brush) => void} */
  showGhost(point, brush) {
    const { hit, next } = point ? this.find(this.rayThrough(point), brush) : {};
    const tile = brush.isErasing ? hit : next;
    this.#ghost.visible = tile !== undefined;
    if (!tile) return;
    this.#ghost.position.fromArray(tile.position);
    this.#ghost.rotation.y = THREE.MathUtils.degToRad(tile.rotation ?? 0);
    this.#ghost.scale.fromArray(this.#client.board.sizeOf(tile.asset)).addScalar(0.02);
    this.#ghost.material.color.set(brush.isErasing ? "#ff3b30" : "#ffffff");
  }

  /** @type {(ray: THREE.Ray, reach: number) => THREE.Vector3 | undefined} */
  #groundOn(ray, reach) {
    const point = new THREE.Vector3();
    for (let distance = 0; distance < reach; distance += MARCH_STEP) {
      ray.at(distance, point);
      const height = this.#surroundings.groundAt(point.x, point.z);
      if (point.y <= height) return point.setY(height);
    }
    return undefined;
  }
}
