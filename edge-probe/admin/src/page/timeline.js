// Deaths of instances and moves of rooms, the latest first.

import { link } from "./address.js";
import { getDeaths, getMoves } from "./api.js";
import { byId, entry, node, update } from "./dom.js";

/** @import { Death } from "./answers" */
/** @import { Load } from "./feed.js" */

const EVENTS_SHOWN = 100;
const STACK_LINES = 3;

/** @type {(death: Death) => HTMLElement} */
function deathEntry({ timestamp, instanceId, detail, report }) {
  const item = entry(timestamp, "bad", `${instanceId} died: ${detail}`);
  if (report?.roomId) item.append(", in room ", link("room", report.roomId), `, system ${report.system}`);
  if (report?.stack) item.append(node("pre", "", report.stack.split("\n").slice(0, STACK_LINES).join("\n")));
  return item;
}

/** @type {(move: Record<string, any>) => HTMLElement} */
function moveEntry({ timestamp, roomId, message, to }) {
  return entry(timestamp, "", link("room", roomId), `: ${message}, to ${to}`);
}

/** @type {Load} */
export async function loadTimeline() {
  const { deaths } = await getDeaths();
  const { moves } = await getMoves();
  const events = [
    ...deaths.map((death) => ({ timestamp: death.timestamp, element: deathEntry(death) })),
    ...moves.map((move) => ({ timestamp: move.timestamp, element: moveEntry(move) })),
  ];
  events.sort((a, b) => b.timestamp.localeCompare(a.timestamp));
  const entries = events.slice(0, EVENTS_SHOWN).map((event) => event.element);
  return () => update(byId("timeline"), entries.length > 0 ? entries : [node("li", "dim", "None lately.")]);
}
