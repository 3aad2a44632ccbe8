// Shows other entities a little in the past, between two states that have really arrived.

/** @import { Entity, Quaternion, Vector } from "./types.js" */
import { clamp, dot, mix, yawToQuaternion } from "./numbers.js";

/** This reaches back past the delay even when several states arrive at once. */
const SAMPLES_MAX = 16;

/** @typedef {{position: Vector, rotation: Quaternion}} Pose */

/** @type {(a: number[], b: number[]) => boolean} */
const isSame = (a, b) => a.every((part, at) => part === b[at]);

/** Turns the short way round. @type {(from: Pose, to: Pose, share: number) => Pose} */
export function mixPoses(from, to, share) {
  const sign = dot(from.rotation, to.rotation) < 0 ? -1 : 1;
  const turned = mix(/** @type {number[]} */ (from.rotation), to.rotation.map((part) => part * sign), share);
  const length = Math.hypot(...turned) || 1;
  const rotation = /** @type {Quaternion} */ (turned.map((part) => part / length));
  return { position: mix(from.position, to.position, share), rotation };
}

export class Tracks {
  /** @type {Map<string, (Pose & {tick: number})[]>} */
  #tracks = new Map();

  /** @type {(tick: number, entities: Map<string, Entity>) => void} */
  handleState(tick, entities) {
    for (const { id, position, yaw = 0, rotation = yawToQuaternion(yaw) } of entities.values()) {
      const track = this.#tracks.get(id) ?? [];
      const last = track.at(-1);
      if (last && isSame(last.position, position) && isSame(last.rotation, rotation)) continue;
      // States tell only of changes, so the entity stood still until the tick before.
      if (last && last.tick < tick - 1) track.push({ ...last, tick: tick - 1 });
      track.push({ tick, position, rotation });
      track.splice(0, track.length - SAMPLES_MAX);
      this.#tracks.set(id, track);
    }
    for (const id of this.#tracks.keys()) {
      if (!entities.has(id)) this.#tracks.delete(id);
    }
  }

  /** @type {(id: string, tick: number) => Pose | undefined} */
  pose(id, tick) {
    const track = this.#tracks.get(id);
    if (!track) return undefined;
    const at = track.findLastIndex((sample) => sample.tick <= tick);
    const from = track[Math.max(at, 0)];
    const to = track[Math.min(at + 1, track.length - 1)];
    const share = clamp((tick - from.tick) / Math.max(to.tick - from.tick, 1), 0, 1);
    return mixPoses(from, to, share);
  }
}
