// Names a place in `room.state` for the game's author.

/** How an object's key, or an array's index, is written after its owner. @type {(key: unknown) => string} */
export function stepTo(key) {
  if (typeof key === "number") return `[${key}]`;
  return /^[A-Za-z_$][\w$]*$/.test(String(key)) ? `.${key}` : `[${JSON.stringify(key)}]`;
}

/** @type {(value: any) => string} */
export function describe(value) {
  if (typeof value === "number") return String(value);
  if (typeof value !== "object") return `a ${typeof value}`;
  return `an instance of ${Object.getPrototypeOf(value)?.constructor?.name || "a class without a name"}`;
}
