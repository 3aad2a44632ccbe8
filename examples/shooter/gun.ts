// The gun. The room keeps its ammunition and its rate of fire, because a client may ask in every tick.

import type { GameObject, Room } from "../../games/roomd.js";
import { ROUNDS, SIGHT_METRES, type State, hurt } from "./fighters.ts";

const DAMAGE = 25;
const HEIGHT = 1;
const SHOT_MS = 200;
const RELOAD_MS = 1500;

/** Fires at a point of the ground, against the others as they stood at `seenTick`. */
export function shoot(shooter: GameObject, [aimX, aimZ]: [number, number], seenTick: number, room: Room<State>) {
  const { rounds, readyAt } = shooter.get("ammo");
  const [x, y, z] = shooter.position;
  const length = Math.hypot(aimX - x, aimZ - z);
  if (room.time < readyAt || length < 0.01) return;
  const isLast = rounds === 1;
  shooter.set("ammo", { rounds: isLast ? ROUNDS : rounds - 1, readyAt: room.time + (isLast ? RELOAD_MS : SHOT_MS) });
  if (isLast) shooter.player?.emit("reloading", RELOAD_MS, { cosmetic: true });

  const [aheadX, aheadZ] = [(aimX - x) / length, (aimZ - z) / length];
  const hit = room.raycast([x, y + HEIGHT, z], [aheadX, 0, aheadZ], { distance: SIGHT_METRES, ignore: shooter, at: seenTick });
  const reach = hit?.distance ?? SIGHT_METRES;
  const tracer = { from: [x, z], to: [x + aheadX * reach, z + aheadZ * reach], isHit: Boolean(hit?.object) };
  // A tracer would give a hidden shooter away, so it goes only to those who see them.
  room.emit("shot", tracer, { from: shooter, cosmetic: true });
  if (hit?.object) hurt(hit.object, DAMAGE, shooter, room);
}
