// The board, as a few instanced meshes for each of its zones.

/** @import { Asset, Client, Tile } from "roomd-client" */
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
const MATERIALS = new Map(Object.entries({ stone: masonry(2, 2), brick: masonry(4, 2), wood: masonry(3, 1), wall: masonry(6, 3) }));

/** @type {(tiles: Tile[], material: THREE.Material, board: Client["board"], assets: Record<string, Asset>) => THREE.InstancedMesh} */
function instance(tiles, material, board, assets) {
  const [mesh, pose] = [new THREE.InstancedMesh(UNIT_BOX, material, tiles.length), new THREE.Object3D()];
  tiles.forEach(({ asset, position: [x, y, z], rotation }, at) => {
    pose.position.set(x, y, z);
    pose.rotation.y = THREE.MathUtils.degToRad(rotation);
    pose.scale.fromArray(board.sizeOf(asset));
    pose.updateMatrix();
    mesh.setMatrixAt(at, pose.matrix);
    const color = new THREE.Color(assets[asset]?.color ?? colorOfName(asset, 0.3, 0.62));
    mesh.setColorAt(at, color.multiplyScalar(0.88 + 0.18 * scatter(x + y * 3.1, z)));
  });
  return Object.assign(mesh, { castShadow: true, receiveShadow: true, userData: { tiles } });
}

export class Tiles {
  #group = new THREE.Group();
  /** @type {Map<string, {version: number, meshes: THREE.InstancedMesh[]}>} */
  #zones = new Map();
  #version = -1;

  /** @param {THREE.Scene} scene */
  constructor(scene) {
    scene.add(this.#group);
  }

  /** @type {(board: Client["board"], assets: Record<string, Asset>) => void} */
  update(board, assets) {
    if (board.version === this.#version) return;
    this.#version = board.version;
    for (const [key, { version, meshes }] of this.#zones) {
      if (board.zones.get(key)?.version === version) continue;
      for (const mesh of meshes) mesh.removeFromParent().dispose();
      this.#zones.delete(key);
    }
    for (const [key, zone] of board.zones) {
      if (this.#zones.has(key)) continue;
      const byMaterial = Map.groupBy(zone.tiles(), (tile) => MATERIALS.get(tile.asset) ?? PLAIN);
      const meshes = Array.from(byMaterial, ([material, tiles]) => instance(tiles, material, board, assets));
      this.#zones.set(key, { version: zone.version, meshes });
      this.#group.add(...meshes);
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
