// Rolling hills on which anyone may build, work doors and lifts, put up props, and throw dice.

/** @import { Hooks, Place, Room, Vector } from "../roomd.js" */
import { noise } from "./noise.js";
import { addProp, removeProp } from "./props.js";

export const apiVersion = 1;

const DICE_MAX = 64;
const DIE_SIDE = 0.6;
/** How far from a door or a lift a player can work it, in metres. */
const REACH = 4;

/** @type {Place} */
export const place = {
  terrain: { kind: "heightfield" },
  editBoard: "anyone",
  assets: {
    stone: { size: [1, 1, 1], color: "#9aa3ad" },
    brick: { size: [1, 1, 1], color: "#c9664a" },
    wood: { size: [1, 0.5, 1], color: "#c8975a" },
    floor: { size: [2, 0.25, 2], color: "#e4dcc8" },
    wall: { size: [2, 2, 0.25], color: "#6f8fb3" },
    pillar: { size: [0.5, 3, 0.5], color: "#f1ede4" },
    door: {
      size: [2, 2, 0.25],
      color: "#8a5a3b",
      // It is placed and picked as a piece of wall, and only its leaf swings.
      colliders: { play: { size: [1.96, 2, 0.12] } },
      pivot: [-1, 0],
      states: { open: { rotation: 100, seconds: 0.8 }, shut: { seconds: 0.8 } },
    },
    lift: { size: [2, 0.25, 2], color: "#e0b341", states: { up: { offset: [0, 4, 0], seconds: 3 }, down: { seconds: 3 } } },
  },
};

/** @type {Hooks["heightAt"]} */
export function heightAt({ x, z }) {
  // The hills start gently, so that there is somewhere to build where players arrive.
  const wildness = Math.min(1, 0.1 + (x * x + z * z) / 3000);
  return wildness * (14 * noise(x / 48, z / 48) + 3 * noise(x / 13, z / 13));
}

/** Sends a door or a lift to the other of its two states. @type {(id: string, from: Vector, room: Room) => void} */
function use(id, [x, , z], room) {
  const tile = room.boardTile(id);
  const [away, home] = Object.keys(place.assets?.[tile?.asset ?? ""]?.states ?? {});
  if (!tile || !away) return room.reject("not_found", "there is no such door or lift");
  if (Math.hypot(tile.position[0] - x, tile.position[2] - z) > REACH) room.reject("too_far", `that ${tile.asset} is too far away`);
  room.setTileState(tile.id, tile.state === away ? home : away);
}

/** @type {(playerId: string, from: Vector, yaw: number, room: Room) => {die: string}} */
function roll(playerId, [x, y, z], yaw, room) {
  const [oldest, ...others] = room.objects("die");
  if (others.length + 1 >= DICE_MAX) oldest.remove();

  const [aheadX, aheadZ] = [Math.sin(yaw), Math.cos(yaw)];
  // Before a wall or a steep hill the die starts overhead, or it would start inside.
  const isBlocked = room.raycast([x + 0.5 * aheadX, y + 1.1, z + 0.5 * aheadZ], [aheadX, 0, aheadZ], { distance: 1 }) !== null;
  const spread = (size = 1) => (room.random() * 2 - 1) * size;
  const die = room.spawn({
    die: { playerId },
    physics: { collider: { shape: "die", size: [DIE_SIDE, DIE_SIDE, DIE_SIDE] }, angularDamping: 1 },
    position: isBlocked ? [x, y + 2.4, z] : [x + aheadX, y + 1.6, z + aheadZ],
    rotation: [spread(), spread(), spread(), spread()],
    velocity: [3 * aheadX + spread(), 4, 3 * aheadZ + spread()],
    angularVelocity: [spread(15), spread(15), spread(15)],
  });
  return { die: die.id };
}

/** @type {Hooks["onAction"]} */
export function onAction(player, name, args, room) {
  const position = player.character?.position ?? [0, 0, 0];
  // The page says where its camera looks, which is not always where the character faces.
  const yaw = Number.isFinite(args?.yaw) ? args.yaw : (player.character?.get("yaw") ?? 0);
  if (name === "roll") return roll(player.id, position, yaw, room);
  if (name === "use") return use(String(args?.id), position, room);
  if (name === "addProp") return addProp(position, yaw, room);
  if (name === "removeProp") return removeProp(String(args?.id), room);
  room.reject("unknown_action", `there is no action \`${name}\``);
}

/** @type {Hooks["onRest"]} */
export function onRest(die, room) {
  // A die that is knocked over shows its new face, but has been rolled already.
  const isFirstRest = !die.get("die.face");
  die.set("die.face", die.face);
  if (isFirstRest) room.emit("rolled", { die: die.id, playerId: die.get("die.playerId"), face: die.face });
}

/** @type {Hooks["onErase"]} */
export function onErase(playerId, room) {
  for (const die of room.objects("die")) if (die.get("die.playerId") === playerId) die.remove();
}
