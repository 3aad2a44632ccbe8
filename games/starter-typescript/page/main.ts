import { connect } from "roomd-client";
import type { View } from "../field.ts";

const field = document.querySelector("#field")!;
const status = document.querySelector("#status")!;

const query = new URLSearchParams(location.search);
// A tab keeps its name, so that it gets its seat back when it reloads.
sessionStorage.player ??= `guest-${Math.floor(Math.random() * 10_000)}`;
const client = connect({
  room: query.get("room") ?? "main",
  player: query.get("player") ?? sessionStorage.player,
  token: query.get("token") ?? undefined,
});

function plotButton(gold: number | null, plot: number) {
  const button = document.createElement("button");
  button.ariaLabel = `Plot ${plot + 1}`;
  button.disabled = gold !== null;
  button.textContent = gold === null ? "" : String(gold);
  button.onclick = () => client.act("dig", plot).catch((error: Error) => (status.textContent = error.message));
  return button;
}

client.on("view", ({ plots, gold, winner }: View) => {
  field.replaceChildren(...plots.map(plotButton));
  const scores = gold.map(([player, amount]) => `${player}: ${amount}`).join(" · ");
  status.textContent = scores || (winner ? `${winner} won the last round. Dig!` : "Dig!");
});
client.on("disconnected", () => (status.textContent = "Connecting again…"));
client.on("closed", ({ reason }) => (status.textContent = `Closed: ${reason}`));
