// Rooms that cost next to nothing, apart from one.

export const apiVersion = 1;
export const place = { tickRate: 5 };

export function onTick(room) {
  if (room.id !== "room-287") return;
  room.state.sum = Array.from({ length: 20_000 }, (_, at) => at).reduce((sum, value) => sum + value);
}
