// Walking, and the camera that follows.

/** @import { Client, Controls, Vector } from "roomd-client" */
/** @import { Stage } from "./stage.js" */
import * as THREE from "three";

/** A press that moves further than this is a drag and not a click. */
const CLICK_PIXELS_MAX = 5;
const { clamp, damp } = THREE.MathUtils;

/** Keys belong to the dialog while it is open. */
export const isTyping = () => document.querySelector("dialog[open]") !== null;

export class Rig {
  /** Whether the latest press has turned the camera. */
  hasDragged = false;
  /** Where the camera looks, as a character's yaw. */
  heading = 0;
  #stage;
  #pitch = 0.24;
  #distance = 9;
  /** @type {THREE.Vector3 | undefined} */
  #focus;
  /** @type {Set<string>} */
  #held = new Set();
  /** Keys since the last tick, so that a short tap is not missed. @type {Set<string>} */
  #tapped = new Set();

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    addEventListener("keydown", (event) => {
      if (isTyping() || event.ctrlKey || event.metaKey) return;
      [this.#held, this.#tapped].forEach((keys) => keys.add(event.code));
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    addEventListener("blur", () => this.#held.clear());

    const { canvas } = stage;
    let dragged = 0;
    canvas.addEventListener("pointerdown", ({ pointerId }) => {
      canvas.setPointerCapture(pointerId);
      [dragged, this.hasDragged] = [0, false];
    });
    canvas.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
      if (!buttons || (dragged += Math.hypot(movementX, movementY)) <= CLICK_PIXELS_MAX) return;
      this.hasDragged = true;
      this.heading -= movementX * 0.005;
      this.#pitch = clamp(this.#pitch + movementY * 0.005, -0.3, 1.45);
    });
    const zoom = (/** @type {WheelEvent} */ { deltaY }) => (this.#distance = clamp(this.#distance * Math.exp(deltaY / 1000), 3, 40));
    canvas.addEventListener("wheel", zoom, { passive: true });
  }

  /** @returns {Controls} */
  controls() {
    const down = (/** @type {string[]} */ ...codes) => Number(codes.some((code) => this.#held.has(code) || this.#tapped.has(code)));
    const ahead = down("KeyW", "ArrowUp") - down("KeyS", "ArrowDown");
    const left = down("KeyA", "ArrowLeft") - down("KeyD", "ArrowRight");
    const jump = down("Space") > 0;
    this.#tapped.clear();
    if (!ahead && !left) return { jump };
    const yaw = this.heading + Math.atan2(left, ahead);
    return { move: [Math.sin(yaw), Math.cos(yaw)], yaw, jump };
  }

  /** @type {(position: Vector, ground: Client["ground"], seconds: number) => void} */
  follow([x, y, z], ground, seconds) {
    // Height lags a little, which softens stairs and jumps.
    this.#focus = new THREE.Vector3(x, damp(this.#focus?.y ?? y + 2, y + 2, 9, seconds), z);
    const { camera } = this.#stage;
    camera.position.setFromSphericalCoords(this.#distance, Math.PI / 2 - this.#pitch, this.heading + Math.PI).add(this.#focus);
    const below = ground.footing(camera.position.x, camera.position.z);
    if (typeof below === "number") camera.position.y = Math.max(camera.position.y, below + 0.6);
    camera.lookAt(this.#focus);
    camera.updateMatrixWorld();
    this.#stage.castShadowsAround(this.#focus);
  }
}
