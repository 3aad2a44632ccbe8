// Players: those that match the search, and one player's history, with kick, ban and erase.

import { link, searchText } from "./address.js";
import { findPlayers, getPlayer, isStoreAway, playerPath } from "./api.js";
import { button, byId, node, row, table, time, update } from "./dom.js";
import { ask, input, orderButton, post } from "./orders.js";
import { may } from "./session.js";

/** @import { Erasure, Player, Session } from "./answers" */
/** @import { Load } from "./feed.js" */
/** @import { LoadPanel } from "./panel.js" */

const SESSION_HEADINGS = ["Room", "Joined", "Left", "Game", "Round trip", "Longest gap", "Moves", "Actions", "Rejected", "Closed with"];

/** @type {Load} */
export async function loadMatches() {
  const search = searchText();
  if (search && isStoreAway()) return () => update(byId("matches"), [node("span", "dim", "Players cannot be searched without the store.")]);
  const { players } = search ? await findPlayers(search) : { players: [] };
  const links = players.map((player) => link("player", player.playerId));
  const label = node("span", "dim", links.length > 0 ? "Players:" : "No player matches.");
  return () => update(byId("matches"), search ? [label, ...links] : []);
}

/** @type {(playerId: string) => void} */
function askToKick(playerId) {
  ask({
    title: `Kick ${playerId}?`,
    effect: "Their sockets are closed, and they lose their seat in every room. They may join again.",
    verb: "Kick",
    field: input("Reason, which they are told"),
    send: (reason) => post(`${playerPath(playerId)}/kick`, reason ? { reason } : {}, `${playerId} is kicked`),
  });
}

/** @type {(playerId: string) => void} */
function askToBan(playerId) {
  ask({
    title: `Ban ${playerId}?`,
    effect: "They are kicked, and cannot join any room.",
    verb: "Ban",
    field: input("Seconds", { type: "number", min: "1", placeholder: "Until they are unbanned" }),
    send: (seconds) => post(`${playerPath(playerId)}/ban`, seconds ? { seconds: Number(seconds) } : {}, `${playerId} is banned`),
  });
}

/** @type {(playerId: string) => void} */
function askToErase(playerId) {
  ask({
    title: `Erase ${playerId}?`,
    effect:
      "This erases their history, their seats, answers and undo history in every room, whatever the game's onErase " +
      "removes, and every checkpoint that holds their id. It cannot be undone.",
    verb: "Erase for good",
    send: () => post(`${playerPath(playerId)}/erase`, {}, `${playerId} is being erased`),
  });
}

/** @type {(player: Player) => HTMLElement[]} */
function playerActions({ playerId, banned }) {
  if (!may("backend")) return [];
  return [
    button("Kick…", () => askToKick(playerId)),
    banned
      ? orderButton("Unban", () => post(`${playerPath(playerId)}/unban`, {}, `${playerId} is not banned now`))
      : button("Ban…", () => askToBan(playerId)),
    button("Erase…", () => askToErase(playerId)),
  ];
}

/** @type {(session: Session) => HTMLElement} */
function sessionRow(session) {
  return row(
    link("room", session.roomId),
    time(session.joinedAt),
    session.leftAt ? time(session.leftAt) : node("span", "running", "connected"),
    session.gameVersion ?? "",
    session.roundTripMs === null ? "" : `${Math.round(session.roundTripMs)} ms`,
    `${session.longestGapMs} ms`,
    session.moves,
    session.actions,
    session.rejected,
    node("span", "prose", `${session.closeCode ?? ""} ${session.closeReason ?? ""}`),
  );
}

/** @type {(erasure: Erasure) => HTMLElement[]} */
function describeErasure({ askedAt, done, waitingRooms, keptByGame }) {
  const links = (/** @type {string[]} */ rooms) => rooms.flatMap((roomId) => [" ", link("room", roomId)]);
  const lines = [node("p", "", done ? "Erased, as asked at " : "Being erased since ", time(askedAt))];
  if (waitingRooms.length > 0) lines.push(node("p", "warn", "These rooms have yet to run:", ...links(waitingRooms)));
  if (keptByGame.length > 0) lines.push(node("p", "bad", "The game keeps the id in these rooms:", ...links(keptByGame)));
  return lines;
}

/** @type {LoadPanel} */
export async function loadPlayerPanel(playerId) {
  const player = await getPlayer(playerId);
  const body = [];
  if (player.banned) body.push(node("p", "bad", "Banned until ", player.bannedUntil ? time(player.bannedUntil) : "they are unbanned"));
  if (player.erasure) body.push(...describeErasure(player.erasure));
  body.push(player.sessions.length > 0 ? table(SESSION_HEADINGS, player.sessions.map(sessionRow)) : node("p", "dim", "No sessions are on record for this id."));
  return { actions: playerActions(player), body };
}
