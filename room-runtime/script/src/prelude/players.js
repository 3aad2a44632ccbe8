// Players and spectators.

/** @import * as Api from "../../../../games/roomd.js" */

import { request, toJson } from "./engine.js";

/** @type {Map<string, Player>} */
export const players = new Map();
/** @type {Map<string, Player>} */
export const spectators = new Map();
/** The players that `room.state` holds. One who comes back is the same object again. @type {Map<string, Player>} */
export const playersInState = new Map();

/** @type {Api.Room["emit"]} */
export function emit(name, data, { to, from, cosmetic = false } = {}) {
  request("emit", { name, data: toJson(data), to, from, cosmetic });
}

/** @implements {Api.Player} */
export class Player {
  claims = {};
  connected = true;
  /** @type {Api.GameObject | null} */
  character = null;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }
  get spectator() {
    return spectators.get(this.id) === this;
  }
  /** @type {Api.Player["emit"]} */
  emit(name, data, options) {
    emit(name, data, { ...options, to: this });
  }
  /** @type {Api.Player["vignette"]} */
  vignette(intensity, color = "black", { decaySeconds } = {}) {
    if (!Number.isFinite(intensity)) throw new TypeError(`a vignette's intensity must be a number, and is ${intensity}`);
    if (typeof color !== "string") throw new TypeError(`a vignette's color must be a string, such as "red", and is ${typeof color}`);
    if (decaySeconds !== undefined && !Number.isFinite(decaySeconds)) throw new TypeError(`decaySeconds must be a number, and is ${decaySeconds}`);
    request("vignette", { player: this, intensity, color, decaySeconds });
  }
  toJSON() {
    return this.id;
  }
}
