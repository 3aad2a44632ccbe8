// One match, for a player or a spectator.

import { byId, element, invitationUrl, join, say } from "roomd-client/kit";
import { showStatus } from "./status.js";

/** @import { Client, Events, Options } from "roomd-client" */

const ROWS = 6;
/** @type {Record<string, string>} */
const WAYS_TO_WIN = { four: "with four in a row", time: "on time", left: "by resignation" };
/** @type {Record<number, string>} */
const REFUSALS = {
  4002: "This game has its two players. You can watch it from the lobby.",
  4005: "This game is over, or there never was one.",
  4007: "You have left this game.",
};

/** @type {(result: { winner: string | null, how: string }) => string} */
function describeResult({ winner, how }) {
  if (winner !== null) return `${winner} has won ${WAYS_TO_WIN[how]}.`;
  return how === "draw" ? "It is a draw." : "This game was called off.";
}

/** @type {(view: any) => string} */
function describe({ seats, seat, turn, deadline, result }) {
  if (result) return describeResult(result);
  if (turn === null) return "Waiting for an opponent. You can close this page.";
  const due = new Date(deadline).toLocaleString([], { weekday: "long", hour: "numeric", minute: "2-digit" });
  return `${turn === seat ? "Your move" : `${seats[turn].id} is to move`}, by ${due}.`;
}

/** @type {(client: Client, view: any) => void} */
function draw(client, view) {
  /** @type {{ board: number[][], seats: { id: string, rating: number }[] }} */
  const { board, seats } = view;
  const isOwnTurn = view.turn !== null && view.turn === view.seat;
  const columns = board.map((discs, column) => {
    const cells = Array.from({ length: ROWS }, (_, row) => element("span", { className: row < discs.length ? `seat-${discs[row]}` : "" }));
    const onclick = () => client.act("drop", { column }).catch(say);
    return element("button", { ariaLabel: `Column ${column + 1}`, disabled: !isOwnTurn || discs.length === ROWS, onclick }, ...cells);
  });
  byId("board").replaceChildren(...columns);
  byId("seats").replaceChildren(...seats.map(({ id, rating }, seat) => element("span", { className: `seat-${seat}` }, `${id} (${rating})`)));
  byId("spectators").textContent = view.spectators > 0 && !view.result ? `${view.spectators} watching` : "";
  byId("invitation").hidden = seats.length === 2 || view.result !== null;
  byId("resign").hidden = view.seat === null || view.result !== null;
  byId("match").hidden = false;
  showStatus(describe(view));
}

/** A result stands in the status line, and needs no notice. @param {Events["closed"]} closed */
function describeEnding({ code, refusal, result }) {
  if (result) return "";
  return refusal === "not_invited" ? "This game is for two other players." : REFUSALS[code];
}

/** The room is the one in the address. @param {Omit<Options, "room">} options */
export async function showMatch(options) {
  const link = /** @type {HTMLInputElement} */ (byId("link"));
  link.value = invitationUrl();
  link.onfocus = () => link.select();
  const client = await join({ ...options, describeEnding });
  client.on("view", (view) => draw(client, view));
  client.on("closed", ({ result }) => {
    for (const button of byId("match").querySelectorAll("button")) button.disabled = true;
    if (result) showStatus(describeResult(result));
  });
  byId("resign").onclick = () => {
    if (confirm("Give this game up?")) client.leave();
  };
}
