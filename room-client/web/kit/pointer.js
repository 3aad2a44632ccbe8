// The mouse and fingers on the game's picture: presses, clicks, dragging to look, and the wheel or a pinch to zoom.

/** @import { Bindings } from "./bindings.js" */

/** A press that moves further than this is a drag, and not a click. */
const CLICK_PIXELS_MAX = { mouse: 5, touch: 12 };
/** By a pointer event's `button`. A finger is the first. */
const PREFIXES = ["", "Middle", "Right"];
const WHEEL_PIXELS_PER_ZOOM = 1000;

/** @typedef {{x: number, y: number, prefix: string | undefined, travel: number}} Press */

export class Pointer {
  /** Where it last was, in CSS pixels from the surface's top left corner. @type {[number, number] | undefined} */
  position;
  /** It is over the surface now. */
  isOver = false;
  #surface;
  #bindings;
  /** By pointer id. @type {Map<number, Press>} */
  #presses = new Map();
  /** @type {[number, number]} */
  #look = [0, 0];
  #zoom = 1;

  /**
   * @param {HTMLElement} surface
   * @param {Bindings} bindings
   */
  constructor(surface, bindings) {
    this.#surface = surface;
    this.#bindings = bindings;
    surface.style.touchAction = "none";
    surface.addEventListener("contextmenu", (event) => event.preventDefault());
    surface.addEventListener("pointerdown", (event) => this.#handleDown(event));
    surface.addEventListener("pointermove", (event) => this.#handleMove(event));
    surface.addEventListener("pointerleave", () => (this.isOver = false));
    surface.addEventListener("wheel", ({ deltaY }) => (this.#zoom *= Math.exp(deltaY / WHEEL_PIXELS_PER_ZOOM)), { passive: true });
    // A press may end anywhere.
    addEventListener("pointerup", (event) => this.#handleEnd(event));
    addEventListener("pointercancel", (event) => this.#handleEnd(event));
  }

  /** How many pixels it has been dragged since this was last asked. */
  takeLook() {
    const look = this.#look;
    this.#look = [0, 0];
    return look;
  }

  /** By what factor the camera should move away since this was last asked. */
  takeZoom() {
    const zoom = this.#zoom;
    this.#zoom = 1;
    return zoom;
  }

  get #isLocked() {
    return document.pointerLockElement === this.#surface;
  }

  /** @param {PointerEvent} event */
  #track({ clientX, clientY }) {
    const { left, top } = this.#surface.getBoundingClientRect();
    this.position = [clientX - left - this.#surface.clientLeft, clientY - top - this.#surface.clientTop];
    this.isOver = true;
  }

  /** @param {PointerEvent} event */
  #handleDown(event) {
    this.#track(event);
    // Capture brings the moves and the release here even from outside the window. A locked pointer cannot be captured.
    if (!this.#isLocked) this.#surface.setPointerCapture(event.pointerId);
    const prefix = PREFIXES[event.button];
    this.#presses.set(event.pointerId, { x: event.clientX, y: event.clientY, prefix, travel: 0 });
    // Neither finger of a pinch is a click.
    if (this.#presses.size > 1) for (const press of this.#presses.values()) press.travel = Infinity;
    if (prefix !== undefined) this.#bindings.handlePress(`${prefix}Press`);
  }

  /** @param {PointerEvent} event */
  #handleMove(event) {
    this.#track(event);
    if (this.#isLocked) return this.#turn(event.movementX, event.movementY);
    const press = this.#presses.get(event.pointerId);
    if (!press) return;
    const before = { ...press };
    press.x = event.clientX;
    press.y = event.clientY;
    press.travel += Math.hypot(press.x - before.x, press.y - before.y);

    const other = [...this.#presses.values()].find((each) => each !== press);
    if (other) {
      const gapTo = (/** @type {Press} */ { x, y }) => Math.max(Math.hypot(x - other.x, y - other.y), 1);
      this.#zoom *= gapTo(before) / gapTo(press);
    } else if (!isClick(press, event)) {
      this.#turn(press.x - before.x, press.y - before.y);
    }
  }

  /** @type {(right: number, down: number) => void} */
  #turn(right, down) {
    this.#look = [this.#look[0] + right, this.#look[1] + down];
  }

  /** @param {PointerEvent} event */
  #handleEnd(event) {
    const press = this.#presses.get(event.pointerId);
    this.#presses.delete(event.pointerId);
    if (press?.prefix === undefined) return;
    const isStillHeld = [...this.#presses.values()].some(({ prefix }) => prefix === press.prefix);
    if (!isStillHeld) this.#bindings.handleRelease(`${press.prefix}Press`);
    if (event.type === "pointerup" && isClick(press, event)) this.#bindings.handleTap(`${press.prefix}Click`);
  }
}

/** @type {(press: Press, event: PointerEvent) => boolean} */
const isClick = ({ travel }, { pointerType }) => travel <= CLICK_PIXELS_MAX[pointerType === "mouse" ? "mouse" : "touch"];
