// The child's copy of a room's entities, and the writes that roomd has yet to hear of. `mirror.rs` is the other end.

const { parse, stringify } = JSON;

/** What follows an entity's id in an update. */
const GONE = 0;
const NEW_COMPONENTS = 2;
/** How many numbers come before an update's entities, and how many one entity has after those two. */
const UPDATE_HEADER = 8;
const ENTITY_NUMBERS = 15;
/** The first number of a write. */
export const WRITE = { move: 0, setNumber: 1, setNamed: 2, setRandom: 3 };
const WRITE_NUMBERS = 5;
/** The side of a cell of the grid, in metres. */
const CELL = 4;
/** Cells are numbered in rows of this many, which spans the world. */
const CELLS_PER_ROW = 2 ** 24;

export class Entity {
  x = 0.5;
  y = 0.5;
  z = 0.5;
  /** How much its components may still grow, at the least. */
  spareBytes = 0;
  /** Its yaw, or `NaN`; then its rotation, velocity and angular velocity. */
  motion = new Float64Array(11);
  /** @type {Map<string, any>} */
  components = new Map();
  /** The cell that the grid has it in. */
  cell = NaN;

  /** @param {number} id */
  constructor(id) {
    this.id = id;
  }
}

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
  entities = new Map();
  /** A rollback brings an old entity back, after newer ones. */
  #isInOrder = true;
  #newestId = 0;
  /** It is made when a game first asks what is near. @type {Map<number, Set<Entity>> | null} */
  #grid = null;
  #writes = new Float64Array(1024 * WRITE_NUMBERS);
  #written = 0;
  /** The strings and booleans that the writes name, with their numbers. @type {Map<unknown, number>} */
  #names = new Map();

  /** Gives the numbers that follow the update. @type {(numbers: Float64Array, names: string) => Float64Array} */
  update(numbers, names) {
    this.time = numbers[0];
    this.now = numbers[1];
    this.tick = numbers[2];
    this.random[0] = (BigInt(numbers[3]) << 32n) | BigInt(numbers[4]);
    this.spareBytes = numbers[5];
    if (numbers[6] === 1) {
      this.entities.clear();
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
      const entity = this.entities.get(id) ?? this.#add(id);
      this.place(entity, numbers[at], numbers[at + 1], numbers[at + 2]);
      entity.spareBytes = numbers[at + 3];
      for (let i = 4; i < ENTITY_NUMBERS; i++) entity.motion[i - 4] = numbers[at + i];
      if (change === NEW_COMPONENTS) entity.components = new Map(Object.entries(components[nextComponents++]));
      at += ENTITY_NUMBERS;
    }
    return numbers.slice(at);
  }

  /** @param {number} id */
  #add(id) {
    const entity = new Entity(id);
    this.entities.set(id, entity);
    if (id < this.#newestId) this.#isInOrder = false;
    this.#newestId = Math.max(id, this.#newestId);
    return entity;
  }

  /** @param {number} id */
  #remove(id) {
    const entity = this.entities.get(id);
    if (entity) this.#leaveCell(entity);
    this.entities.delete(id);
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
    if (!this.#isInOrder) this.entities = new Map([...this.entities].sort(([a], [b]) => a - b));
    this.#isInOrder = true;
    const ids = [];
    for (const entity of this.entities.values()) {
      if (component === undefined || entity.components.has(component)) ids.push(entity.id);
    }
    return ids;
  }

  /** `spatial.rs` does the same sums. @type {(x: number, y: number, z: number, radius: number, component: string | undefined) => number[]} */
  near(x, y, z, radius, component) {
    if (this.#grid === null) {
      this.#grid = new Map();
      for (const entity of this.entities.values()) this.place(entity, entity.x, entity.y, entity.z);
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
        if (squared <= radius * radius && (component === undefined || entity.components.has(component))) found.push({ id: entity.id, squared });
      }
    };
    const side = Math.floor((2 * radius) / CELL) + 2;
    if (side * side > this.#grid.size) {
      search(this.entities.values());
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

  /** The number by which writes name a string or a boolean. @param {unknown} value */
  nameOf(value) {
    let number = this.#names.get(value);
    if (number === undefined) this.#names.set(value, (number = this.#names.size));
    return number;
  }

  /** Says whether there is room for another write after it. @type {(kind: number, id: number, a: number, b: number, c: number) => boolean} */
  write(kind, id, a, b, c) {
    const writes = this.#writes;
    const at = this.#written;
    writes[at] = kind;
    writes[at + 1] = id;
    writes[at + 2] = a;
    writes[at + 3] = b;
    writes[at + 4] = c;
    // The count comes last, so that an interrupt leaves no half of a write.
    this.#written = at + WRITE_NUMBERS;
    // One place is kept for the source of chance.
    return this.#written + 2 * WRITE_NUMBERS <= writes.length;
  }

  /** The numbers are good until the next write. */
  takeWrites() {
    if (this.hasDrawn) this.write(WRITE.setRandom, 0, Number(this.random[0] >> 32n), Number(this.random[0] & 0xffffffffn), 0);
    this.hasDrawn = false;
    const numbers = this.#writes.subarray(0, this.#written);
    const names = this.#names.size === 0 ? "" : stringify([...this.#names.keys()]);
    this.#written = 0;
    if (names !== "") this.#names.clear();
    return { numbers, names };
  }
}
