// Which of a game's actions are held, from the inputs that are. It knows nothing of devices.

import { requireInput } from "./inputs.js";

export class Bindings {
  /** The action of each input. @type {Map<string, string>} */
  #actions = new Map();
  /** @type {Set<string>} */
  #heldInputs = new Set();
  /** The actions that have been pressed since they were last asked for. @type {Set<string>} */
  #pressed = new Set();
  /** Every action, with its listener if it has one. @type {Map<string, (() => void) | undefined>} */
  #listeners = new Map();

  /** @type {(action: string, inputs: string[], listener?: () => void) => void} */
  add(action, inputs, listener) {
    for (const input of inputs) {
      requireInput(input);
      const other = this.#actions.get(input);
      if (other !== undefined) throw new TypeError(`\`${input}\` cannot have two meanings, and is bound already, to \`${other}\``);
    }
    for (const input of inputs) this.#actions.set(input, action);
    this.#listeners.set(action, listener);
  }

  /** Says whether the input means anything. @param {string} input */
  handlePress(input) {
    const action = this.#actions.get(input);
    if (action === undefined) return false;
    if (this.#heldInputs.has(input)) return true;
    this.#heldInputs.add(input);
    this.#pressed.add(action);
    this.#listeners.get(action)?.();
    return true;
  }

  /** @param {string} input */
  handleRelease(input) {
    this.#heldInputs.delete(input);
  }

  /** For an input that cannot be held, such as a click. @param {string} input */
  handleTap(input) {
    try {
      return this.handlePress(input);
    } finally {
      this.handleRelease(input);
    }
  }

  releaseAll() {
    this.#heldInputs.clear();
  }

  /** @param {string} action */
  isHeld(action) {
    this.#require(action);
    return [...this.#heldInputs].some((input) => this.#actions.get(input) === action);
  }

  /** Whether it has been pressed since this was last asked. @param {string} action */
  takePress(action) {
    this.#require(action);
    return this.#pressed.delete(action);
  }

  /** @param {string} action */
  #require(action) {
    if (!this.#listeners.has(action)) throw new TypeError(`there is no action \`${action}\``);
  }
}
