// The child's copy of a room's entities, and the writes that roomd has yet to hear of. `mirror.rs` is the other end.

import { Entity } from "./entity.js";

const { parse, stringify } = JSON;

/** What follows an entity's id in an update. */
const GONE = 0;
const NEW_COMPONENTS = 2;
/** How many numbers come before an update's entities, and how many one entity has after those two. */
const UPDATE_HEADER = 8;
const ENTITY_NUMBERS = 15;
/** The first number of a write. */
export const WRITE = { move: 0, turn: 1, setVelocity: 2, setSpin: 3, setNumber: 4, setJson: 5, setRandom: 6 };
const WRITE_NUMBERS = 6;
/** A game that makes names up has no more lists kept than this. */
const LISTS_MAX = 64;
/** The side of a cell of the grid, in metres. */
const CELL = 4;
/** Cells are numbered in rows of this many, which spans the world. */
const CELLS_PER_ROW = 2 ** 24;

/** @type {(column: number, row: number) => number} */
const cellNumber = (column, row) => row * CELLS_PER_ROW + column;

export class Mirror {
  time = 0;
  now = 0;
  tick = 0;
  /** The state of `room.random()`. */
  random = new BigUint64Array(1);
  hasDrawn = false;
  /** How much all components together may still grow, at the least. */
  spareBytes = 0;
  /** @type {Map<number, Entity>} */
  #entities = new Map();
  /** Entities by the last bits of their ids, which is several times faster than the map. @type {(Entity | undefined)[]} */
  #recent = [undefined];
  /** What `list` has given, while no entity or component has come or gone. @type {Map<string | undefined, number[]>} */
  #lists = new Map();
  /** A rollback brings an old entity back, after newer ones. */
  #isInOrder = true;
  #newestId = 0;
  /** It is made when a game first asks what is near. @type {Map<number, Set<Entity>> | null} */
  #grid = null;
  #writes = new Float64Array(1024 * WRITE_NUMBERS);
  #written = 0;
  /** The strings that the writes name, with their numbers. @type {Map<string, number>} */
  #names = new Map();
  /** @type {string | null} */
  #lastName = null;
  #lastNameNumber = 0;

  /** Gives the numbers that follow the update. @type {(numbers: Float64Array, names: string) => Float64Array} */
  update(numbers, names) {
    this.time = numbers[0];
    this.now = numbers[1];
    this.tick = numbers[2];
    this.random[0] = (BigInt(numbers[3]) << 32n) | BigInt(numbers[4]);
    this.spareBytes = numbers[5];
    if (numbers[6] === 1) {
      this.#entities.clear();
      this.#recent.fill(undefined);
      this.#lists.clear();
      this.#grid = null;
      this.#newestId = 0;
    }
    const components = names === "" ? [] : parse(names);
    let nextComponents = 0;
    let at = UPDATE_HEADER;
    for (let count = numbers[7]; count > 0; count--) {
      const id = numbers[at++];
      const change = numbers[at++];
      if (change === GONE) {
        this.#remove(id);
        continue;
      }
      const entity = this.find(id) ?? this.#add(id);
      this.place(entity, numbers[at], numbers[at + 1], numbers[at + 2]);
      entity.spareBytes = numbers[at + 3];
      for (let i = 4; i < ENTITY_NUMBERS; i++) entity.motion[i - 4] = numbers[at + i];
      if (change === NEW_COMPONENTS) {
        const { layout } = entity;
        entity.setAll(Object.entries(components[nextComponents++]));
        if (entity.layout !== layout) this.#lists.clear();
      }
      at += ENTITY_NUMBERS;
    }
    return numbers.slice(at);
  }

  /** @param {number} id */
  find(id) {
    const recent = this.#recent;
    const place = id & (recent.length - 1);
    const entity = recent[place];
    if (entity !== undefined && entity.id === id) return entity;
    return (recent[place] = this.#entities.get(id));
  }

  /** @type {(entity: Entity, name: string, value: unknown) => void} */
  setComponent(entity, name, value) {
    const { layout } = entity;
    entity.set(name, value);
    if (entity.layout !== layout) this.#lists.clear();
  }

  /** @param {number} id */
  #add(id) {
    const entity = new Entity(id);
    this.#entities.set(id, entity);
    this.#lists.clear();
    if (this.#entities.size > this.#recent.length) this.#recent = new Array(4 * this.#recent.length).fill(undefined);
    if (id < this.#newestId) this.#isInOrder = false;
    this.#newestId = Math.max(id, this.#newestId);
    return entity;
  }

  /** @param {number} id */
  #remove(id) {
    const entity = this.#entities.get(id);
    if (entity) this.#leaveCell(entity);
    this.#entities.delete(id);
    this.#recent[id & (this.#recent.length - 1)] = undefined;
    this.#lists.clear();
  }

  /** @type {(entity: Entity, x: number, y: number, z: number) => void} */
  place(entity, x, y, z) {
    entity.x = x;
    entity.y = y;
    entity.z = z;
    if (this.#grid === null) return;
    const cell = cellNumber(Math.floor(x / CELL), Math.floor(z / CELL));
    if (cell === entity.cell) return;
    this.#leaveCell(entity);
    entity.cell = cell;
    this.#grid.set(cell, (this.#grid.get(cell) ?? new Set()).add(entity));
  }

  /** @param {Entity} entity */
  #leaveCell(entity) {
    const members = this.#grid?.get(entity.cell);
    members?.delete(entity);
    if (members?.size === 0) this.#grid?.delete(entity.cell);
  }

  /** The oldest first. @param {string | undefined} component */
  list(component) {
    const known = this.#lists.get(component);
    if (known) return known;
    if (!this.#isInOrder) this.#entities = new Map([...this.#entities].sort(([a], [b]) => a - b));
    this.#isInOrder = true;
    const ids = [];
    for (const entity of this.#entities.values()) {
      if (component === undefined || entity.placeOf(component) >= 0) ids.push(entity.id);
    }
    if (this.#lists.size < LISTS_MAX) this.#lists.set(component, ids);
    return ids;
  }

  /** `spatial.rs` does the same sums. @type {(x: number, y: number, z: number, radius: number, component: string | undefined) => number[]} */
  near(x, y, z, radius, component) {
    if (this.#grid === null) {
      this.#grid = new Map();
      for (const entity of this.#entities.values()) this.place(entity, entity.x, entity.y, entity.z);
    }
    /** @type {{id: number, squared: number}[]} */
    const found = [];
    /** @param {Iterable<Entity>} entities */
    const search = (entities) => {
      for (const entity of entities) {
        const dx = entity.x - x;
        const dy = entity.y - y;
        const dz = entity.z - z;
        const squared = dx * dx + dy * dy + dz * dz;
        if (squared <= radius * radius && (component === undefined || entity.placeOf(component) >= 0)) found.push({ id: entity.id, squared });
      }
    };
    const side = Math.floor((2 * radius) / CELL) + 2;
    if (side * side > this.#grid.size) {
      search(this.#entities.values());
    } else {
      const left = Math.floor((x - radius) / CELL);
      const top = Math.floor((z - radius) / CELL);
      for (let i = 0; i < side * side; i++) {
        const members = this.#grid.get(cellNumber(left + (i % side), top + Math.floor(i / side)));
        if (members) search(members);
      }
    }
    return found.sort((a, b) => a.squared - b.squared || a.id - b.id).map(({ id }) => id);
  }

  /** The number by which writes name a string. @param {string} text */
  nameOf(text) {
    if (text === this.#lastName) return this.#lastNameNumber;
    let number = this.#names.get(text);
    if (number === undefined) this.#names.set(text, (number = this.#names.size));
    this.#lastName = text;
    this.#lastNameNumber = number;
    return number;
  }

  /** Says whether there is room for another write after it. @type {(kind: number, id: number, a: number, b: number, c: number, d: number) => boolean} */
  write(kind, id, a, b, c, d) {
    const writes = this.#writes;
    const at = this.#written;
    writes[at] = kind;
    writes[at + 1] = id;
    writes[at + 2] = a;
    writes[at + 3] = b;
    writes[at + 4] = c;
    writes[at + 5] = d;
    // The count comes last, so that an interrupt leaves no half of a write.
    this.#written = at + WRITE_NUMBERS;
    // One place is kept for the source of chance.
    return this.#written + 2 * WRITE_NUMBERS <= writes.length;
  }

  /** The numbers are good until the next write. */
  takeWrites() {
    if (this.hasDrawn) this.write(WRITE.setRandom, 0, Number(this.random[0] >> 32n), Number(this.random[0] & 0xffffffffn), 0, 0);
    this.hasDrawn = false;
    const numbers = this.#writes.subarray(0, this.#written);
    const names = this.#names.size === 0 ? "" : stringify([...this.#names.keys()]);
    this.#written = 0;
    if (names !== "") this.#names.clear();
    this.#lastName = null;
    return { numbers, names };
  }
}
