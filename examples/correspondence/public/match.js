// One match, for a player or a spectator.

import { connect } from "roomd-client";
import { byId, element, say } from "./dom.js";

/** @import { Client, Options } from "roomd-client" */

const ROWS = 6;
/** @type {Record<string, string>} */
const WAYS_TO_WIN = { four: "with four in a row", time: "on time", left: "by resignation" };
/** @type {Record<number, string>} */
const REFUSALS = { 4002: "This game has its two players. You can watch it from the lobby.", 4004: "You have opened this game elsewhere.", 4005: "This game is over, or there never was one." };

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
    const onclick = () => client.act("drop", { column }).catch((error) => say(error.message));
    return element("button", { ariaLabel: `Column ${column + 1}`, disabled: !isOwnTurn || discs.length === ROWS, onclick }, ...cells);
  });
  byId("board").replaceChildren(...columns);
  byId("seats").replaceChildren(...seats.map(({ id, rating }, seat) => element("span", { className: `seat-${seat}` }, `${id} (${rating})`)));
  byId("spectators").textContent = view.spectators > 0 && !view.result ? `${view.spectators} watching` : "";
  byId("invitation").hidden = seats.length === 2 || view.result !== null;
  byId("resign").hidden = view.seat === null || view.result !== null;
  byId("match").hidden = false;
  say(describe(view));
}

/** @param {Options} options */
export function showMatch(options) {
  const link = /** @type {HTMLInputElement} */ (byId("link"));
  link.value = new URL(`?room=${encodeURIComponent(options.room)}`, location.href).href;
  link.onfocus = () => link.select();
  /** @type {Client} */
  let client;
  try {
    client = connect(options);
  } catch {
    return say("This link is broken.");
  }
  client.on("view", (view) => draw(client, view));
  client.on("disconnected", () => say("Connecting again…"));
  client.on("closed", ({ code, reason, refusal, result }) => {
    for (const button of byId("match").querySelectorAll("button")) button.disabled = true;
    if (result) say(describeResult(result));
    else if (refusal === "not_invited") say("This game is for two other players.");
    else say(code === 4007 ? "You have left this game." : (REFUSALS[code] ?? `Closed: ${reason}`));
  });
  byId("resign").onclick = () => {
    if (confirm("Give this game up?")) client.leave();
  };
}
