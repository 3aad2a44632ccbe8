// The camera that follows the player, and walking as that camera sees it.

/** @import { Controls as TickControls, Vector } from "roomd-client" */
/** @import { Controls } from "roomd-client/kit" */
/** @import { Stage } from "./stage.js" */
/** @import { Surroundings } from "./surroundings.js" */
import * as THREE from "three";

const RADIANS_PER_PIXEL = 0.005;
/** The camera keeps this far from tiles, so that its near plane does not cut into one. */
const CLEARANCE = 0.3;
/** Less than a clearance, so that no thin wall is stepped over. */
const MARCH_STEP = 0.2;
const EYE_HEIGHT = 1.45;
const { clamp, damp } = THREE.MathUtils;

export class Rig {
  /** Where the camera looks, as a character's yaw. */
  heading = 0;
  #stage;
  #controls;
  #surroundings;
  #pitch = 0.24;
  #distance = 9;
  /** How far from the character's eyes the camera may be, for the tiles in between. */
  #freeDistance = 9;
  /** @type {THREE.Vector3 | undefined} */
  #focus;

  /**
   * @param {Stage} stage
   * @param {Controls<"jump">} controls
   * @param {Surroundings} surroundings
   */
  constructor(stage, controls, surroundings) {
    this.#stage = stage;
    this.#controls = controls;
    this.#surroundings = surroundings;
  }

  /** @returns {TickControls} */
  takeControls() {
    const [right, down] = this.#controls.takeMove();
    const jump = this.#controls.take("jump");
    const pace = Math.hypot(right, down);
    if (pace === 0) return { jump };
    const yaw = this.heading + Math.atan2(-right, -down);
    return { move: [pace * Math.sin(yaw), pace * Math.cos(yaw)], yaw, jump };
  }

  /** @type {(position: Vector, seconds: number) => void} */
  follow([x, y, z], seconds) {
    const [right, down] = this.#controls.takeLook(seconds);
    this.heading -= right * RADIANS_PER_PIXEL;
    this.#pitch = clamp(this.#pitch + down * RADIANS_PER_PIXEL, -0.3, 1.45);
    this.#distance = clamp(this.#distance * this.#controls.takeZoom(), 3, 40);

    // From afar the camera looks over the character's head. From close by it looks lower, to show the feet.
    const height = y + Math.min(this.#distance / 4.5, 2);
    // Height lags a little, which softens stairs and jumps.
    this.#focus = new THREE.Vector3(x, damp(this.#focus?.y ?? height, height, 9, seconds), z);
    const { camera } = this.#stage;
    camera.position.setFromSphericalCoords(this.#distance, Math.PI / 2 - this.#pitch, this.heading + Math.PI).add(this.#focus);
    camera.position.y = Math.max(camera.position.y, this.#surroundings.groundAt(camera.position.x, camera.position.z) + 0.6);
    camera.lookAt(this.#focus);
    this.#stayOutsideTiles(new THREE.Vector3(x, y + EYE_HEIGHT, z), seconds);
    camera.updateMatrixWorld();
    this.#stage.castShadowsAround(this.#focus);
  }

  /** Pulls the camera towards the eyes at once, and lets it go back slowly. @type {(eyes: THREE.Vector3, seconds: number) => void} */
  #stayOutsideTiles(eyes, seconds) {
    const { position } = this.#stage.camera;
    const wanted = eyes.distanceTo(position);
    const ray = new THREE.Ray(eyes, position.clone().sub(eyes).normalize());
    const point = new THREE.Vector3();
    let free = 0;
    while (free < wanted && !this.#surroundings.isNearTile(ray.at(free + MARCH_STEP, point).toArray(), CLEARANCE)) free += MARCH_STEP;
    this.#freeDistance = Math.min(free, damp(this.#freeDistance, free, 6, seconds));
    if (this.#freeDistance < wanted) ray.at(this.#freeDistance, position);
  }
}
