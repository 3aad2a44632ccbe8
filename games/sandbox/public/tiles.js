// The board, as a few instanced meshes for each of its zones. Doors and lifts are drawn where they are, and picked
// where they were built.

/** @import { Client, Tile } from "roomd-client" */
import * as THREE from "three";
import { scatter } from "./stage.js";

/** A tile's position is the centre of its base. */
export const UNIT_BOX = new THREE.BoxGeometry().translate(0, 0.5, 0);
const TEXTURE_PIXELS = 128;

/** A steady colour for a name. @type {(name: string, saturation: number, lightness: number) => THREE.Color} */
export function colorOfName(name, saturation, lightness) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + (letter.codePointAt(0) ?? 0)) % 9973, 7);
  return new THREE.Color().setHSL((hash * 0.618) % 1, saturation, lightness, THREE.SRGBColorSpace);
}

/** Grey courses of blocks, which a tile's colour tints. @type {(rows: number, columns: number) => THREE.Material} */
function masonry(rows, columns) {
  const canvas = Object.assign(document.createElement("canvas"), { width: TEXTURE_PIXELS, height: TEXTURE_PIXELS });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [width, height] = [TEXTURE_PIXELS / columns, TEXTURE_PIXELS / rows];
  pen.fillStyle = "#bbb";
  pen.fillRect(0, 0, TEXTURE_PIXELS, TEXTURE_PIXELS);
  for (let row = 0; row < rows; row++) {
    for (let column = columns > 1 ? -(row % 2) / 2 : 0; column < columns; column++) {
      pen.fillStyle = `hsl(0 0% ${90 + 10 * scatter(row + 1, (column + columns) % columns)}%)`;
      pen.fillRect(column * width + 1.5, row * height + 1.5, width - 3, height - 3);
    }
  }
  const map = Object.assign(new THREE.CanvasTexture(canvas), { colorSpace: THREE.SRGBColorSpace, anisotropy: 4 });
  return new THREE.MeshLambertMaterial({ map });
}

const PLAIN = masonry(1, 1);
const PLANKS = masonry(3, 1);
const MATERIALS = new Map(Object.entries({ stone: masonry(2, 2), brick: masonry(4, 2), wood: PLANKS, wall: masonry(6, 3) }));

/** Takes rays, and is not drawn. */
const UNSEEN = new THREE.MeshBasicMaterial({ visible: false });
const POSE = new THREE.Object3D();

/** @type {(box: {position: number[], rotation: number, size: number[]}) => THREE.Matrix4} */
function matrixOf({ position, rotation, size }) {
  POSE.position.fromArray(position);
  POSE.rotation.y = THREE.MathUtils.degToRad(rotation);
  POSE.scale.fromArray(size);
  POSE.updateMatrix();
  return POSE.matrix;
}

/** @type {(tiles: Tile[], material: THREE.Material, client: Client) => THREE.InstancedMesh} */
function instance(tiles, material, client) {
  const mesh = new THREE.InstancedMesh(UNIT_BOX, material, tiles.length);
  tiles.forEach((tile, at) => {
    const { asset, position: [x, y, z] } = tile;
    mesh.setMatrixAt(at, matrixOf(client.tileBox(tile, "build")));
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
      mesh.userData.tiles.forEach((/** @type {Tile} */ tile, /** @type {number} */ at) => mesh.setMatrixAt(at, matrixOf(client.tileBox(tile))));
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
      const byMaterial = Map.groupBy(zone.tiles(), ({ asset }) => (board.assetNamed(asset).states ? UNSEEN : (MATERIALS.get(asset) ?? PLAIN)));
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
