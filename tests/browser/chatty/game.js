// Puts what a player chose into the room's log.

export const apiVersion = 1;
export const place = { terrain: { kind: "heightfield" }, viewDistance: 1 };
export const onJoin = (player) => console.log(`${player.id} has joined`);
