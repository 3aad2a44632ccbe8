// Tiles by id and by place. The twin of `lib/rules/src/board.rs`.

/** @import { Asset, Tile, Vector } from "./types.js" */
import { modulo } from "./numbers.js";
import { Solid, colliderOf, reachOf } from "./solid.js";

const ZONE_METRES = 16;
/** @type {Asset} */
const UNKNOWN_ASSET = { size: [1, 1, 1] };

/** @typedef {{tile: Tile, solid: Solid, isMine: boolean}} Placed */
/** @typedef {{tile: Tile, isMine: boolean}} Authored */
/** @typedef {{added: Authored[], removed: Authored[]}} Change */

/** @type {(x: number, y: number, z: number) => number} */
const cellNumber = (x, y, z) => (x * ZONE_METRES + z) * ZONE_METRES + y;

/** @type {(position: Vector) => string} */
const zoneKeyOf = (position) => position.map((part) => Math.floor(part / ZONE_METRES)).join();

/** The number of a point's metre cell within its zone. @type {(position: Vector) => number} */
function cellOf(position) {
  const [x, y, z] = position.map((part) => modulo(Math.floor(part), ZONE_METRES));
  return cellNumber(x, y, z);
}

/** The tiles of one 16 m cube. */
class Zone {
  /** The board's version at this zone's last change. */
  version = 0;
  /** By metre cell, and in each by id. @type {Map<number, Placed[]>} */
  cells = new Map();

  tiles() {
    return [...this.cells.values()].flat().map((placed) => placed.tile);
  }
}

export class Board {
  /** Rises with every change. */
  version = 0;
  /** A renderer need rebuild only the zones whose `version` has changed. @type {Map<string, Zone>} */
  zones = new Map();
  /** @type {Map<string, Placed>} */
  #placed = new Map();
  #assets;
  /** How far any collider at rest reaches from its tile's position. */
  #reach = { side: 0, up: 0, down: 0 };

  /** @param {Record<string, Asset>} assets */
  constructor(assets) {
    this.#assets = new Map(Object.entries(assets));
    for (const asset of [UNKNOWN_ASSET, ...Object.values(assets)]) {
      for (const box of [colliderOf(asset, "build"), colliderOf(asset, "play")]) {
        this.#reach.side = Math.max(this.#reach.side, reachOf(box));
        this.#reach.up = Math.max(this.#reach.up, box.offset[1] + box.size[1]);
        this.#reach.down = Math.max(this.#reach.down, -box.offset[1]);
      }
    }
  }

  get size() {
    return this.#placed.size;
  }

  tiles() {
    return Array.from(this.#placed.values(), (placed) => placed.tile);
  }

  /** The size of an asset, or of the placeholder for one that the game does not know. @param {string} asset */
  sizeOf(asset) {
    return this.assetNamed(asset).size;
  }

  /** @param {string} name */
  assetNamed(name) {
    return this.#assets.get(name) ?? UNKNOWN_ASSET;
  }

  /** @param {string} id */
  get(id) {
    return this.#placed.get(id);
  }

  /** @param {Change} change */
  apply({ added, removed }) {
    for (const { tile } of removed) this.#remove(tile.id);
    for (const authored of added) this.#insert(authored);
  }

  /** @param {Authored} authored */
  #insert({ tile, isMine }) {
    this.#remove(tile.id);
    const placed = { tile, isMine, solid: new Solid(tile, colliderOf(this.assetNamed(tile.asset), "play")) };
    const key = zoneKeyOf(tile.position);
    const number = cellOf(tile.position);
    const zone = this.zones.get(key) ?? new Zone();
    const cell = zone.cells.get(number) ?? [];
    const lastLower = cell.findLastIndex((other) => Number(other.tile.id) < Number(tile.id));
    cell.splice(lastLower + 1, 0, placed);
    zone.cells.set(number, cell);
    this.version++;
    zone.version = this.version;
    this.zones.set(key, zone);
    this.#placed.set(tile.id, placed);
  }

  /** @param {string} id */
  #remove(id) {
    const placed = this.#placed.get(id);
    if (!placed) return;
    const key = zoneKeyOf(placed.tile.position);
    const number = cellOf(placed.tile.position);
    const zone = /** @type {Zone} */ (this.zones.get(key));
    const cell = /** @type {Placed[]} */ (zone.cells.get(number));
    cell.splice(cell.lastIndexOf(placed), 1);
    if (cell.length === 0) zone.cells.delete(number);
    if (zone.cells.size === 0) this.zones.delete(key);
    this.version++;
    zone.version = this.version;
    this.#placed.delete(id);
  }

  /**
   * Shows `visit` each play collider at rest that may reach into a small box, until it returns `false`.
   * The order is the room's, so both stop at the same tile.
   * @type {(low: Vector, high: Vector, visit: (solid: Solid, tile: Tile) => boolean) => void}
   */
  visitNear(low, high, visit) {
    if (this.size === 0) return;
    const { side, up, down } = this.#reach;
    const alongY = spans(low[1] - up, high[1] + down);
    const alongZ = spans(low[2] - side, high[2] + side);
    for (const xs of spans(low[0] - side, high[0] + side)) {
      for (const ys of alongY) {
        for (const zs of alongZ) {
          const zone = this.zones.get(`${xs.zone},${ys.zone},${zs.zone}`);
          if (zone && !visitCells(zone, xs, ys, zs, visit)) return;
        }
      }
    }
  }
}

/** @typedef {{zone: number, first: number, last: number}} Span The cells of one zone along one axis. */

/** @type {(low: number, high: number) => Span[]} */
function spans(low, high) {
  const found = [];
  for (let zone = Math.floor(low / ZONE_METRES); zone * ZONE_METRES <= high; zone++) {
    const first = Math.max(Math.floor(low) - zone * ZONE_METRES, 0);
    const last = Math.min(Math.floor(high) - zone * ZONE_METRES, ZONE_METRES - 1);
    found.push({ zone, first, last });
  }
  return found;
}

/** @type {(zone: Zone, xs: Span, ys: Span, zs: Span, visit: (solid: Solid, tile: Tile) => boolean) => boolean} */
function visitCells(zone, xs, ys, zs, visit) {
  for (let x = xs.first; x <= xs.last; x++) {
    for (let z = zs.first; z <= zs.last; z++) {
      for (let y = ys.first; y <= ys.last; y++) {
        const cell = zone.cells.get(cellNumber(x, y, z));
        if (!cell) continue;
        for (const placed of cell) {
          if (!visit(placed.solid, placed.tile)) return false;
        }
      }
    }
  }
  return true;
}
