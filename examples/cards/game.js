// Tricks for four: follow suit if you can, spades are trumps, and the most tricks win.
//
// Every card is in `room.state`, which never leaves the server. `view` shows each player their own hand.

/** @import { Hooks, Place, Room } from "../../games/roomd.js" */
/**
 * A card is a rank and a suit, such as "10H".
 * @typedef {{ id: string, hand: string[], won: string[] }} Seat
 * @typedef {{ seat: number, card: string }} Play
 * @typedef {{ turnMs: number, seats: Seat[], trick: Play[], lastTrick: Play[], turn: number | null, turnEndTick: number }} State
 */

export const apiVersion = 1;

const SEATS = 4;
const TICK_RATE = 10;
const RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"];
const DECK = ["D", "C", "H", "S"].flatMap((suit) => RANKS.map((rank) => rank + suit));
const TRUMPS = "S";

/** @type {Place} */
export const place = { maxPlayers: SEATS, tickRate: TICK_RATE };

/** @type {(card: string) => string} */
const suitOf = (card) => card.slice(-1);

/** @type {(state: State, hand: string[]) => string[]} */
function playable({ trick }, hand) {
  const following = hand.filter((card) => trick.length > 0 && suitOf(card) === suitOf(trick[0].card));
  return following.length > 0 ? following : hand;
}

/** @type {(room: Room<State>, seat: number) => void} */
function giveTurn(room, seat) {
  room.state.turn = seat;
  room.state.turnEndTick = room.tick + (room.state.turnMs / 1000) * TICK_RATE;
  room.setTimer("turn", room.state.turnMs);
}

/** @type {(room: Room<State>) => void} */
function deal(room) {
  const deck = [...DECK];
  for (const seat of room.state.seats) {
    const drawn = RANKS.map(() => deck.splice(Math.floor(room.random() * deck.length), 1)[0]);
    seat.hand = DECK.filter((card) => drawn.includes(card));
  }
  room.lock();
  giveTurn(room, 0);
}

/** @type {(room: Room<State>, seat: number, card: string, isLate: boolean) => void} */
function play(room, seat, card, isLate) {
  const { state } = room;
  state.seats[seat].hand = state.seats[seat].hand.filter((held) => held !== card);
  state.trick.push({ seat, card });
  room.emit("played", { seat, card, isLate });
  if (state.trick.length < SEATS) return giveTurn(room, (seat + 1) % SEATS);

  const best = state.trick.reduce((best, next) => {
    const isSameSuit = suitOf(next.card) === suitOf(best.card);
    return (isSameSuit ? DECK.indexOf(next.card) > DECK.indexOf(best.card) : suitOf(next.card) === TRUMPS) ? next : best;
  });
  state.seats[best.seat].won.push(...state.trick.map((played) => played.card));
  [state.lastTrick, state.trick] = [state.trick, []];
  if (state.seats[best.seat].hand.length > 0) return giveTurn(room, best.seat);

  state.turn = null;
  room.close(state.seats.map(({ id, won }) => ({ id, won })));
}

/** @type {Hooks<State>["onCreate"]} */
export function onCreate(room, options) {
  // Options come from a player, so they are not to be trusted.
  const turnMs = Math.min(Math.max(Number(options.turnMs) || 20_000, 1000), 120_000);
  room.state = { turnMs, seats: [], trick: [], lastTrick: [], turn: null, turnEndTick: 0 };
}

/** @type {Hooks<State>["onJoin"]} */
export function onJoin(player, room) {
  room.state.seats.push({ id: player.id, hand: [], won: [] });
  if (room.state.seats.length === SEATS) deal(room);
}

/** @type {Hooks<State>["onDisconnect"]} */
export function onDisconnect(player, room) {
  // The table waits for four who are there. One who only reloads the page sits down again.
  if (room.state.turn === null) room.kick(player, "the page was closed before the deal");
}

/** @type {Hooks<State>["onLeave"]} */
export function onLeave(player, { state }) {
  // After the deal the seat stays, and the timer plays its cards.
  if (state.turn === null) state.seats = state.seats.filter((seat) => seat.id !== player.id);
}

/** @type {Hooks<State>["onErase"]} */
export function onErase(playerId, { state }) {
  for (const seat of state.seats) if (seat.id === playerId) seat.id = "(erased)";
}

/** @type {Hooks<State>["onAction"]} */
export function onAction(player, name, args, room) {
  const { seats, turn } = room.state;
  if (name !== "play") return room.reject("unknown_action", "the only action is `play`");
  if (turn === null || seats[turn].id !== player.id) return room.reject("not_your_turn", "It is not your turn");
  if (!playable(room.state, seats[turn].hand).includes(args?.card)) {
    return room.reject("bad_card", "Play a card of your own, and follow suit if you can");
  }
  play(room, turn, args.card, false);
}

/** @type {Hooks<State>["onTimer"]} */
export function onTimer(_name, _data, room) {
  const { seats, turn } = room.state;
  if (turn !== null) play(room, turn, playable(room.state, seats[turn].hand)[0], true);
}

/** @type {Hooks<State>["view"]} */
export function view(player, { state }) {
  const { seats, trick, lastTrick, turn, turnEndTick } = state;
  const seat = seats.findIndex(({ id }) => id === player.id);
  const { hand } = seats[seat];
  return {
    seat,
    hand,
    playable: turn === seat ? playable(state, hand) : [],
    seats: seats.map(({ id, hand, won }) => ({ id, cards: hand.length, tricks: won.length / SEATS })),
    trick,
    lastTrick,
    turn,
    turnEndTick,
  };
}
