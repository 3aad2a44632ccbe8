// Puts what a player chose into the room's log, and counts the joins.

export const apiVersion = 1;
export const place = { terrain: { kind: "heightfield" }, viewDistance: 1 };

export function onJoin(player, room) {
  console.log(`${player.id} has joined`);
  room.state.joins = (room.state.joins ?? 0) + 1;
}
