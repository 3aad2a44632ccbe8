// A tile that has been given a state, and where its collider is at any tick. The twin of `lib/rules/src/moving_tile.rs`.

/** @import { Asset, AssetState, TileBox, TileState } from "./types.js" */
import { mix } from "./numbers.js";
import { Solid, colliderOf, reachOf, turn } from "./solid.js";

/** Where a state leads that the place no longer has. @type {AssetState} */
const REST = { offset: [0, 0, 0], rotation: 0, seconds: 1, curve: "smooth" };

/** @type {Record<string, (time: number) => number>} */
const EASINGS = {
  linear: (time) => time,
  smooth: (time) => time * time * (3 - 2 * time),
  easeIn: (time) => time * time,
  easeOut: (time) => time * (2 - time),
};

/** The share of the way after a share of the time. @type {(curve: AssetState["curve"], time: number) => number} */
function along(curve, time) {
  if (typeof curve === "string") return EASINGS[curve](time);
  const [start, from] = curve.findLast(([at]) => at <= time) ?? [0, 0];
  const [end, to] = curve.find(([at]) => at > time) ?? [1, 1];
  return from + (to - from) * ((time - start) / (end - start));
}

export class MovingTile {
  #collider;
  #pivot;
  #goal;
  #ticks;
  #reach;

  /**
   * @param {TileState} record
   * @param {Asset} asset
   * @param {number} tickRate
   */
  constructor(record, asset, tickRate) {
    this.record = record;
    this.#collider = colliderOf(asset, "play");
    this.#pivot = asset.pivot ?? [0, 0];
    this.#goal = asset.states && Object.hasOwn(asset.states, record.state) ? asset.states[record.state] : REST;
    /** The name of its state, unless it is on its way to rest. */
    this.state = this.#goal === REST ? undefined : record.state;
    this.#ticks = this.#goal.seconds * tickRate;
    const travel = Math.max(...[this.#goal.offset, record.from].map(([x, , z]) => Math.hypot(x, z)));
    this.#reach = reachOf(this.#collider) + 2 * Math.hypot(...this.#pivot) + travel;
    /** The first tick at which it has arrived. */
    this.arrivesAt = record.since + Math.max(Math.ceil(this.#ticks), 1);
  }

  /** Whether it may ever come within `metres` of a point, seen from above. @type {(x: number, z: number, metres: number) => boolean} */
  mayComeNear(x, z, metres) {
    const [ownX, , ownZ] = this.record.tile.position;
    return Math.max(Math.abs(x - ownX), Math.abs(z - ownZ)) <= this.#reach + metres;
  }

  /** Its play collider. @param {number} tick */
  solidAt(tick) {
    const [x, y, z, degrees] = this.#shiftAt(tick);
    const { size, offset } = this.#collider;
    const [pivotX, pivotZ] = this.#pivot;
    const [armX, armZ] = turn(offset[0] - pivotX, offset[2] - pivotZ, degrees);
    /** @type {TileBox} */
    const moved = { size, offset: [pivotX + armX + x, offset[1] + y, pivotZ + armZ + z] };
    return new Solid(this.record.tile, moved, degrees);
  }

  /** Its offset from rest, and then its rotation. @type {(tick: number) => number[]} */
  #shiftAt(tick) {
    const { from, since } = this.record;
    const to = [...this.#goal.offset, this.#goal.rotation];
    const elapsed = tick - since;
    if (elapsed <= 0) return from;
    return elapsed >= this.#ticks ? to : mix(from, to, along(this.#goal.curve, elapsed / this.#ticks));
  }
}
