// Turns the keys and the mouse into one tick's controls.

/** @import { Controls as TickControls, Vector } from "roomd-client" */

export class Controls {
  /** @type {Set<string>} */
  #held = new Set();
  /** What has been pressed since the last tick. A press may begin and end between two. @type {Set<string>} */
  #pressed = new Set();
  /** From the canvas's middle, as shares of its side. */
  #pointer = [0, 0];

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    addEventListener("keydown", (event) => {
      if (event.code === "Space") event.preventDefault();
      if (!event.repeat) this.#press(event.code);
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    addEventListener("blur", () => this.#held.clear());
    addEventListener("pointerup", () => this.#held.delete("Fire"));
    canvas.onpointermove = canvas.onpointerdown = (/** @type {PointerEvent} */ { type, offsetX, offsetY }) => {
      this.#pointer = [offsetX, offsetY].map((pixels) => pixels / canvas.clientWidth - 0.5);
      if (type === "pointerdown") this.#press("Fire");
    };
  }

  /** `side` is the map's, in metres. @type {(position: Vector, side: number) => TickControls} */
  read([x, , z], side) {
    const [aimX, aimZ] = this.#pointer.map((share) => share * side);
    const isHeld = (/** @type {string} */ code) => Number(this.#held.has(code));
    const data = {
      sprint: this.#held.has("ShiftLeft") || this.#held.has("ShiftRight") || undefined,
      dash: this.#pressed.has("Space") || undefined,
      fireAt: this.#held.has("Fire") || this.#pressed.has("Fire") ? [aimX, aimZ] : undefined,
    };
    this.#pressed.clear();
    return { move: [isHeld("KeyD") - isHeld("KeyA"), isHeld("KeyS") - isHeld("KeyW")], yaw: Math.atan2(aimX - x, aimZ - z), data };
  }

  /** @param {string} code */
  #press(code) {
    this.#held.add(code);
    this.#pressed.add(code);
  }
}
