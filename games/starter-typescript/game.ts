// Dig for gold: everyone digs in one field, and the richest when it is empty wins the round.
//
// Whatever must last goes in `room.state`. Variables in this file are not saved.

import type { Hooks, Place, Room } from "roomd-client/game";
import { Field, type View } from "./field.ts";

export const apiVersion = 2;
export const place: Place = { maxPlayers: 8 };
/** Instances of these may be kept in `room.state`. */
export const classes = { Field };

export interface State {
  field: Field;
  gold: Map<string, number>;
  winner: string | null;
}

function startRound(room: Room<State>, winner: string | null) {
  room.state = { field: new Field(room.random), gold: new Map(), winner };
}

export const onCreate: Hooks<State>["onCreate"] = (room) => startRound(room, null);

export const onAction: Hooks<State>["onAction"] = (player, name, args: unknown, room) => {
  // A page may send anything.
  if (name !== "dig" || typeof args !== "number") return room.reject("bad_action", "the one action is `dig`, with a plot's number");
  const { field, gold } = room.state;
  const found = field.dig(args) ?? room.reject("dug", "there is no such plot, or it has been dug");
  gold.set(player.id, (gold.get(player.id) ?? 0) + found);
  if (field.isEmpty) {
    const [[richest, most], second] = [...gold].sort(([, a], [, b]) => b - a);
    // A tie has no winner.
    startRound(room, most === second?.[1] ? null : richest);
  }
  return found;
};

export const onErase: Hooks<State>["onErase"] = (playerId, room) => {
  room.state.gold.delete(playerId);
  if (room.state.winner === playerId) room.state.winner = null;
};

export const view: Hooks<State>["view"] = (_player, { state }): View => ({
  plots: state.field.seen,
  gold: [...state.gold],
  winner: state.winner,
});
