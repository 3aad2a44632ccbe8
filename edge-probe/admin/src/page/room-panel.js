// One room: its log, its players, its checkpoints, and the orders that act on it.

import { link } from "./address.js";
import { call, explain, getCheckpoints, getInspection, getLogs, getRoom, getState, Refusal, roomPath } from "./api.js";
import { button, entry, node, row, table, time } from "./dom.js";
import { ask, menu, orderButton, post, showNotice } from "./orders.js";
import { may } from "./session.js";

/** @import { Checkpoint, CheckpointTaken, PlayerReport, Rewritten, Room, RoomFault, RoomState } from "./answers" */
/** @import { LoadPanel } from "./panel.js" */

/** @type {RoomFault[]} */
const ROOM_FAULTS = ["lose_colliders", "fail_builds", "remove_job_pool", "poison", "slow_ticks", "clear"];

/** @type {(roomId: string) => void} */
function askForFault(roomId) {
  ask({
    title: `Inject a fault into ${roomId}?`,
    effect: "It holds until you inject clear. Poison also kills the room's instances.",
    verb: "Inject",
    field: menu("Fault", ROOM_FAULTS),
    send: (fault) => post(`${roomPath(roomId)}/faults`, { fault }, `${roomId} was sent ${fault}`),
  });
}

/** @type {(roomId: string) => void} */
function askToSuspend(roomId) {
  ask({
    title: `Suspend ${roomId}?`,
    effect: "Its players are closed, and no one can join until it is released.",
    verb: "Suspend",
    send: () => post(`${roomPath(roomId)}/suspend`, {}, `${roomId} is suspended`),
  });
}

/** @type {(roomId: string, checkpoint: Checkpoint) => void} */
function askToRewind(roomId, { checkpointId, createdAt }) {
  const since = new Date(createdAt).toLocaleString();
  ask({
    title: `Rewind ${roomId} to checkpoint ${checkpointId}?`,
    effect: `This takes back all that has happened in it since ${since}, acknowledged actions too. What it has now is kept as a checkpoint.`,
    verb: "Rewind",
    async send() {
      /** @type {Rewritten} */
      const { replacedCheckpointId } = await call("POST", `${roomPath(roomId)}/rewind`, { checkpointId });
      return `${roomId} is rewound; checkpoint ${replacedCheckpointId} undoes that`;
    },
  });
}

/** @type {(roomId: string, text: string) => Promise<string>} */
async function writeState(roomId, text) {
  let state;
  try {
    state = JSON.parse(text);
  } catch (error) {
    throw new Refusal(400, `that is not JSON: ${/** @type {Error} */ (error).message}`);
  }
  /** @type {Rewritten} */
  const { replacedCheckpointId } = await call("PUT", `${roomPath(roomId)}/state`, { state });
  return `${roomId} has the new state; checkpoint ${replacedCheckpointId} undoes that`;
}

/** @type {(roomId: string) => Promise<void>} */
async function openState(roomId) {
  const field = Object.assign(document.createElement("textarea"), { ariaLabel: "room.state", spellcheck: false });
  try {
    field.value = JSON.stringify((await getState(roomId)).state, null, 2);
  } catch (error) {
    showNotice(`Failed: ${explain(error)}`, "bad");
    return;
  }
  field.readOnly = !may("operator");
  const loss = " Replacing it loses whatever players change meanwhile. What the room has then is kept as a checkpoint.";
  ask({
    title: `The state of ${roomId}`,
    effect: `This is its last save.${field.readOnly ? "" : loss}`,
    verb: field.readOnly ? undefined : "Replace",
    field,
    send: (text) => writeState(roomId, text),
  });
}

/** @type {(roomId: string) => Promise<string>} */
async function takeCheckpoint(roomId) {
  /** @type {CheckpointTaken} */
  const { checkpointId } = await call("POST", `${roomPath(roomId)}/checkpoints`);
  return `${roomId} is kept as checkpoint ${checkpointId}`;
}

/**
 * The orders that a room's row in the table has too.
 * @type {(roomId: string, state: RoomState, allowFaults: boolean) => HTMLElement[]}
 */
export function roomActions(roomId, state, allowFaults) {
  if (!may("operator")) return [];
  const actions = [];
  if (state === "running") actions.push(orderButton("Move", () => post(`${roomPath(roomId)}/move`, {}, `${roomId} is moving`)));
  if (state === "quarantined" || state === "suspended") {
    actions.push(orderButton("Release", () => post(`${roomPath(roomId)}/release`, {}, `${roomId} is released`)));
  }
  if (allowFaults) actions.push(button("Fault…", () => askForFault(roomId)));
  return actions;
}

/** @type {(room: Room) => HTMLElement[]} */
function panelActions({ roomId, state }) {
  const actions = [button("State…", () => openState(roomId))];
  if (!may("operator")) return actions;
  actions.push(orderButton("Take a checkpoint", () => takeCheckpoint(roomId)));
  if (state !== "suspended") actions.push(button("Suspend…", () => askToSuspend(roomId)));
  return [...actions, ...roomActions(roomId, state, false)];
}

/** @type {(roomId: string, checkpoint: Checkpoint) => HTMLElement} */
function checkpointRow(roomId, checkpoint) {
  const reason = checkpoint.nextVersion ? `before ${checkpoint.nextVersion}` : checkpoint.reason;
  const rewind = may("operator") ? button("Rewind…", () => askToRewind(roomId, checkpoint)) : "";
  return row(checkpoint.checkpointId, time(checkpoint.createdAt), reason, rewind);
}

/** @type {(player: PlayerReport) => HTMLElement} */
function playerRow({ playerId, connected, roundTripMs }) {
  const roundTrip = roundTripMs === null ? "" : `${Math.round(roundTripMs)} ms`;
  return row(link("player", playerId), connected ? roundTrip : node("span", "dim", "away"));
}

/** @type {(room: Room) => HTMLElement} */
function describe(room) {
  const owner = room.instanceId ? ` on ${room.instanceId}` : "";
  const troubles = room.troubles.map((trouble) => trouble.message).join("; ");
  return node("p", "", node("span", room.state, room.state), `${owner}, epoch ${room.epoch}. `, node("span", "bad", troubles));
}

/** @type {LoadPanel} */
export async function loadRoomPanel(roomId) {
  const room = await getRoom(roomId);
  const { logs } = await getLogs(roomId);
  const { checkpoints } = await getCheckpoints(roomId);
  // A room may stop at any moment, and its log is then what matters.
  const inspection = room.state === "running" ? await getInspection(roomId).catch(() => null) : null;
  const unseen = node("p", "warn", room.state === "running" ? "Its instance does not answer." : "");
  const lines = logs.reverse().map((line) => entry(line.timestamp, line.level, line.message));
  return {
    actions: panelActions(room),
    body: [
      describe(room),
      node("div", "", node("h3", "", "Log"), node("ol", "", ...lines)),
      inspection ? table(["Player", "Round trip"], inspection.players.map(playerRow)) : node("div", "", unseen),
      table(["Checkpoint", "Taken", "Why", ""], checkpoints.map((checkpoint) => checkpointRow(roomId, checkpoint))),
    ],
  };
}
