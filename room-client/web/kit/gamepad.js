// Gamepads. A browser sends no events for their buttons, so they are read with each frame.

/** @import { Bindings } from "./bindings.js" */
import { GAMEPAD_BUTTONS } from "./inputs.js";
import { isDialogOpen } from "./keyboard.js";
import { withDeadZone } from "./stick.js";

/** Without the standard mapping, an axis may be a pedal that rests at -1, so other pads are left out. */
function connectedPads() {
  try {
    return navigator.getGamepads().flatMap((pad) => (pad?.mapping === "standard" ? [pad] : []));
  } catch {
    // A page that is served without HTTPS, or in a frame, may not be allowed to ask.
    return [];
  }
}

export class Gamepads {
  /** Each is `[right, down]`, up to length 1. @type {[number, number]} */
  leftStick = [0, 0];
  /** @type {[number, number]} */
  rightStick = [0, 0];
  #bindings;
  #onUse;

  /**
   * @param {Bindings} bindings
   * @param {() => void} onUse
   */
  constructor(bindings, onUse) {
    this.#bindings = bindings;
    this.#onUse = onUse;
    const frame = () => {
      requestAnimationFrame(frame);
      this.#read();
    };
    frame();
    // A hidden page gets no frames, so a stick would stay as it was.
    document.addEventListener("visibilitychange", () => this.#read());
  }

  #read() {
    const isPlaying = !document.hidden && !isDialogOpen();
    const pads = isPlaying ? connectedPads() : [];
    const stickAt = (/** @type {number} */ axis) =>
      pads.map(({ axes }) => withDeadZone(axes[axis], axes[axis + 1])).find(([x, y]) => x || y);
    const left = stickAt(0);
    const right = stickAt(2);
    this.leftStick = left ?? [0, 0];
    this.rightStick = right ?? [0, 0];

    const pressed = GAMEPAD_BUTTONS.map((_, at) => pads.some(({ buttons }) => buttons[at]?.pressed));
    if (left || right || pressed.includes(true)) this.#onUse();
    GAMEPAD_BUTTONS.forEach((input, at) => (pressed[at] ? this.#bindings.handlePress(input) : this.#bindings.handleRelease(input)));
  }
}
