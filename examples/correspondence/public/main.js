// Asks who the player is, and then shows the lobby or the match that the address names.

import { byId } from "roomd-client/kit";
import { showLobby } from "./lobby.js";
import { showMatch } from "./match.js";

// A match lasts for days, so the name is the browser's, and not the tab's as the kit would have it.
const NAME_KEY = "correspondence.player";

/** @param {string} player */
function start(player) {
  const query = new URLSearchParams(location.search);
  if (query.get("room")) showMatch({ player, create: false, spectate: query.has("watch") });
  else showLobby(player);
}

/** A browser that blocks cookies refuses storage, and the page then asks for the name each time. */
function openStorage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

const storage = openStorage();
const known = storage?.getItem(NAME_KEY);
if (known) start(known);
const form = /** @type {HTMLFormElement} */ (byId("sign-in"));
form.hidden = Boolean(known);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const player = String(new FormData(form).get("player")).trim();
  if (!player) return;
  storage?.setItem(NAME_KEY, player);
  form.hidden = true;
  start(player);
});
