// What boxes, balls and dice look like.

/** @import { Collider, Material } from "../../roomd.js" */
import * as THREE from "three";
import { drawTexture, makeMaterial } from "./paint.js";

/** In the order of a box's faces: +x, -x, +y, -y, +z, -z. */
const DIE_FACES = [3, 4, 1, 6, 2, 5];
/** Which places of a 3 by 3 grid hold a pip. */
const PIPS = [[], [4], [0, 8], [0, 4, 8], [0, 2, 6, 8], [0, 2, 4, 6, 8], [0, 2, 3, 5, 6, 8]];

const BOX = new THREE.BoxGeometry();
const BALL = new THREE.SphereGeometry(1, 28, 18);

const DIE_MAPS = DIE_FACES.map((face) =>
  drawTexture(128, 128, (pen) => {
    pen.fillStyle = "#fffaf0";
    pen.fillRect(0, 0, 128, 128);
    pen.fillStyle = face === 1 ? "#d6403a" : "#222b38";
    for (const pip of PIPS[face]) {
      pen.beginPath();
      pen.arc(32 + 32 * (pip % 3), 32 + 32 * Math.floor(pip / 3), face === 1 ? 18 : 12, 0, 2 * Math.PI);
      pen.fill();
    }
  }),
);

export class Body extends THREE.Mesh {
  /**
   * @param {Partial<Collider>} collider
   * @param {Material} material
   */
  constructor({ shape, size = [1, 1, 1], radius = 0.5 } = {}, material = {}) {
    super(shape === "ball" ? BALL : BOX, shape === "die" ? DIE_MAPS.map((map) => makeMaterial(material, map)) : makeMaterial(material));
    if (shape === "ball") this.scale.setScalar(radius);
    else if (shape === "die") this.scale.setScalar(size[0]);
    else this.scale.fromArray(size);
    this.castShadow = (material.opacity ?? 1) > 0.5;
    this.receiveShadow = true;
  }

  /** The face that a die has on top, as it is drawn now. */
  get face() {
    const up = THREE.Object3D.DEFAULT_UP.clone().applyQuaternion(this.quaternion.clone().invert());
    const heights = up.toArray().flatMap((part) => [part, -part]);
    return DIE_FACES[heights.indexOf(Math.max(...heights))];
  }

  dispose() {
    for (const material of [this.material].flat()) material.dispose();
  }
}
