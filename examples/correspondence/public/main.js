// Asks who the player is, and then shows the lobby or the match that the address names.

import { byId } from "./dom.js";
import { showLobby } from "./lobby.js";
import { showMatch } from "./match.js";

// The name is kept out of the address, so that a link to a match does not give the seat away.
const NAME_KEY = "correspondence.player";

/** @param {string} player */
function start(player) {
  const query = new URLSearchParams(location.search);
  const room = query.get("room");
  if (room) showMatch({ room, player, create: false, spectate: query.has("watch") });
  else showLobby(player);
}

const known = localStorage.getItem(NAME_KEY);
if (known) start(known);
const form = /** @type {HTMLFormElement} */ (byId("sign-in"));
form.hidden = Boolean(known);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const player = String(new FormData(form).get("player")).trim();
  if (!player) return;
  localStorage.setItem(NAME_KEY, player);
  form.hidden = true;
  start(player);
});
