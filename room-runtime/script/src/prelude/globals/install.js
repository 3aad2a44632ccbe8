// The globals that a game has beyond the language's own. `docs/games.md` lists them.

import { load } from "../engine.js";
import { console } from "./console.js";

/** Each is loaded when it is first read, because most games never do. */
const MODULES = {
  structuredClone: "globals/clone.js",
  TextEncoder: "globals/text.js",
  TextDecoder: "globals/text.js",
  URL: "globals/url.js",
  URLSearchParams: "globals/url.js",
  crypto: "globals/crypto.js",
};

/** @type {(name: string, value: unknown) => void} */
const define = (name, value) => void Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });

export function installGlobals() {
  Object.assign(globalThis, { console });
  for (const [name, path] of Object.entries(MODULES)) {
    const get = () => {
      const value = load(path)[name];
      define(name, value);
      return value;
    };
    const set = (/** @type {unknown} */ value) => define(name, value);
    Object.defineProperty(globalThis, name, { get, set, configurable: true });
  }
  for (const kind of [Map, Set]) {
    // JSON would write `{}`, and the loss would show only after the room's next move.
    const value = () => {
      throw new TypeError(`a ${kind.name} cannot be written as JSON; use a plain object or an array`);
    };
    Object.defineProperty(kind.prototype, "toJSON", { value, writable: true, configurable: true });
  }
}
