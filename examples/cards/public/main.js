import { Sound, byId, element, invitationUrl, inviteFrom, join, say } from "roomd-client/kit";

/** @typedef {{ id: string, cards: number, tricks: number }} Seat */
/** @typedef {{ seat: number, card: string }} Play */

/** @type {Record<string, string>} */
const SUITS = { C: "♣", D: "♦", H: "♥", S: "♠" };
const SEATS = 4;

/** @type {(card: string) => HTMLButtonElement} */
function cardFace(card) {
  const suit = card.slice(-1);
  const className = "DH".includes(suit) ? "card red" : "card";
  return element("button", { className, disabled: true }, card.slice(0, -1) + SUITS[suit]);
}

/** @type {(view: any, seat: Seat, number: number) => HTMLElement} */
function seatBox(view, { id, tricks }, number) {
  const className = number === view.turn ? "seat turn" : "seat";
  const box = element("div", { className }, element("p", {}, number === view.seat ? `${id} (you)` : id), element("p", {}, `${tricks} won`));
  // Everyone sees themselves at the bottom.
  box.style.gridArea = "abcd"[(number - view.seat + SEATS) % SEATS];
  /** @type {Play[]} */
  const shown = view.trick.length > 0 ? view.trick : view.lastTrick;
  for (const { card } of shown.filter(({ seat }) => seat === number)) {
    box.appendChild(cardFace(card)).classList.toggle("old", shown === view.lastTrick);
  }
  return box;
}

/** @type {(view: any, seconds: number) => string} */
function describe({ seats, seat, turn, lastTrick }, seconds) {
  if (turn !== null) return `${turn === seat ? "Your turn" : `${seats[turn].id} is thinking`} · ${seconds} s`;
  if (lastTrick.length === 0) return `Waiting for ${SEATS - seats.length} more.`;
  /** @type {Seat[]} */
  const ranked = [...seats].sort((a, b) => b.tricks - a.tricks);
  const winners = ranked.filter(({ tricks }) => tricks === ranked[0].tricks);
  const names = new Intl.ListFormat("en").format(winners.map(({ id }) => id));
  return `${names} ${winners.length > 1 ? "tied" : "won"} with ${ranked[0].tricks} tricks`;
}

/** @param {any} view */
const isOver = (view) => view?.turn === null && view.lastTrick.length > 0;

let isLeaving = false;
/** @type {import("roomd-client").Client} */
const client = await join({
  match: { queue: "tricks" },
  describeEnding: () => (isLeaving || isOver(client.view) ? "" : undefined),
});
inviteFrom(byId("invite"));
const sound = new Sound(client, { card: { seconds: 0.08, hertz: [2500, 900], noise: 1 } });

let tick = 0;
function showStatus() {
  if (!client.view || !client.welcome) return;
  const text = describe(client.view, Math.max(0, Math.ceil((client.view.turnEndTick - tick) / client.welcome.tickRate)));
  if (byId("status").textContent !== text) byId("status").textContent = text;
}
client.on("state", (state) => {
  tick = state.tick;
  showStatus();
});

client.on("view", (view) => {
  /** @type {(card: string) => HTMLElement} */
  const heldCard = (card) => {
    const onclick = () => client.act("play", { card }).catch(say);
    return Object.assign(cardFace(card), { disabled: !view.playable.includes(card), onclick });
  };
  byId("table").replaceChildren(...view.seats.map(seatBox.bind(null, view)));
  byId("hand").replaceChildren(...view.hand.map(heldCard));
  byId("invite").hidden = view.seats.length === SEATS;
  showStatus();
  sound.update();
});
client.on("event", ({ name }) => name === "played" && sound.play("card"));

byId("new-table").onclick = async (event) => {
  event.preventDefault();
  if (client.view?.hand.length > 0 && !confirm("Leave this game?")) return;
  isLeaving = true;
  // If the room cannot be told, it frees the seat by itself.
  await client.leave().catch(() => {});
  const address = new URL(invitationUrl());
  address.searchParams.delete("room");
  // Back would show a table that the player has left.
  location.replace(address);
};
