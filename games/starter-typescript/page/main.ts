import { Sound, byId, element, inviteFrom, join, reloadOnChange, say } from "roomd-client/kit";
import type { View } from "../field.ts";

reloadOnChange();
// This picks a name for the tab, connects, and tells the player whenever something is wrong.
const client = await join({ room: "main" });
inviteFrom(byId("invite"));
const sound = new Sound(client, { dig: { seconds: 0.15, hertz: [500, 700] } });

const buttons: HTMLButtonElement[] = [];

function addButton(plot: number) {
  const onclick = () => client.act("dig", plot).then((found: number) => sound.play("dig", { pitch: 0.5 + found / 4 }), say);
  return byId("field").appendChild(element("button", { ariaLabel: `Plot ${plot + 1}`, onclick }));
}

client.on("view", ({ plots, gold, winner }: View) => {
  plots.forEach((found, plot) => {
    // The buttons are kept, since one that is replaced during a click loses it.
    const button = (buttons[plot] ??= addButton(plot));
    button.disabled = found !== null;
    button.textContent = found === null ? "" : String(found);
  });
  for (const button of buttons.splice(plots.length)) button.remove();
  const scores = gold.map(([player, amount]) => `${player}: ${amount}`).join(" · ");
  byId("status").textContent = scores || (winner ? `${winner} won the last round. Dig!` : "Dig!");
  sound.update();
});
