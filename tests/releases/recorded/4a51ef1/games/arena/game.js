// The benchmark's workload: 16 players on level ground, and 64 props of which 8 move each tick.

/** @import { GameObject, Hooks, Place } from "../roomd.js" */

export const apiVersion = 1;

/** @type {Place} */
export const place = { terrain: { kind: "heightfield" }, maxPlayers: 16, viewDistance: 1e6 };

/** @type {GameObject[]} */
let props;

/** @type {Hooks["onCreate"]} */
export function onCreate(room) {
  for (let i = 0; i < 64; i++) room.spawn({ prop: true, position: [i, 0, 0] });
}

/** @type {Hooks["onTick"]} */
export function onTick(room) {
  props ??= room.objects("prop");
  const tick = room.tick;
  for (let i = 0; i < 8; i++) {
    const prop = props[(tick * 8 + i) % 64];
    const at = prop.position;
    prop.position = [at[0] + Math.sin(tick + i) * 0.1, at[1], at[2] + Math.cos(tick + i) * 0.1];
  }
}
