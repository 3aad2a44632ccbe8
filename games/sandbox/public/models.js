// What characters and dice look like.

import * as THREE from "three";
import { colorOfName } from "./tiles.js";

const DIE_SIDE = 0.6;
/** In the order of a box's faces: +x, -x, +y, -y, +z, -z. */
const DIE_FACES = [3, 4, 1, 6, 2, 5];
/** Which places of a 3 by 3 grid hold a pip. */
const PIPS = [[], [4], [0, 8], [0, 4, 8], [0, 2, 6, 8], [0, 2, 4, 6, 8], [0, 2, 3, 5, 6, 8]];

const SHAPES = {
  body: new THREE.CapsuleGeometry(0.3, 0.3, 6, 14).translate(0, 0.9, 0),
  head: new THREE.SphereGeometry(0.28, 16, 12).translate(0, 1.54, 0),
  visor: new THREE.SphereGeometry(0.2, 14, 10).scale(1.05, 0.62, 0.8).translate(0, 1.56, 0.15),
  pack: new THREE.BoxGeometry(0.38, 0.44, 0.2).translate(0, 0.98, -0.32),
  limb: new THREE.CapsuleGeometry(0.1, 0.4, 4, 8).translate(0, -0.25, 0),
  die: new THREE.BoxGeometry(DIE_SIDE, DIE_SIDE, DIE_SIDE),
};
const DARK = new THREE.MeshPhongMaterial({ color: "#26303f", shininess: 80 });
const LIGHT = new THREE.MeshLambertMaterial({ color: "#f6f1e7" });

/** @type {(shape: THREE.BufferGeometry, material: THREE.Material | THREE.Material[]) => THREE.Mesh} */
const solid = (shape, material) => Object.assign(new THREE.Mesh(shape, material), { castShadow: true });

const DIE_MATERIALS = DIE_FACES.map((face) => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 128, height: 128 });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = "#fffaf0";
  pen.fillRect(0, 0, 128, 128);
  pen.fillStyle = face === 1 ? "#d6403a" : "#222b38";
  for (const pip of PIPS[face]) {
    pen.beginPath();
    pen.arc(32 + 32 * (pip % 3), 32 + 32 * Math.floor(pip / 3), face === 1 ? 18 : 12, 0, 2 * Math.PI);
    pen.fill();
  }
  return new THREE.MeshLambertMaterial({ map: Object.assign(new THREE.CanvasTexture(canvas), { colorSpace: THREE.SRGBColorSpace }) });
});

export const makeDie = () => solid(SHAPES.die, DIE_MATERIALS);

/** A character that faces +z, with its feet at the origin. */
export class Figure extends THREE.Group {
  #suit;
  #limbs;
  #stride = 0;
  #swing = 0;

  /** @param {string} name */
  constructor(name) {
    super();
    this.#suit = new THREE.MeshLambertMaterial({ color: colorOfName(name, 0.78, 0.58) });
    this.#limbs = [[-0.14, 0.55], [0.14, 0.55], [0.38, 1.15], [-0.38, 1.15]].map(([x, y], at) =>
      solid(SHAPES.limb, at < 2 ? DARK : this.#suit).translateX(x).translateY(y),
    );
    this.add(solid(SHAPES.body, this.#suit), solid(SHAPES.head, LIGHT), solid(SHAPES.visor, DARK), solid(SHAPES.pack, LIGHT), ...this.#limbs);
  }

  /** Swings the limbs for a way that was walked. @type {(metres: number, seconds: number) => void} */
  walk(metres, seconds) {
    this.#stride += metres * 2.6;
    this.#swing = THREE.MathUtils.damp(this.#swing, metres > 0.5 * seconds ? 0.8 : 0, 12, seconds);
    this.#limbs.forEach((limb, at) => (limb.rotation.x = Math.sin(this.#stride + at * Math.PI) * this.#swing));
  }

  dispose() {
    this.#suit.dispose();
  }
}
