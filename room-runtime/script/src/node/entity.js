// One entity, as the child keeps it.

/**
 * Each component's place among an entity's values. Entities with the same names share one, which a loop
 * over them then finds in the processor's cache. @typedef {ReadonlyMap<string, number>} Layout
 */

/** A game that makes names up gets no more layouts than this; they are then made anew. */
const LAYOUTS_MAX = 256;

/** By their names, as JSON. @type {Map<string, Layout>} */
const layouts = new Map();
const { stringify } = JSON;

/** @type {(names: string[]) => Layout} */
function layoutOf(names) {
  const key = stringify(names);
  let layout = layouts.get(key);
  if (layout === undefined) {
    if (layouts.size >= LAYOUTS_MAX) layouts.clear();
    layout = new Map(names.map((name, place) => [name, place]));
    layouts.set(key, layout);
  }
  return layout;
}

// A loop mostly asks for one name in one layout, so the last answer is kept.
/** @type {Layout | null} */
let lastLayout = null;
let lastName = "";
let lastPlace = -1;

export class Entity {
  x = 0.5;
  y = 0.5;
  z = 0.5;
  /** How much its components may still grow, at the least. */
  spareBytes = 0;
  layout = layoutOf([]);
  /** @type {any[]} */
  values = [];
  /** Its yaw, or `NaN`; then its rotation, velocity and angular velocity. */
  motion = [NaN, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0];
  /** The cell that the grid has it in. */
  cell = NaN;

  /** @param {number} id */
  constructor(id) {
    this.id = id;
  }

  /** A component's index in `values`, or -1. @param {string} name */
  placeOf(name) {
    if (this.layout !== lastLayout || name !== lastName) {
      const place = this.layout.get(name) ?? -1;
      lastLayout = this.layout;
      lastName = name;
      lastPlace = place;
    }
    return lastPlace;
  }

  /** @param {[string, unknown][]} components */
  setAll(components) {
    this.layout = layoutOf(components.map(([name]) => name));
    this.values = components.map(([, value]) => value);
  }

  /** `null` removes it. @type {(name: string, value: unknown) => void} */
  set(name, value) {
    const place = this.placeOf(name);
    if (place >= 0 && value !== null) {
      this.values[place] = value;
      return;
    }
    /** @type {[string, unknown][]} */
    const others = [...this.layout].map(([other, at]) => [other, this.values[at]]);
    this.setAll(value === null ? others.filter(([other]) => other !== name) : [...others, [name, value]]);
  }
}
