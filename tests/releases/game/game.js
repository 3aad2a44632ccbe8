// The game of a recording. It fills every kind of record, and sends every kind of message.

export const apiVersion = 1;

export const place = {
  editBoard: "anyone",
  viewDistance: 16,
  terrain: { kind: "tilemap", tiles: { grass: { color: "#7fb069" }, wall: { color: "#6b6f7a", solid: true } } },
};

export const tileAt = ({ x, y }) => ((x + y) % 3 === 0 ? "grass" : null);

export function onCreate(room, options) {
  room.state.options = options;
}

export function onJoin(player, room) {
  if (player.id === "scout") room.reject("no");
}

// eslint-disable-next-line no-unused-vars -- the code that is evaluated uses them
export const onAction = (player, name, code, room) => eval(code);

export function onTimer(name, data, room) {
  room.state.fired = { name, data };
}

export const onSoundEnd = () => {};

export const view = (player, room) => room.state.shown ?? null;
