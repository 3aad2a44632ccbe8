// Remembers which objects are keys of a `WeakMap` or a `WeakSet`. `guards.js` must not replace those.

const pinned = new WeakSet();
const pin = WeakSet.prototype.add.bind(pinned);

/** @type {(object: object) => boolean} */
export const isPinned = (object) => pinned.has(object);

export function pinWeakKeys() {
  /** @type {[Record<string, any>, string[]][]} */
  const adders = [
    [WeakMap.prototype, ["set", "getOrInsert", "getOrInsertComputed"]],
    [WeakSet.prototype, ["add"]],
  ];
  for (const [prototype, names] of adders) {
    for (const name of names.filter((name) => name in prototype)) {
      const add = prototype[name];
      prototype[name] = function (/** @type {unknown} */ key, /** @type {unknown} */ value) {
        if (typeof key === "object" && key !== null) pin(key);
        return add.call(this, key, value);
      };
    }
  }
}
