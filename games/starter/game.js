// Coin rush: grab more coins than the others before the round ends.
//
// Whatever must last goes in `room.state` or on an object. Variables in this file are not saved.

/** @import { Hooks, Place, Room } from "./roomd.js" */
/** @typedef {{ round: number, endTick: number, winner: string | null }} State */

export const apiVersion = 2;

const [WIDTH, HEIGHT] = [26, 16];
const COINS = 8;
const ROUND_SECONDS = 60;
const TICK_RATE = 30;
const REACH = 0.8;

/** @type {Place} */
export const place = {
  tickRate: TICK_RATE,
  maxPlayers: 8,
  walkSpeed: 7,
  terrain: {
    kind: "tilemap",
    size: [WIDTH, HEIGHT],
    tiles: { grass: { color: "#7fb069" }, hedge: { color: "#2f6b45", solid: true } },
  },
};

/** @type {Hooks["tileAt"]} */
export function tileAt({ x, y }) {
  return x % 7 === 2 && [2, 3].includes(y % 5) ? "hedge" : "grass";
}

/** @type {(room: Room<State>) => void} */
function dropCoin(room) {
  const [x, y] = [WIDTH, HEIGHT].map((cells) => Math.floor(room.random() * cells));
  if (tileAt({ x, y }) === "hedge") return dropCoin(room);
  // The map is centred on the origin, and a cell's y runs along the world's z axis.
  room.spawn({ coin: room.random() < 0.15 ? 5 : 1, position: [x + 0.5 - WIDTH / 2, 0, y + 0.5 - HEIGHT / 2] });
}

/** @type {(room: Room<State>, winner: string | null) => void} */
function startRound(room, winner) {
  room.state = { round: (room.state.round ?? 0) + 1, endTick: room.tick + ROUND_SECONDS * TICK_RATE, winner };
  room.setTimer("round", ROUND_SECONDS * 1000);
  for (const player of room.players) player.character?.set("score", 0);
}

/** @type {Hooks<State>["onCreate"]} */
export function onCreate(room) {
  for (let i = 0; i < COINS; i++) dropCoin(room);
  startRound(room, null);
}

/** @type {Hooks<State>["onJoin"]} */
export function onJoin(player) {
  player.character?.set("score", 0);
}

/** @type {Hooks<State>["onInput"]} */
export function onInput(player, _input, room) {
  const { character } = player;
  if (!character) return;
  const [x, , z] = character.position;
  for (const coin of room.near([x, 0, z], REACH, "coin")) {
    character.set("score", character.get("score") + coin.get("coin"));
    room.playSound("coin", { object: character });
    if (coin.get("coin") > 1) player.vignette(0.6, "gold", { decaySeconds: 0.6 });
    coin.remove();
    dropCoin(room);
  }
}

/** @type {Hooks<State>["onTimer"]} */
export function onTimer(_name, _data, room) {
  const [best, second] = room.objects("score").sort((a, b) => b.get("score") - a.get("score"));
  // A tie has no winner.
  const winner = best?.get("score") > (second?.get("score") ?? 0) ? best.get("player") : null;
  room.emit("roundEnded", { winner });
  startRound(room, winner);
}

/** @type {Hooks<State>["onErase"]} */
export function onErase(playerId, room) {
  if (room.state.winner === playerId) room.state.winner = null;
}

/** @type {Hooks<State>["view"]} */
export function view(_player, room) {
  // This game has no secrets, so everyone sees the same.
  return room.state;
}
