// `structuredClone`. As in a browser, an instance of a class becomes a plain object.

const UNCLONEABLE = [Promise, WeakMap, WeakSet, WeakRef];
const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** @type {(what: string) => Error} */
const cannotClone = (what) => Object.assign(new Error(`${what} cannot be cloned`), { name: "DataCloneError" });

/** The copy of an object, without the objects that it holds. @type {(value: any, clone: (value: unknown) => any) => any} */
function emptyCopy(value, clone) {
  if (Array.isArray(value)) return new Array(value.length);
  if (Object.getPrototypeOf(value) === Object.prototype) return {};
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof DataView) return new DataView(clone(value.buffer), value.byteOffset, value.byteLength);
  if (ArrayBuffer.isView(value)) {
    const type = Reflect.get(globalThis, Reflect.get(value, Symbol.toStringTag));
    return new type(clone(value.buffer), value.byteOffset, Reflect.get(value, "length"));
  }
  if (value instanceof Error) {
    const type = ERRORS.find(({ name }) => name === value.name) ?? Error;
    return Object.defineProperty(new type(value.message), "stack", { value: value.stack, writable: true, configurable: true });
  }
  if ([Boolean, Number, String, BigInt].some((type) => value instanceof type)) return Object(value.valueOf());
  const refused = UNCLONEABLE.find((type) => value instanceof type);
  if (refused) throw cannotClone(`a ${refused.name}`);
  return {};
}

/** @type {(root: unknown) => unknown} */
export function structuredClone(root) {
  /** @type {Map<any, any>} */
  const copies = new Map();
  /** @type {(value: unknown) => any} */
  function clone(value) {
    if (typeof value === "function" || typeof value === "symbol") throw cannotClone(`a ${typeof value}`);
    if (typeof value !== "object" || value === null) return value;
    if (!copies.has(value)) copies.set(value, emptyCopy(value, clone));
    return copies.get(value);
  }

  const result = clone(root);
  // A map's iterator goes on into what is added meanwhile, so a long chain needs no deep stack.
  for (const [value, copy] of copies) {
    if (copy instanceof Map) {
      for (const [key, item] of value) copy.set(clone(key), clone(item));
    } else if (copy instanceof Set) {
      for (const member of value) copy.add(clone(member));
    } else if (copy instanceof Error) {
      if (Object.hasOwn(value, "cause")) copy.cause = clone(value.cause);
    } else if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
      for (const key of Object.keys(value)) {
        if (key === "__proto__") Object.defineProperty(copy, key, { value: clone(value[key]), writable: true, enumerable: true, configurable: true });
        else copy[key] = clone(value[key]);
      }
    }
  }
  return result;
}
