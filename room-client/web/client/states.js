// Applies binary `state` messages to the client's entities, as in `lib/wire/src/state`.

/** @import { Entity, StateHeader } from "./types.js" */
/** @import { Reader } from "./varint.js" */
import { toThousandths } from "./numbers.js";

/** @typedef {(reader: Reader, entities: Map<string, Entity>) => void} ApplyEntries */
/** @typedef {{mask: number, components: {name: string, read: (reader: Reader) => unknown}[]}} Shape */

const MASK = { x: 1, y: 2, z: 4, yaw: 8, verticalSpeed: 16, pushes: 32, rotation: 64, components: 128 };
const NEW_SHAPE = 0;

/** A name may start with U+FEFF, and is then another name. */
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @type {(reader: Reader) => string} */
const readText = (reader) => decoder.decode(reader.bytes(reader.unsigned()));

/** How a component of each kind is read. @type {((reader: Reader) => unknown)[]} */
const KINDS = [(reader) => reader.unsigned(), (reader) => reader.double(), (reader) => JSON.parse(readText(reader))];

/** @type {(reader: Reader, entities: Map<string, Entity>, applyEntries: ApplyEntries) => StateHeader} */
export function applyState(reader, entities, applyEntries) {
  const header = { epoch: reader.unsigned(), tick: reader.unsigned(), ack: reader.unsigned() };
  const removedCount = reader.unsigned();
  for (let removed = 0; removed < removedCount; removed++) entities.delete(String(reader.unsigned()));
  applyEntries(reader, entities);
  return header;
}

/** @type {ApplyEntries} */
export function applyV1Entries(reader, entities) {
  while (reader.remaining > 0) {
    const entity = entityOf(entities, reader.unsigned());
    const mask = reader.byte();
    applyPose(reader, entity, mask);
    if (!(mask & MASK.components)) continue;
    for (const [name, value] of Object.entries(JSON.parse(readText(reader)))) setComponent(entity, name, value);
  }
}

/** @type {ApplyEntries} */
export function applyV2Entries(reader, entities) {
  /** @type {Shape[]} */
  const shapes = [];
  let id = 0;
  while (reader.remaining > 0) {
    const head = reader.unsigned();
    id += head % 2 === 1 ? reader.signed() : 1;
    let number = Math.floor(head / 2);
    if (number === NEW_SHAPE) number = shapes.push(readShape(reader));
    const { mask, components } = shapes[number - 1];
    const entity = entityOf(entities, id);
    applyPose(reader, entity, mask);
    for (const { name, read } of components) setComponent(entity, name, read(reader));
  }
}

/** @type {(reader: Reader) => Shape} */
function readShape(reader) {
  const mask = reader.byte();
  const components = [];
  for (let count = mask & MASK.components ? reader.unsigned() : 0; count > 0; count--) {
    const read = KINDS[reader.byte()];
    components.push({ name: readText(reader), read });
  }
  return { mask, components };
}

/** @type {(entities: Map<string, Entity>, number: number) => Entity} */
function entityOf(entities, number) {
  const id = String(number);
  const entity = entities.get(id) ?? { id, position: [0, 0, 0] };
  entities.set(id, entity);
  return entity;
}

/** @type {(reader: Reader, entity: Entity, mask: number) => void} */
function applyPose(reader, entity, mask) {
  const moved = (old = 0) => (toThousandths(old) + reader.signed()) / 1000;
  // The position is a new array each time, so that whoever kept the old position still has it.
  const [x, y, z] = entity.position;
  entity.position = [mask & MASK.x ? moved(x) : x, mask & MASK.y ? moved(y) : y, mask & MASK.z ? moved(z) : z];
  if (mask & MASK.yaw) entity.yaw = moved(entity.yaw);
  if (mask & MASK.verticalSpeed) entity.verticalSpeed = moved(entity.verticalSpeed);
  if (mask & MASK.pushes) entity.pushes = (entity.pushes ?? 0) + reader.signed();
  if (mask & MASK.rotation) entity.rotation = [moved(), moved(), moved(), moved()];
}

/** @type {(entity: Entity, name: string, value: unknown) => void} */
function setComponent(entity, name, value) {
  if (value === null) delete entity[name];
  // A plain assignment to `__proto__` would swap the entity's prototype.
  else Object.defineProperty(entity, name, { value, writable: true, enumerable: true, configurable: true });
}
