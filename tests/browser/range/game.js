// A firing range: a bot sprints to and fro, 10 m from the spawn, and each shot is told whether it has hit.

export const apiVersion = 2;

export { move } from "./public/move.js";

export const place = { terrain: { kind: "tilemap", size: [48, 48] }, rewindMs: 250 };

export const onCreate = (room) => void room.spawnCharacter({ runner: true, position: [-8, 0, 10] });

export function onTick(room) {
  const [runner] = room.objects("runner");
  runner.set("motion.stamina", 2);
  room.drive(runner, { move: [room.tick % 120 < 60 ? 1 : -1, 0], data: { sprint: true } });
}

export function onInput({ character, id }, { data, seenTick }, room) {
  if (!data?.fireAt) return;
  const [x, , z] = character.position;
  const direction = [data.fireAt[0] - x, 0, data.fireAt[1] - z];
  const hits = (at) => room.raycast([x, 1, z], direction, { ignore: character, at })?.object?.get("runner") === true;
  room.player(id).emit("shot", { isWide: data.isWide, isHit: hits(seenTick), wouldHitNow: hits(undefined) }, { cosmetic: true });
}
