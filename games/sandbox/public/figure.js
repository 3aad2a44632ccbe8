// What characters and statues look like.

/** @import { Material } from "../../roomd.js" */
/** @import { FloorAt } from "./gait.js" */
import * as THREE from "three";
import { Gait, HIP_HALF_WIDTH, HIP_HEIGHT } from "./gait.js";
import { colorOfName, makeMaterial } from "./paint.js";

/** The thigh and the shin are equally long, and together a little longer than a leg at rest. */
const BONE = 0.355;
const ANKLE_HEIGHT = 0.08;
const ARM_SWING = 0.8;
/** In mid-stride, with one arm raised. */
const STATUE_POSE = { hipDrop: -0.05, feet: [{ ahead: 0.24, height: 0 }, { ahead: -0.2, height: 0 }], arms: [-2.7, 0.4] };

const SHAPES = {
  body: new THREE.CapsuleGeometry(0.26, 0.2, 6, 14).translate(0, 1.02, 0),
  head: new THREE.SphereGeometry(0.26, 24, 16).translate(0, 1.56, 0),
  visor: new THREE.SphereGeometry(0.19, 20, 14).scale(1.05, 0.62, 0.8).translate(0, 1.58, 0.17),
  pack: new THREE.BoxGeometry(0.36, 0.42, 0.18).translate(0, 1.08, -0.29),
  arm: new THREE.CapsuleGeometry(0.08, 0.38, 4, 8).translate(0, -0.22, 0),
  bone: new THREE.CapsuleGeometry(0.085, BONE, 4, 8).translate(0, -BONE / 2, 0),
  boot: new THREE.BoxGeometry(0.19, 0.12, 0.3).translate(0, 0.06, 0.05),
};
const DARK = new THREE.MeshPhongMaterial({ color: "#26303f", shininess: 80 });
const LIGHT = new THREE.MeshLambertMaterial({ color: "#f6f1e7" });

/** @type {(shape: THREE.BufferGeometry, material: THREE.Material) => THREE.Mesh} */
const solid = (shape, material) => Object.assign(new THREE.Mesh(shape, material), { castShadow: true });

/** It faces +z, with its feet at the origin. */
export class Figure extends THREE.Group {
  #suit;
  #trunk = new THREE.Group();
  #arms;
  #legs;
  /** A statue has none, so nothing moves its limbs, whatever it stands on. */
  #gait;

  /** @param {{name: string, scale: number, isStatue: boolean, material?: Material}} look */
  constructor({ name, scale, isStatue, material }) {
    super();
    this.scale.setScalar(scale);
    const suit = material ? makeMaterial(material) : new THREE.MeshLambertMaterial({ color: colorOfName(name, 0.78, 0.58) });
    const [dark, light] = isStatue ? [suit, suit] : [DARK, LIGHT];
    this.#suit = suit;
    this.#arms = [-1, 1].map((side) => solid(SHAPES.arm, suit).translateX(side * 0.31).translateY(1.2));
    this.#trunk.add(solid(SHAPES.body, suit), solid(SHAPES.head, light), solid(SHAPES.visor, dark), solid(SHAPES.pack, light), ...this.#arms);
    this.#legs = [-1, 1].map((side) => {
      const shin = solid(SHAPES.bone, dark).translateY(-BONE);
      const thigh = solid(SHAPES.bone, dark).translateX(side * HIP_HALF_WIDTH).add(shin);
      const boot = solid(SHAPES.boot, light).translateX(side * HIP_HALF_WIDTH);
      this.add(thigh, boot);
      return { thigh, shin, boot };
    });
    this.add(this.#trunk);
    this.#gait = isStatue ? undefined : new Gait(scale);
    if (isStatue) this.#pose(STATUE_POSE);
  }

  /** Moves the limbs for where the figure is now. @type {(seconds: number, floorAt: FloorAt) => void} */
  step(seconds, floorAt) {
    const gait = this.#gait;
    if (!gait) return;
    const yaw = 2 * Math.atan2(this.quaternion.y, this.quaternion.w);
    gait.update(this.position.toArray(), yaw, seconds, floorAt);
    const arm = Math.sin(gait.phase) * gait.swing * ARM_SWING;
    // Bent knees leave the legs enough length for a stride.
    this.#pose({ hipDrop: gait.hipDrop - 0.07 * gait.swing, feet: gait.feet, arms: [arm, -arm] });
  }

  dispose() {
    this.#suit.dispose();
  }

  /** @param {typeof STATUE_POSE} pose */
  #pose({ hipDrop, feet, arms }) {
    this.#trunk.position.y = hipDrop;
    this.#arms.forEach((arm, at) => (arm.rotation.x = arms[at]));
    this.#legs.forEach(({ thigh, shin, boot }, at) => {
      const { ahead, height } = feet[at];
      thigh.position.y = HIP_HEIGHT + hipDrop;
      boot.position.setY(height).setZ(ahead);
      // The hip, the knee and the ankle make a triangle with two equal sides. The knee bends forwards.
      const down = thigh.position.y - height - ANKLE_HEIGHT;
      const bend = Math.acos(Math.min(Math.hypot(ahead, down) / (2 * BONE), 1));
      thigh.rotation.x = -Math.atan2(ahead, down) - bend;
      shin.rotation.x = 2 * bend;
    });
  }
}
