// The one owner of pointer lock. No other code asks for the lock or gives it up.

/** @import { Device } from "./controls.js" */
import { isDialogOpen } from "./keyboard.js";

/** @type {(page: {cameraWants: boolean, isDialogOpen: boolean, device: Device, isVisible: boolean}) => boolean} */
export const wantsPointerLock = ({ cameraWants, isDialogOpen, device, isVisible }) =>
  cameraWants && !isDialogOpen && device === "mouse" && isVisible;

export class PointerLock {
  #surface;
  #cameraWants = false;
  /** @type {Device} */
  #device = "mouse";
  /** What was last applied. */
  #isWanted = false;
  /** A browser ends a lock that is taken while Escape is still down, as when that has closed a dialog. */
  #isEscapeDown = false;
  /** What the browser has not answered yet. Its answers come late and look alike, so it is asked one thing at a time. @type {"lock" | "release" | undefined} */
  #asked;

  /** @param {HTMLElement} surface */
  constructor(surface) {
    this.#surface = surface;
    new MutationObserver(() => this.#update()).observe(document.body, { subtree: true, childList: true, attributeFilter: ["open"] });
    document.addEventListener("visibilitychange", () => this.#update());
    document.addEventListener("pointerlockchange", () => this.#handleChange());
    document.addEventListener("pointerlockerror", () => (this.#asked = undefined));
    // A browser refuses the lock at some times, so the player's next gesture asks again.
    surface.addEventListener("pointerup", () => this.#apply());
    addEventListener("keydown", ({ code }) => (this.#isEscapeDown = code === "Escape"), { capture: true });
    addEventListener("keyup", () => {
      this.#isEscapeDown = false;
      this.#apply();
    });
  }

  get cameraWants() {
    return this.#cameraWants;
  }

  set cameraWants(wants) {
    this.#cameraWants = wants;
    this.#update();
  }

  get isLocked() {
    return document.pointerLockElement === this.#surface;
  }

  /** @param {Device} device */
  handleDevice(device) {
    this.#device = device;
    this.#update();
  }

  #update() {
    const page = { cameraWants: this.#cameraWants, isDialogOpen: isDialogOpen(), device: this.#device, isVisible: !document.hidden };
    const isWanted = wantsPointerLock(page);
    if (isWanted === this.#isWanted) return;
    this.#isWanted = isWanted;
    this.#apply();
  }

  #apply() {
    if (this.#isWanted === this.isLocked || this.#asked) return;
    // An iPad with a mouse has no pointer lock.
    const canLock = "requestPointerLock" in this.#surface && !this.#isEscapeDown;
    if (this.isLocked) {
      this.#asked = "release";
      document.exitPointerLock();
    } else if (canLock) {
      this.#asked = "lock";
      Promise.resolve(this.#surface.requestPointerLock()).catch(() => {});
    }
  }

  #handleChange() {
    const wasTakenAway = !this.isLocked && this.#asked !== "release";
    this.#asked = undefined;
    // What is wanted may have changed while the browser was at it.
    if (!wasTakenAway) return this.#apply();
    // The player has pressed Escape to get the pointer back. Going to another window is no such wish.
    if (document.hasFocus()) this.cameraWants = false;
  }
}
