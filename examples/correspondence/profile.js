// A player's profile is a room of its own. No one joins it: matches and the backend call it.

/** @import { Kind } from "../../games/roomd.js" */
/** @typedef {{ rating: number, games: number }} Profile */

export const FIRST_RATING = 1200;
/** The most that one game moves an Elo rating. */
const STAKE = 32;

/** @type {Kind<Profile>} */
export const profile = {
  place: { players: false, tickRate: 1 },

  onCreate(room) {
    room.state = { rating: FIRST_RATING, games: 0 };
  },

  // Each call runs exactly once, so a game is never counted twice, and never missed.
  onCall(name, args, room) {
    if (name === "record") {
      if (![args?.score, args?.opponentRating].every(Number.isFinite)) room.reject("bad_args", "record needs score and opponentRating");
      const expected = 1 / (1 + 10 ** ((args.opponentRating - room.state.rating) / 400));
      room.state.rating += Math.round(STAKE * (args.score - expected));
      room.state.games += 1;
    } else if (name !== "read") {
      room.reject("unknown_call", `there is no call ${name}`);
    }
    return room.state;
  },

  onErase(playerId, room) {
    if (room.id === room.idOf("profile", playerId)) room.state = { rating: FIRST_RATING, games: 0 };
  },
};
