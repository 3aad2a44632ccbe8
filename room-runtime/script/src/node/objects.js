// The natives that read and write objects. They work on the mirror, and take only the writes that roomd
// is sure to take too. The prelude sends any other as a request.

/** @import { Natives } from "../prelude/engine.js" */
/** @import { Entity } from "./entity.js" */
/** @import { Mirror } from "./mirror.js" */

import { WRITE } from "./mirror.js";

/**
 * What `game.rs` says of the world's rules.
 * @typedef {object} Rules
 * @property {number} worldRadius
 * @property {number} speedMax
 * @property {number} depthMax
 * @property {string[]} engineComponents
 */

const { parse, stringify } = JSON;
const { abs, floor, fround, sqrt } = Math;
/** No number takes more as JSON. */
const NUMBER_BYTES_MAX = 26;
/** roomd writes no character of a script's JSON, nor any number in it, more than this many times as long. */
const JSON_GROWTH_MAX = 3;
/** JSON that roomd may not read as it is: a surrogate that stands alone, or a key that is its parser's own. */
const READ_ANOTHER_WAY = /\\ud|\$serde_json::/;
/** Where each of the engine's own vectors lies in an entity's `motion`. @type {Map<string, [number, number]>} */
const MOTION = new Map([
  ["rotation", [1, 5]],
  ["velocity", [5, 8]],
  ["angularVelocity", [8, 11]],
]);

/** @type {(value: number) => number} */
const toThousandth = (value) => floor(value * 1000 + 0.5) / 1000 + 0;

/** @type {(entity: Entity, name: string) => any} */
function componentOf(entity, name) {
  const place = entity.placeOf(name);
  if (place >= 0) return entity.values[place];
  if (name === "position") return [entity.x, entity.y, entity.z];
  if (name === "yaw") return Number.isNaN(entity.motion[0]) ? null : entity.motion[0];
  const range = MOTION.get(name);
  return range ? entity.motion.slice(...range) : null;
}

/** @type {(value: any) => unknown} */
function copyOf(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  const copy = { ...value };
  for (const key in copy) if (typeof copy[key] === "object") copy[key] = copyOf(copy[key]);
  return copy;
}

/** @type {(value: any, levels: number) => boolean} */
function isDeeperThan(value, levels) {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((part) => isDeeperThan(part, levels - 1));
}

/** The quaternion of length 1, as `read_rotation` makes it. @param {number[]} parts */
function normalised(parts) {
  const length = sqrt(parts.reduce((sum, part) => sum + part * part, 0));
  return length < 1e-9 ? null : parts.map((part) => toThousandth(part / length));
}

/**
 * @param {Mirror} mirror
 * @param {Rules} rules
 * @param {{request: (json: string) => string, flush: () => void}} roomd
 * @returns {Pick<Natives, "position" | "moveTo" | "get" | "set">}
 */
export function objectNatives(mirror, { worldRadius, speedMax, depthMax, engineComponents }, { request, flush }) {
  const engineNames = new Set(engineComponents);

  /** @param {number} id */
  function entityOf(id) {
    const entity = mirror.find(id);
    if (entity === undefined) throw new Error(`object ${id} has been removed`);
    return entity;
  }

  /** Room is kept for every component to become the longest number, so such writes need not be counted. @param {Entity} entity */
  const spareBytesOf = (entity) => entity.spareBytes - NUMBER_BYTES_MAX * entity.values.length;

  /** @type {(entity: Entity, name: string, value: number) => boolean} */
  function setNumber(entity, name, value) {
    const place = entity.placeOf(name);
    if (place < 0 || !(abs(value) < 2 ** 53)) return false;
    const old = entity.values[place];
    if (value === old) return true;
    if (typeof old !== "number" || spareBytesOf(entity) < 0 || mirror.spareBytes < NUMBER_BYTES_MAX) return false;
    mirror.spareBytes -= NUMBER_BYTES_MAX;
    // JSON has no -0.
    entity.values[place] = value + 0;
    if (!mirror.write(WRITE.setNumber, entity.id, mirror.nameOf(name), value, 0, 0)) flush();
    return true;
  }

  /** @type {(entity: Entity, name: string, value: unknown) => boolean} */
  function setVector(entity, name, value) {
    const range = MOTION.get(name);
    if (!range || !Array.isArray(value) || value.length !== range[1] - range[0]) return false;
    const parts = [...value];
    const isRotation = name === "rotation";
    const limit = isRotation ? worldRadius : speedMax;
    if (!parts.every((part) => typeof part === "number" && abs(part) <= limit)) return false;
    const stored = isRotation ? normalised(parts) : parts.map((part) => fround(part + 0));
    if (stored === null) return false;
    stored.forEach((part, i) => (entity.motion[range[0] + i] = part));
    const kind = isRotation ? WRITE.turn : name === "velocity" ? WRITE.setVelocity : WRITE.setSpin;
    if (!mirror.write(kind, entity.id, parts[0] + 0, parts[1] + 0, parts[2] + 0, (parts[3] ?? 0) + 0)) flush();
    return true;
  }

  /** @type {(id: number, name: string, value: unknown) => boolean} */
  function setOwn(id, name, value) {
    if (name.includes(".") || !name.isWellFormed()) return false;
    // A `toJSON` may do anything, so the entity is looked up after it.
    const json = stringify(value ?? null);
    const entity = mirror.find(id);
    if (entity === undefined || json === undefined || READ_ANOTHER_WAY.test(json)) return false;
    const growthMax = JSON_GROWTH_MAX * (json.length + stringify(name).length) + NUMBER_BYTES_MAX;
    if (growthMax + NUMBER_BYTES_MAX > spareBytesOf(entity) || growthMax > mirror.spareBytes) return false;
    const stored = parse(json);
    if (isDeeperThan(stored, depthMax)) return false;
    if (stored === componentOf(entity, name)) return true;
    entity.spareBytes -= growthMax;
    mirror.spareBytes -= growthMax;
    mirror.setComponent(entity, name, stored);
    if (!mirror.write(WRITE.setJson, id, mirror.nameOf(name), mirror.nameOf(json), 0, 0)) flush();
    return true;
  }

  return {
    position(id) {
      const { x, y, z } = entityOf(id);
      return [x, y, z];
    },
    moveTo(id, position) {
      if (position?.length !== 3) return false;
      const x = position[0];
      const y = position[1];
      const z = position[2];
      if (typeof x !== "number" || typeof y !== "number" || typeof z !== "number") return false;
      if (!(abs(x) <= worldRadius && abs(y) <= worldRadius && abs(z) <= worldRadius)) {
        throw new Error(`position must be 3 numbers, each within ±${worldRadius}, but is [${x}, ${y}, ${z}]`);
      }
      mirror.place(entityOf(id), toThousandth(x), toThousandth(y), toThousandth(z));
      if (!mirror.write(WRITE.move, id, x, y, z, 0)) flush();
      return true;
    },
    get(id, key) {
      const entity = entityOf(id);
      const whole = componentOf(entity, key);
      if (whole !== null || !key.includes(".")) return copyOf(whole);
      // roomd reads the path as a JSON pointer, in which these characters and an empty step have a meaning.
      if (/[/~]|\.$/.test(key)) return parse(request(stringify({ get: { object: String(id), key } })));
      const [name, ...path] = key.split(".");
      let part = componentOf(entity, name);
      for (const step of path) {
        part = typeof part === "object" && part !== null && Object.prototype.propertyIsEnumerable.call(part, step) ? part[step] : null;
      }
      return copyOf(part);
    },
    set(id, key, value) {
      const entity = mirror.find(id);
      if (entity === undefined) return false;
      if (typeof value === "number" && setNumber(entity, key, value)) return true;
      return engineNames.has(key) ? setVector(entity, key, value) : setOwn(id, key, value);
    },
  };
}
