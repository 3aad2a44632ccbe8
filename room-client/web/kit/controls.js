// A game's controls, the same from a keyboard, a mouse, a touch screen and a gamepad.

import { Bindings } from "./bindings.js";
import { Gamepads } from "./gamepad.js";
import { listenToKeyboard } from "./keyboard.js";
import { PointerLock } from "./pointer-lock.js";
import { Pointer } from "./pointer.js";
import { TouchControls } from "./touch.js";

/** @type {[action: string, inputs: string[]][]} */
const WALKING = [
  ["walk.up", ["KeyW", "ArrowUp", "PadUp"]],
  ["walk.down", ["KeyS", "ArrowDown", "PadDown"]],
  ["walk.left", ["KeyA", "ArrowLeft", "PadLeft"]],
  ["walk.right", ["KeyD", "ArrowRight", "PadRight"]],
];
/** The rest of such an input's name is the label of a button on a touch screen. */
const TOUCH_PREFIX = "Touch:";
/** A right stick at full tilt looks round as fast as a drag of this many pixels a second. */
const STICK_LOOK_PIXELS = 600;

/** A keyboard counts as `mouse`. @typedef {"mouse" | "touch" | "gamepad"} Device */

/** A page has one. @template {string} Action */
export class Controls {
  #surface;
  #bindings = new Bindings();
  #pointer;
  #touch;
  #gamepads;
  #lock;
  /** @type {Device} */
  #device = "mouse";

  /**
   * @param {HTMLElement} surface The game's picture.
   * @param {Record<Action, string[]>} [actions] The inputs of each action that the page will ask for, such as
   *   `jump: ["Space", "PadA", "Touch:Jump"]`.
   */
  constructor(surface, actions) {
    this.#surface = surface;
    this.#lock = new PointerLock(surface);
    this.#use(matchMedia("(pointer: coarse)").matches ? "touch" : "mouse");
    const usePointer = (/** @type {PointerEvent} */ { pointerType }) => this.#use(pointerType === "mouse" ? "mouse" : "touch");
    addEventListener("pointerdown", usePointer, { capture: true });
    addEventListener("pointermove", (event) => {
      // A browser also sends a move when the page changes under a mouse that lies still.
      if (event.movementX || event.movementY) usePointer(event);
    });
    addEventListener("blur", () => this.#bindings.releaseAll());

    listenToKeyboard(this.#bindings, () => this.#use("mouse"));
    this.#pointer = new Pointer(surface, this.#bindings);
    this.#touch = new TouchControls(this.#bindings);
    this.#gamepads = new Gamepads(this.#bindings, () => this.#use("gamepad"));
    const own = Object.entries(/** @type {Record<string, string[]>} */ (actions ?? {}));
    for (const [action, inputs] of [...WALKING, ...own]) this.#add(action, inputs);
  }

  /** What the player used last. The page's root element has it as `data-device`. */
  get device() {
    return this.#device;
  }

  /** Whether the camera would like to follow the mouse without a drag. Escape sets it back. */
  get wantsMouseLook() {
    return this.#lock.cameraWants;
  }

  set wantsMouseLook(wants) {
    this.#lock.cameraWants = wants;
  }

  /** The player aims with the middle of the picture: the pointer is locked, or they use a gamepad. */
  get isAimCentred() {
    return this.#lock.isLocked || this.#device === "gamepad";
  }

  /** Where the player last aimed, as shares of the surface's width and height from its middle. @returns {[number, number] | undefined} */
  get aim() {
    if (this.isAimCentred) return [0, 0];
    const { position } = this.#pointer;
    return position && [position[0] / this.#surface.clientWidth - 0.5, position[1] / this.#surface.clientHeight - 0.5];
  }

  /** They are still aiming there: the mouse has not left, and the finger has not been lifted. */
  get isAiming() {
    return this.isAimCentred || this.#pointer.isOver;
  }

  /** A gamepad's, as `[right, down]`. */
  get rightStick() {
    return this.#gamepads.rightStick;
  }

  /** Where to walk, as `[right, down]` on the screen, up to length 1. Ask once a tick. @returns {[number, number]} */
  takeMove() {
    const [up, down, left, right] = WALKING.map(([action]) => Number(this.take(/** @type {Action} */ (action))));
    const x = right - left + this.#touch.stick[0] + this.#gamepads.leftStick[0];
    const y = down - up + this.#touch.stick[1] + this.#gamepads.leftStick[1];
    const length = Math.max(Math.hypot(x, y), 1);
    return [x / length, y / length];
  }

  /** How far to turn the camera, as pixels `[right, down]`. Ask once a frame. @type {(seconds: number) => [number, number]} */
  takeLook(seconds) {
    const [right, down] = this.#pointer.takeLook();
    const pixels = STICK_LOOK_PIXELS * seconds;
    return [right + this.rightStick[0] * pixels, down + this.rightStick[1] * pixels];
  }

  /** By what factor to move the camera away. Ask once a frame. */
  takeZoom() {
    return this.#pointer.takeZoom();
  }

  /** Whether an action is held, or has been since it was last taken. A tap between two ticks is not missed. @param {Action} action */
  take(action) {
    return this.#bindings.takePress(action) || this.#bindings.isHeld(action);
  }

  /** @param {Action} action */
  isHeld(action) {
    return this.#bindings.isHeld(action);
  }

  /** True once for each press. @param {Action} action */
  takePress(action) {
    return this.#bindings.takePress(action);
  }

  /** Calls a listener at each press of one of these inputs. @type {(inputs: string[], listener: () => void) => void} */
  on(inputs, listener) {
    this.#add(inputs.join(" or "), inputs, listener);
  }

  /** @type {(action: string, inputs: string[], listener?: () => void) => void} */
  #add(action, inputs, listener) {
    this.#bindings.add(action, inputs, listener);
    for (const input of inputs) if (input.startsWith(TOUCH_PREFIX)) this.#touch.addButton(input, input.slice(TOUCH_PREFIX.length));
  }

  /** @param {Device} device */
  #use(device) {
    if (device === document.documentElement.dataset.device) return;
    this.#device = device;
    document.documentElement.dataset.device = device;
    this.#lock.handleDevice(device);
  }
}
