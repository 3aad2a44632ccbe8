// One way to read and write objects, maps and sets. A set is a map from each member to itself.
//
// The methods of maps and sets are taken from their prototypes, because `guards.js` hides them on instances.

import { ABSENT } from "./types.js";

/**
 * @typedef {object} Keyed
 * @property {(target: any) => any[]} keys
 * @property {(target: any) => any[]} values
 * @property {(target: any, key: any) => unknown} read Gives `ABSENT` if there is no such key.
 * @property {(target: any, key: any, value: unknown) => unknown} write
 * @property {(target: any, key: any) => unknown} remove
 */

const isEnumerable = Object.prototype.propertyIsEnumerable;
const { set: setInMap, delete: deleteFromMap } = Map.prototype;
const { add: addToSet, delete: deleteFromSet } = Set.prototype;

/** @type {Record<string, Keyed>} */
export const KEYED = {
  object: {
    keys: Object.keys,
    values: Object.values,
    read: (target, key) => (isEnumerable.call(target, key) ? target[key] : ABSENT),
    // An assignment would run a class's setter, and that of `__proto__`.
    write: (target, key, value) => Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true }),
    remove: (target, key) => delete target[key],
  },
  map: {
    keys: (target) => [...target.keys()],
    values: (target) => [...target.values()],
    read: (target, key) => (target.has(key) ? target.get(key) : ABSENT),
    write: (target, key, value) => setInMap.call(target, key, value),
    remove: (target, key) => deleteFromMap.call(target, key),
  },
  set: {
    keys: (target) => [...target],
    values: (target) => [...target],
    read: (target, key) => (target.has(key) ? key : ABSENT),
    write: (target, key) => addToSet.call(target, key),
    remove: (target, key) => deleteFromSet.call(target, key),
  },
};

const getterOf = Reflect.get(Object.prototype, "__lookupGetter__");

/** @type {(object: object, key: string) => boolean} */
export const hasGetter = (object, key) => getterOf.call(object, key) !== undefined;

/** @type {(array: unknown[], index: number) => unknown} */
export const readItem = (array, index) => (array[index] !== undefined || index in array ? array[index] : ABSENT);

/** @type {(array: unknown[], index: number, value: unknown) => void} */
export function writeItem(array, index, value) {
  if (value === ABSENT) delete array[index];
  else array[index] = value;
}
