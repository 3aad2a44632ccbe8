// The board, as a few instanced meshes for each of its zones. Doors and lifts are drawn where they are, and picked
// where they were built. A tile that is not saved yet shows through.

/** @import { Client, Tile } from "roomd-client" */
import * as THREE from "three";
import { PATTERNS, colorOfName } from "./paint.js";
import { scatter } from "./stage.js";

/** A tile's position is the centre of its base. */
export const UNIT_BOX = new THREE.BoxGeometry().translate(0, 0.5, 0);
/** The client numbers the tiles that the room has not saved yet from here. */
const FIRST_PENDING_ID = 2 ** 52;

const MATERIALS = new Map(Array.from(PATTERNS, ([name, map]) => [name, new THREE.MeshLambertMaterial({ map })]));
const PLAIN = /** @type {THREE.Material} */ (MATERIALS.get("plain"));
const PLANKS = /** @type {THREE.Material} */ (MATERIALS.get("wood"));
const PENDING = new THREE.MeshLambertMaterial({ map: PATTERNS.get("plain"), transparent: true, opacity: 0.7 });
/** Takes rays, and is not drawn. */
const UNSEEN = new THREE.MeshBasicMaterial({ visible: false });
const POSE = new THREE.Object3D();

/**
 * An instance's matrix has 32 bits, so it is taken from its mesh's position, and not from the world's origin.
 * @type {(box: {position: number[], rotation: number, size: number[]}, mesh: THREE.Object3D) => THREE.Matrix4}
 */
function matrixOf({ position, rotation, size }, mesh) {
  POSE.position.fromArray(position).sub(mesh.position);
  POSE.rotation.y = THREE.MathUtils.degToRad(rotation);
  POSE.scale.fromArray(size);
  POSE.updateMatrix();
  return POSE.matrix;
}

/** @type {(tile: Tile, board: Client["board"]) => THREE.Material} */
function materialOf({ id, asset }, board) {
  if (Number(id) >= FIRST_PENDING_ID) return PENDING;
  return board.assetNamed(asset).states ? UNSEEN : (MATERIALS.get(asset) ?? PLAIN);
}

/** @type {(tiles: Tile[], material: THREE.Material, client: Client) => THREE.InstancedMesh} */
function instance(tiles, material, client) {
  const mesh = new THREE.InstancedMesh(UNIT_BOX, material, tiles.length);
  mesh.position.fromArray(tiles[0].position);
  mesh.updateMatrixWorld();
  tiles.forEach((tile, at) => {
    const { asset, position: [x, y, z] } = tile;
    mesh.setMatrixAt(at, matrixOf(client.tileBox(tile, "build"), mesh));
    const color = new THREE.Color(client.board.assetNamed(asset).color ?? colorOfName(asset, 0.3, 0.62));
    mesh.setColorAt(at, color.multiplyScalar(0.88 + 0.18 * scatter(x + y * 3.1, z)));
  });
  return Object.assign(mesh, { castShadow: true, receiveShadow: true, userData: { tiles } });
}

export class Tiles {
  #group = new THREE.Group();
  #moving = new THREE.Group();
  /** @type {Map<string, {version: number, meshes: THREE.InstancedMesh[]}>} */
  #zones = new Map();
  #version = -1;

  /** @param {THREE.Scene} scene */
  constructor(scene) {
    scene.add(this.#group, this.#moving);
  }

  /** @param {Client} client */
  update(client) {
    if (client.board.version !== this.#version) this.#rebuild(client);
    for (const mesh of /** @type {THREE.InstancedMesh[]} */ (this.#moving.children)) {
      /** @type {Tile[]} */
      const tiles = mesh.userData.tiles;
      tiles.forEach((tile, at) => mesh.setMatrixAt(at, matrixOf(client.tileBox(tile), mesh)));
      mesh.instanceMatrix.needsUpdate = true;
    }
  }

  /** The doors and lifts. @returns {Tile[]} */
  movers() {
    return this.#moving.children.flatMap((mesh) => mesh.userData.tiles);
  }

  /** @param {Client} client */
  #rebuild(client) {
    const { board } = client;
    this.#version = board.version;
    for (const [key, { version, meshes }] of this.#zones) {
      if (board.zones.get(key)?.version === version) continue;
      for (const mesh of meshes) mesh.removeFromParent().dispose();
      this.#zones.delete(key);
    }
    for (const [key, zone] of board.zones) {
      if (this.#zones.has(key)) continue;
      const byMaterial = Map.groupBy(zone.tiles(), (tile) => materialOf(tile, board));
      const meshes = Array.from(byMaterial, ([material, tiles]) => instance(tiles, material, client));
      this.#group.add(...meshes);
      const movers = byMaterial.get(UNSEEN);
      if (movers) {
        // Its bounds change with every frame.
        const mesh = Object.assign(instance(movers, PLANKS, client), { frustumCulled: false });
        this.#moving.add(mesh);
        meshes.push(mesh);
      }
      this.#zones.set(key, { version: zone.version, meshes });
    }
  }

  /** The nearest tile on a ray, and which way its face there looks. @param {THREE.Raycaster} raycaster */
  pick(raycaster) {
    const [hit] = raycaster.intersectObjects(this.#group.children, false);
    if (!hit?.face) return undefined;
    /** @type {Tile} */
    const tile = hit.object.userData.tiles[hit.instanceId ?? 0];
    const normal = hit.face.normal.clone().applyAxisAngle(THREE.Object3D.DEFAULT_UP, THREE.MathUtils.degToRad(tile.rotation));
    return { tile, normal, point: hit.point, distance: hit.distance };
  }
}
