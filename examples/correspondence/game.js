// Four in a row by correspondence: each move may take a day, and no one has to stay online.
//
// The room sleeps between moves. Its seats last, its clock is an alarm, and its result goes to the backend.

import { emptyBoard, isFull, makesFour, ROWS } from "./board.js";
import { FIRST_RATING, profile } from "./profile.js";

/** @import { Hooks, Place, Room } from "../../games/roomd.js" */
/**
 * @typedef {{ id: string, rating: number, ratingCall: string }} Seat `ratingCall` is the id of the call that asks for the rating.
 * @typedef {{ players: string[], winner: string | null, how: "four" | "draw" | "time" | "left" | "unplayed" }} Result
 * @typedef {object} State
 * @property {import("./board.js").Board} board
 * @property {Seat[]} seats
 * @property {string[] | null} invited If present, no one else may sit down.
 * @property {number} moveMs
 * @property {number | null} turn The seat that is to move, while the game is on.
 * @property {number} deadline In Unix milliseconds.
 * @property {Result | null} result
 */

export const apiVersion = 1;
export const kinds = { profile };

const DAY_MS = 86_400_000;

/** @type {Place} */
export const place = { maxPlayers: 2, tickRate: 10, rejoinMs: Infinity };

/** @type {Hooks<State>["onCreate"]} */
export function onCreate(room, options, { trusted }) {
  // A player could ask for any options, and give their opponent a clock of one second.
  const { moveMs = DAY_MS, players = null } = trusted ? options : {};
  room.state = { board: emptyBoard(), seats: [], invited: players, moveMs, turn: null, deadline: 0, result: null };
  // An invitation that no one takes up ends too.
  startClock(room, 7 * DAY_MS);
}

/** @type {Hooks<State>["onJoin"]} */
export function onJoin(player, room) {
  const { seats, invited } = room.state;
  if (invited && !invited.includes(player.id)) room.reject("not_invited", "this game is for two other players");
  seats.push({ id: player.id, rating: FIRST_RATING, ratingCall: room.call(room.idOf("profile", player.id), "read") });
  if (seats.length === 2) beginTurn(room, 0);
  showInLobby(room);
}

/** @type {Hooks<State>["onReply"]} */
export function onReply({ id, ok, data }, room) {
  const seat = room.state.seats.find(({ ratingCall }) => ratingCall === id);
  if (!seat || !ok) return;
  seat.rating = data.rating;
  showInLobby(room);
}

/** Anyone may watch. With this hook, spectators get a `view` too. @type {Hooks<State>["onSpectate"]} */
export function onSpectate() {}

/** @type {Hooks<State>["onAction"]} */
export function onAction(player, name, args, room) {
  const { board, seats, turn } = room.state;
  if (name !== "drop") return room.reject("unknown_action", "the only action is drop");
  if (turn === null || seats[turn].id !== player.id) return room.reject("not_your_turn", "it is not your turn");
  const column = args?.column;
  if (!Number.isInteger(column) || !(board[column]?.length < ROWS)) return room.reject("bad_column", "that column takes no disc");

  board[column].push(turn);
  if (makesFour(board, column)) finish(room, turn, "four");
  else if (isFull(board)) finish(room, null, "draw");
  else beginTurn(room, 1 - turn);
}

/** @type {Hooks<State>["onTimer"]} */
export function onTimer(_name, _data, room) {
  const { turn } = room.state;
  if (turn === null) finish(room, null, "unplayed");
  else finish(room, 1 - turn, "time");
}

/** A seat lasts for ever, so this runs only if its player leaves on purpose, or is removed. @type {Hooks<State>["onLeave"]} */
export function onLeave(player, room) {
  const { seats, turn } = room.state;
  if (turn === null) finish(room, null, "unplayed");
  else finish(room, seats[0].id === player.id ? 1 : 0, "left");
}

/** @type {Hooks<State>["onErase"]} */
export function onErase(playerId, room) {
  /** @type {(id: string) => string} */
  const hide = (id) => (id === playerId ? "(erased)" : id);
  const { seats, invited, result } = room.state;
  for (const seat of seats) seat.id = hide(seat.id);
  room.state.invited = invited && invited.map(hide);
  room.state.result = result && { ...result, players: result.players.map(hide), winner: result.winner && hide(result.winner) };
}

/** @type {Hooks<State>["view"]} */
export function view(player, room) {
  const { board, turn, deadline, result } = room.state;
  const seat = player.spectator ? null : room.state.seats.findIndex(({ id }) => id === player.id);
  return { board, seats: publicSeats(room), seat, turn, deadline, result, spectators: room.spectators.length };
}

/** @type {(room: Room<State>) => { id: string, rating: number }[]} */
const publicSeats = (room) => room.state.seats.map(({ id, rating }) => ({ id, rating }));

/** @type {(room: Room<State>) => void} */
function showInLobby(room) {
  room.list({ seats: publicSeats(room), turn: room.state.turn, byInvitation: room.state.invited !== null });
}

/** @type {(room: Room<State>, ms: number) => void} */
function startClock(room, ms) {
  room.state.deadline = room.now + ms;
  room.setTimer("clock", ms, { wall: true });
}

/** @type {(room: Room<State>, turn: number) => void} */
function beginTurn(room, turn) {
  room.state.turn = turn;
  startClock(room, room.state.moveMs);
  showInLobby(room);
  try {
    room.send("backend", "turn.began", { player: room.state.seats[turn].id, deadline: room.state.deadline });
  } catch (error) {
    // There is no such endpoint, or the outbox is full. A move matters more than its reminder.
    console.warn(String(error));
  }
}

/** The calls, the result and the last move are one save, so all of them happen or none. @type {(room: Room<State>, winner: number | null, how: Result["how"]) => void} */
function finish(room, winner, how) {
  const { seats } = room.state;
  if (how !== "unplayed") {
    seats.forEach(({ id }, seat) => {
      const score = winner === null ? 0.5 : Number(winner === seat);
      room.call(room.idOf("profile", id), "record", { score, opponentRating: seats[1 - seat].rating });
    });
  }
  room.state.turn = null;
  room.state.result = { players: seats.map(({ id }) => id), winner: winner === null ? null : seats[winner].id, how };
  room.close(room.state.result);
}
