// The mouse and fingers on the game's picture: presses, clicks, dragging to look, and the wheel or a pinch to zoom.

/** @import { Bindings } from "./bindings.js" */

/** A press that moves further than this is a drag, and not a click. */
const CLICK_PIXELS_MAX = { mouse: 5, touch: 12 };
/** In the order of the bits of a pointer event's `buttons`. A finger is the first. */
const PREFIXES = ["", "Right", "Middle"];
const WHEEL_PIXELS_PER_ZOOM = 1000;

/** It lasts while any button of a pointer is down. @typedef {{x: number, y: number, travel: number, held: Set<string>}} Press */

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
    // Its release may go to the other window.
    addEventListener("blur", () => this.#presses.clear());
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
    const press = { x: event.clientX, y: event.clientY, travel: 0, held: new Set() };
    this.#presses.set(event.pointerId, press);
    // Neither finger of a pinch is a click.
    if (this.#presses.size > 1) for (const each of this.#presses.values()) each.travel = Infinity;
    this.#updateButtons(press, event);
  }

  /** @param {PointerEvent} event */
  #handleMove(event) {
    this.#track(event);
    const press = this.#presses.get(event.pointerId);
    // While one button of a mouse is down, a browser tells of the others with a move.
    if (press) this.#updateButtons(press, event);
    if (this.#isLocked) return this.#turn(event.movementX, event.movementY);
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
    if (press) this.#updateButtons(press, event);
  }

  /** @type {(press: Press, event: PointerEvent) => void} */
  #updateButtons(press, event) {
    const isCancelled = event.type === "pointercancel";
    PREFIXES.forEach((prefix, bit) => {
      const isDown = !isCancelled && (event.buttons & (1 << bit)) !== 0;
      if (isDown === press.held.has(prefix)) return;
      if (isDown) {
        press.held.add(prefix);
        this.#bindings.handlePress(`${prefix}Press`);
        return;
      }
      press.held.delete(prefix);
      const isHeldByAnother = [...this.#presses.values()].some(({ held }) => held.has(prefix));
      if (!isHeldByAnother) this.#bindings.handleRelease(`${prefix}Press`);
      if (!isCancelled && isClick(press, event)) this.#bindings.handleTap(`${prefix}Click`);
    });
  }
}

/** @type {(press: Press, event: PointerEvent) => boolean} */
const isClick = ({ travel }, { pointerType }) => travel <= CLICK_PIXELS_MAX[pointerType === "mouse" ? "mouse" : "touch"];
