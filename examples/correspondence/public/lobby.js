// The list of games: the player's own, those that wait for an opponent, and those to watch.

import { lobby } from "roomd-client";
import { byId, element, showNotice } from "roomd-client/kit";
import { showMatch } from "./match.js";
import { showStatus } from "./status.js";

/** @import { ListedRoom } from "roomd-client" */

const REFRESH_MS = 2000;

/** @type {(game: ListedRoom, player: string) => { rank: number, label: string, watches?: boolean }} */
function offer({ players, maxPlayers, meta }, player) {
  const seat = meta.seats.findIndex((/** @type {{ id: string }} */ { id }) => id === player);
  if (seat === meta.turn) return { rank: 0, label: "Your move" };
  if (seat >= 0) return { rank: 1, label: "Open" };
  if (players < maxPlayers && !meta.byInvitation) return { rank: 2, label: "Join" };
  return { rank: 3, label: "Watch", watches: true };
}

/** @type {(games: ListedRoom[], player: string) => HTMLElement[]} */
function listGames(games, player) {
  const offers = games.map((game) => ({ game, ...offer(game, player) })).sort((a, b) => a.rank - b.rank);
  return offers.map(({ game, label, watches }) => {
    /** @type {{ id: string, rating: number }[]} */
    const seats = game.meta.seats;
    const names = seats.map(({ id, rating }) => `${id} (${rating})`).join(" against ");
    const href = `?room=${game.roomId}${watches ? "&watch" : ""}`;
    return element("li", {}, element("span", {}, names), element("a", { href }, label));
  });
}

/** @param {string} player */
export function showLobby(player) {
  const section = byId("lobby");
  section.hidden = false;
  byId("new-game").onclick = () => {
    const room = Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join("");
    section.hidden = true;
    history.pushState(null, "", `?room=${room}`);
    window.onpopstate = () => location.reload();
    showMatch({ player });
  };

  let shown = "";
  const refresh = async () => {
    const games = await lobby({ player }).catch(() => null);
    if (section.hidden) return;
    showStatus(`Hello, ${player}. You have a day for each move.`);
    showNotice(games ? undefined : { text: "The lobby cannot be reached. Trying again…" });
    // A list that is replaced under a finger loses the tap.
    if (games && JSON.stringify(games) !== shown) {
      shown = JSON.stringify(games);
      byId("games").replaceChildren(...listGames(games, player));
    }
    setTimeout(refresh, REFRESH_MS);
  };
  refresh();
}
