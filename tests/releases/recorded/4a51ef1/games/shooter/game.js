// A top-down shooter. A page adds `{ fire: true }` to its inputs, and the room casts the ray.

/** @import { Behaviour, GameObject, Hooks, Place, Room, Vector } from "../../games/roomd.js" */

export const apiVersion = 1;

const SIDE = 24;
const RANGE = 30;
const DAMAGE = 25;
const RELOAD_MS = 250;
const GUN_HEIGHT = 1;
const DRONES = 3;
const FULL_HEALTH = { now: 100, max: 100 };

/** @type {Place} */
export const place = {
  maxPlayers: 12,
  jumpSpeed: 0,
  terrain: { kind: "tilemap", size: [SIDE, SIDE], tiles: { floor: {}, wall: { solid: true } } },
};

/** @type {Hooks["tileAt"]} */
export function tileAt({ x, y }) {
  const [near, far] = [x, y].map((cell) => Math.abs(cell + 0.5 - SIDE / 2)).sort((a, b) => a - b);
  return far === 5.5 && near > 2 ? "wall" : "floor";
}

/** @type {Record<string, Behaviour>} */
export const behaviours = {
  drone: {
    onTick(drone, room) {
      const angle = room.time / 4000 + drone.get("phase");
      drone.position = [10 * Math.sin(angle), GUN_HEIGHT, 10 * Math.cos(angle)];
    },
  },
};

/** @type {Hooks["onCreate"]} */
export function onCreate(room) {
  for (let i = 0; i < DRONES; i++) {
    room.spawn({
      behaviours: ["drone"],
      phase: (2 * Math.PI * i) / DRONES,
      health: FULL_HEALTH,
      // A body is what makes an object a target for rays.
      physics: { kind: "fixed", collider: { shape: "ball", radius: 0.5 } },
    });
  }
}

/** @type {Hooks["onJoin"]} */
export function onJoin(player) {
  player.character?.set({ health: FULL_HEALTH, kills: 0, loadedAt: 0 });
}

/** @type {(target: GameObject, shooter: GameObject, room: Room) => void} */
function hurt(target, shooter, room) {
  const left = target.get("health.now") - DAMAGE;
  if (left > 0) return target.set("health.now", left);

  shooter.set("kills", shooter.get("kills") + 1);
  room.emit("killed", { who: target.player?.id ?? "a drone", by: shooter.player });
  const corner = () => (room.random() < 0.5 ? 1 : -1) * (SIDE / 2 - 1.5);
  const respawn = target.player ? { position: /** @type {Vector} */ ([corner(), 0, corner()]) } : { phase: room.random() * 2 * Math.PI };
  target.set({ health: FULL_HEALTH, ...respawn });
}

/** @type {Hooks["onInput"]} */
export function onInput({ character }, input, room) {
  // The room keeps the rate of fire, because a client may ask in every tick.
  if (input.data?.fire !== true || !character || room.time < character.get("loadedAt")) return;
  character.set("loadedAt", room.time + RELOAD_MS);

  const [x, y, z] = character.position;
  const [aheadX, aheadZ] = [Math.sin(character.get("yaw")), Math.cos(character.get("yaw"))];
  const hit = room.raycast([x, y + GUN_HEIGHT, z], [aheadX, 0, aheadZ], { distance: RANGE, ignore: character });
  const reach = hit?.distance ?? RANGE;
  room.emit("shot", { from: [x, z], to: [x + aheadX * reach, z + aheadZ * reach] }, { cosmetic: true });
  if (hit?.object) hurt(hit.object, character, room);
}
