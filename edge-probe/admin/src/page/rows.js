// Turns the API's answers into the rows of the page's tables and lists.

import { order } from "./api.js";
import { button, menu, node, plot } from "./dom.js";

/** @import { Death, Instance, Room, RoomFault, WorkerLiveness } from "./answers" */
/** @typedef {{ tickMicros: number[], mismatchPct: number[] }} Samples One room's figures, the oldest first. */
/** @typedef {(roomId: string) => HTMLElement} RoomLink */

const WORKER_FAULTS = ["sim panic", "sim hang", "network panic", "network hang", "egress panic", "egress hang"];
/** @type {RoomFault[]} */
const ROOM_FAULTS = ["lose_colliders", "fail_builds", "remove_job_pool", "poison", "slow_ticks", "clear"];
/** A worker answers four pings a second, so this much silence is worth showing. */
const LATE_MS = 1000;
const STACK_LINES = 3;

/** @type {(...cells: (Node | string | (Node | string)[])[]) => HTMLElement} */
const row = (...cells) => node("tr", "", ...cells.map((cell) => node("td", "", ...[cell].flat())));

/** @type {(worker: WorkerLiveness, instance: Instance) => HTMLElement} */
function heartbeat(worker, instance) {
  const isLate = worker.silentMs > LATE_MS;
  const className = isLate || instance.state === "dead" ? "beat bad" : "beat";
  return node("span", className, worker.name, isLate ? ` ${worker.silentMs} ms` : "");
}

/** @type {(instance: Instance, allowFaults: boolean) => HTMLElement[]} */
function instanceActions({ instanceId, state }, allowFaults) {
  if (state !== "ready") return [];
  const actions = [button("Drain", () => order(`instances/${instanceId}/drain`))];
  if (allowFaults) {
    const inject = (/** @type {string} */ choice) => {
      const [worker, fault] = choice.split(" ");
      order(`instances/${instanceId}/faults`, { worker, fault });
    };
    actions.push(menu("Fault…", WORKER_FAULTS, inject));
  }
  return actions;
}

/** @type {(instance: Instance, allowFaults: boolean) => HTMLElement} */
export function instanceRow(instance, allowFaults) {
  return row(
    [instance.instanceId, " ", node("span", "dim", instance.name)],
    [node("span", instance.state, instance.state), instance.cordoned ? ", cordoned" : ""],
    instance.gameVersion,
    `${instance.rooms}`,
    `${instance.players}`,
    `${Math.round(instance.busy * 100)}%`,
    instance.workers.map((worker) => heartbeat(worker, instance)),
    instanceActions(instance, allowFaults),
  );
}

/** @type {(room: Room, allowFaults: boolean) => HTMLElement[]} */
function roomActions({ roomId, state }, allowFaults) {
  const actions = [];
  if (state === "running") actions.push(button("Move", () => order(`rooms/${roomId}/move`)));
  if (state === "quarantined" || state === "suspended") actions.push(button("Release", () => order(`rooms/${roomId}/release`)));
  if (allowFaults) actions.push(menu("Fault…", ROOM_FAULTS, (fault) => order(`rooms/${roomId}/faults`, { fault })));
  return actions;
}

/** @type {(room: Room, samples: Samples | undefined, roomLink: RoomLink, allowFaults: boolean) => HTMLElement} */
export function roomRow(room, samples, roomLink, allowFaults) {
  const shown = room.state === "running" && samples;
  return row(
    roomLink(room.roomId),
    node("span", room.state, room.state),
    [room.instanceId ?? "", node("span", "dim", ` epoch ${room.epoch}`)],
    `${room.players}`,
    shown ? [plot(shown.tickMicros, 100), `${Math.round(shown.tickMicros.at(-1) ?? 0)} µs`] : "",
    shown ? [plot(shown.mismatchPct, 10), `${shown.mismatchPct.at(-1)}%`] : "",
    node("span", "bad trouble", room.troubles.map((trouble) => trouble.message).join("; ")),
    roomActions(room, allowFaults),
  );
}

/** @type {(timestamp: string, className: string, ...parts: (Node | string)[]) => HTMLElement} */
export function entry(timestamp, className, ...parts) {
  return node("li", className, node("time", "", new Date(timestamp).toLocaleTimeString()), ...parts);
}

/** @type {(death: Death, roomLink: RoomLink) => HTMLElement} */
export function deathEntry({ timestamp, instanceId, detail, report }, roomLink) {
  const item = entry(timestamp, "bad", `${instanceId} died: ${detail}`);
  if (report?.roomId) item.append(", in room ", roomLink(report.roomId), `, system ${report.system}`);
  if (report?.stack) item.append(node("pre", "", report.stack.split("\n").slice(0, STACK_LINES).join("\n")));
  return item;
}

/** @type {(move: Record<string, any>, roomLink: RoomLink) => HTMLElement} */
export function moveEntry({ timestamp, roomId, message, to }, roomLink) {
  return entry(timestamp, "", roomLink(roomId), `: ${message}, to ${to}`);
}
