import { connect, quickMatch } from "roomd-client";

/** @typedef {{ id: string, cards: number, tricks: number }} Seat */
/** @typedef {{ seat: number, card: string }} Play */

/** @type {Record<string, string>} */
const SUITS = { C: "♣", D: "♦", H: "♥", S: "♠" };
const [table, status, hand] = document.querySelectorAll("#table, #status, #hand");

/** @type {(error: { message: string }) => void} */
const complain = ({ message }) => void (status.textContent = message);

/** @type {(card: string) => HTMLButtonElement} */
function cardFace(card) {
  const suit = card.slice(-1);
  const className = "DH".includes(suit) ? "card red" : "card";
  return Object.assign(document.createElement("button"), { className, textContent: card.slice(0, -1) + SUITS[suit], disabled: true });
}

/** @type {(view: any, seat: Seat, number: number) => HTMLElement} */
function seatBox(view, { id, tricks }, number) {
  const box = document.createElement("div");
  box.className = number === view.turn ? "seat turn" : "seat";
  // Everyone sees themselves at the bottom.
  box.style.gridArea = "abcd"[(number - view.seat + 4) % 4];
  box.append(Object.assign(document.createElement("p"), { textContent: `${id} · ${tricks} won` }));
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
  if (lastTrick.length === 0) return `Waiting for ${4 - seats.length} more. Open this page in other tabs to fill the table.`;
  /** @type {Seat[]} */
  const ranked = [...seats].sort((a, b) => b.tricks - a.tricks);
  const winners = ranked.filter(({ tricks }) => tricks === ranked[0].tricks);
  return `${winners.map(({ id }) => id).join(" and ")} won with ${ranked[0].tricks} tricks`;
}

async function sitDown() {
  const query = new URLSearchParams(location.search);
  const player = query.get("player") ?? `guest-${Math.floor(Math.random() * 10_000)}`;
  const token = query.get("token") ?? undefined;
  // A table is locked once it has dealt, so quick-match would not find it again. The address keeps it for a reload.
  const room = query.get("room") ?? (await quickMatch({ queue: "tricks", player, token }));
  history.replaceState(null, "", `?${new URLSearchParams({ ...Object.fromEntries(query), room, player })}`);
  const client = connect({ room, player, token });

  let tick = 0;
  const showStatus = () => {
    if (!client.view || !client.welcome) return;
    status.textContent = describe(client.view, Math.max(0, Math.ceil((client.view.turnEndTick - tick) / client.welcome.tickRate)));
  };
  client.on("state", (state) => {
    tick = state.tick;
    showStatus();
  });
  client.on("view", (view) => {
    /** @type {(card: string) => HTMLElement} */
    const heldCard = (card) => {
      const onclick = () => client.act("play", { card }).catch(complain);
      return Object.assign(cardFace(card), { disabled: !view.playable.includes(card), onclick });
    };
    table.replaceChildren(...view.seats.map(seatBox.bind(null, view)));
    hand.replaceChildren(...view.hand.map(heldCard));
    showStatus();
  });
  client.on("closed", ({ reason }) => {
    const isOver = client.view?.turn === null && client.view.lastTrick.length > 0;
    if (!isOver) complain({ message: `Closed: ${reason}` });
  });
}

sitDown().catch(complain);
