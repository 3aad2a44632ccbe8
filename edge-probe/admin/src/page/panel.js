// The panel at the foot of the window, which shows the room, player or version that the address names.

import { choose, subject } from "./address.js";
import { Refusal } from "./api.js";
import { byId, node, update } from "./dom.js";
import { loadPlayerPanel } from "./players.js";
import { loadRoomPanel } from "./room-panel.js";
import { loadVersionPanel } from "./versions.js";

/** @import { Kind } from "./address.js" */
/** @import { Load } from "./feed.js" */
/** @typedef {(id: string) => Promise<{ actions: HTMLElement[], body: HTMLElement[] }>} LoadPanel */

/** @type {Record<Kind, { title: string, load: LoadPanel }>} */
const PANELS = {
  room: { title: "Room", load: loadRoomPanel },
  player: { title: "Player", load: loadPlayerPanel },
  version: { title: "Version", load: loadVersionPanel },
};

byId("panel-close").onclick = () => choose();
byId("panel").onkeydown = (event) => {
  if (event.key === "Escape") choose();
};

/** Empties the panel for a new subject, so that no button of the last one is left. */
export function resetPanel() {
  const chosen = subject();
  byId("panel").hidden = chosen === null;
  byId("panel-title").textContent = chosen && `${PANELS[chosen.kind].title} ${chosen.id}`;
  byId("panel-actions").replaceChildren();
  byId("panel-body").replaceChildren();
  byId("panel").focus({ preventScroll: true });
}

/**
 * That there is no such room is an answer, and no reason for an alarm.
 * @type {(error: unknown) => ReturnType<LoadPanel>}
 */
async function showIfMissing(error) {
  const isMissing = error instanceof Refusal && [400, 404].includes(error.status);
  if (!isMissing) throw error;
  return { actions: [], body: [node("p", "warn", error.message)] };
}

/** @type {Load} */
export async function loadPanel() {
  const chosen = subject();
  if (chosen === null) return () => {};
  const { actions, body } = await PANELS[chosen.kind].load(chosen.id).catch(showIfMissing);
  return () => {
    update(byId("panel-actions"), actions);
    update(byId("panel-body"), body);
  };
}
