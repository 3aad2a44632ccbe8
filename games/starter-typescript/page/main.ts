import { Sound, byId, element, inviteFrom, join, reloadOnChange, say } from "roomd-client/kit";
import type { View } from "../field.ts";

reloadOnChange();
// This picks a name for the tab, connects, and tells the player whenever something is wrong.
const client = await join({ room: "main" });
inviteFrom(byId("invite"));
const sound = new Sound(client, { dig: { seconds: 0.15, hertz: [500, 700] } });

function plotButton(gold: number | null, plot: number) {
  const onclick = () => client.act("dig", plot).then((found: number) => sound.play("dig", { pitch: 0.5 + found / 4 }), say);
  return element("button", { ariaLabel: `Plot ${plot + 1}`, disabled: gold !== null, onclick }, gold === null ? "" : String(gold));
}

client.on("view", ({ plots, gold, winner }: View) => {
  byId("field").replaceChildren(...plots.map(plotButton));
  const scores = gold.map(([player, amount]) => `${player}: ${amount}`).join(" · ");
  byId("status").textContent = scores || (winner ? `${winner} won the last round. Dig!` : "Dig!");
  sound.update();
});
