// The hills, and the plants on them. Plants are only scenery: the room does not know of them.

/** @import { Chunk, Client, Vector } from "roomd-client" */
/** @import { Stage } from "./stage.js" */
import * as THREE from "three";
import { scatter } from "./stage.js";

const SIDE = 32;
/** Trees leave this much room for building around the origin, in metres. */
const CLEARING = 24;
const [LUSH, DRY, ROCK] = ["#4f9a4a", "#a3bf5c", "#94897a"].map((color) => new THREE.Color(color));

const GROUND = new THREE.MeshLambertMaterial({ vertexColors: true, flatShading: true });
const PLANT = new THREE.MeshLambertMaterial({ flatShading: true });

/** @typedef {{geometry: THREE.BufferGeometry, colors: string[]}} Part */
/** @typedef {{x: number, y: number, z: number, luck: number}} Spot */

const NEEDLES = ["#2f7048", "#3c8250", "#27634a", "#5b9448"];
/** @type {Part[]} */
const TREE = [
  { geometry: new THREE.CylinderGeometry(0.16, 0.24, 1.8, 5, 1, true).translate(0, 0.5, 0), colors: ["#76533a"] },
  { geometry: new THREE.ConeGeometry(1.5, 2.6, 7).translate(0, 2.4, 0), colors: NEEDLES },
  { geometry: new THREE.ConeGeometry(1.05, 2.3, 7).translate(0, 3.8, 0), colors: NEEDLES },
];
/** @type {Part} */
const FLOWER = { geometry: new THREE.OctahedronGeometry(0.06).translate(0, 0.08, 0), colors: ["#fff", "#ffd84d", "#ff9db8"] };

/** @type {(part: Part, spots: Spot[]) => THREE.InstancedMesh} */
function plant({ geometry, colors }, spots) {
  const [mesh, pose] = [new THREE.InstancedMesh(geometry, PLANT, spots.length), new THREE.Object3D()];
  spots.forEach(({ x, y, z, luck }, at) => {
    pose.position.set(x, y, z);
    pose.rotation.y = luck * 40;
    pose.scale.setScalar(0.7 + 0.7 * luck);
    pose.updateMatrix();
    mesh.setMatrixAt(at, pose.matrix);
    mesh.setColorAt(at, new THREE.Color(colors[Math.floor(luck * 97) % colors.length]));
  });
  mesh.castShadow = geometry !== FLOWER.geometry;
  return mesh;
}

/** @param {Chunk & {kind: "heightfield"}} chunk */
function build({ chunk: [chunkX, chunkZ], heights }) {
  // A plane's triangles are split as the room's are.
  const geometry = new THREE.PlaneGeometry(SIDE, SIDE, SIDE, SIDE).rotateX(-Math.PI / 2).translate(SIDE / 2, 0, SIDE / 2);
  heights.forEach((height, at) => geometry.attributes.position.setY(at, height));
  geometry.computeVertexNormals();

  const [trees, flowers] = /** @type {Spot[][]} */ ([[], []]);
  const colors = heights.flatMap((y, at) => {
    const [x, z] = [at % (SIDE + 1), Math.floor(at / (SIDE + 1))];
    const [worldX, worldZ] = [chunkX * SIDE + x, chunkZ * SIDE + z];
    const [chance, luck] = [scatter(worldX, worldZ), scatter(worldZ, worldX + 0.5)];
    const woods = Math.sin(worldX / 11 + 2 * Math.sin(worldZ / 19)) * Math.cos(worldZ / 13);
    if (x < SIDE && z < SIDE) {
      if (chance < 0.004 + 0.035 * woods && Math.hypot(worldX, worldZ) > CLEARING) trees.push({ x, y, z, luck });
      else if (chance > 0.93) flowers.push({ x, y, z, luck });
    }
    const dryness = THREE.MathUtils.clamp(0.42 + y / 24 - 0.22 * woods + 0.16 * (luck - 0.5), 0, 1);
    const steepness = THREE.MathUtils.smoothstep(1 - geometry.attributes.normal.getY(at), 0.16, 0.32);
    return LUSH.clone().lerp(DRY, dryness).lerp(ROCK, steepness).toArray();
  });
  geometry.setAttribute("color", new THREE.Float32BufferAttribute(colors, 3));

  const mesh = new THREE.Mesh(geometry, GROUND);
  mesh.receiveShadow = true;
  mesh.position.set(chunkX * SIDE, 0, chunkZ * SIDE);
  return mesh.add(plant(FLOWER, flowers), ...TREE.map((part) => plant(part, trees)));
}

export class Terrain {
  #stage;
  /** @type {Map<string, {chunk: Chunk & {kind: "heightfield"}, mesh: THREE.Mesh}>} */
  #shown = new Map();

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
  }

  /** @type {(ground: Client["ground"], centre: Vector) => void} */
  update(ground, [x, , z]) {
    const reach = Math.ceil(this.#stage.level.sightMetres / SIDE);
    const isNear = (/** @type {Chunk} */ { chunk }) =>
      Math.max(Math.abs(chunk[0] - Math.floor(x / SIDE)), Math.abs(chunk[1] - Math.floor(z / SIDE))) <= reach;
    for (const [key, { chunk }] of this.#shown) if (!isNear(chunk)) this.#remove(key);
    for (const [key, chunk] of ground.chunks) {
      const shown = this.#shown.get(key);
      if (chunk.kind !== "heightfield" || chunk === shown?.chunk || !isNear(chunk)) continue;
      // After a move the same hills come again.
      const isSame = shown?.chunk.heights.every((height, at) => height === chunk.heights[at]);
      if (!isSame) this.#remove(key);
      const mesh = shown && isSame ? shown.mesh : build(chunk);
      this.#shown.set(key, { chunk, mesh });
      this.#stage.scene.add(mesh);
    }
  }

  /** @param {string} key */
  #remove(key) {
    const mesh = this.#shown.get(key)?.mesh.removeFromParent();
    mesh?.geometry.dispose();
    mesh?.children.forEach((plants) => /** @type {THREE.InstancedMesh} */ (plants).dispose());
    this.#shown.delete(key);
  }
}
