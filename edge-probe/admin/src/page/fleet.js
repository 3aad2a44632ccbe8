// The edge that serves the page, and the instances that it knows.

import { link } from "./address.js";
import { button, byId, node, row, update } from "./dom.js";
import { ask, input, menu, orderButton, post } from "./orders.js";
import { may } from "./session.js";

/** @import { Edge, Instance, Instances, WorkerLiveness } from "./answers" */

const WORKER_FAULTS = ["sim panic", "sim hang", "network panic", "network hang", "egress panic", "egress hang"];
/** A worker answers four pings a second, so this much silence is worth showing. */
const LATE_MS = 1000;

/** @type {(edgeId: string) => void} */
function askToDrainEdge(edgeId) {
  ask({
    title: `Drain the edge ${edgeId}?`,
    effect: "It closes its sockets at an even pace, and then exits. Its players need another edge. This cannot be called off.",
    verb: "Drain",
    field: input("Seconds", { type: "number", min: "0", value: "60", required: "" }),
    send: (seconds) => post("edge/drain", { seconds: Number(seconds) }, `The edge closes its sockets over ${seconds} s`),
  });
}

/** @type {(instanceId: string) => void} */
function askToDrain(instanceId) {
  ask({
    title: `Drain ${instanceId}?`,
    effect: "Its rooms move to other instances, with a hiccup for their players, and it exits.",
    verb: "Drain",
    send: () => post(`instances/${instanceId}/drain`, {}, `${instanceId} is draining`),
  });
}

/** @type {(instanceId: string) => void} */
function askForFault(instanceId) {
  ask({
    title: `Inject a fault into ${instanceId}?`,
    effect: "The instance dies, and its rooms fail over.",
    verb: "Inject",
    field: menu("Fault", WORKER_FAULTS),
    send(choice) {
      const [worker, fault] = choice.split(" ");
      return post(`instances/${instanceId}/faults`, { worker, fault }, `${instanceId} has the fault ${choice}`);
    },
  });
}

/** @type {(instance: Instance, allowFaults: boolean) => HTMLElement[]} */
function instanceActions({ instanceId, state, cordoned }, allowFaults) {
  if (state !== "ready" || !may("operator")) return [];
  const actions = [
    cordoned
      ? orderButton("Uncordon", () => post(`instances/${instanceId}/uncordon`, {}, `${instanceId} takes rooms again`))
      : orderButton("Cordon", () => post(`instances/${instanceId}/cordon`, {}, `${instanceId} takes no more rooms`)),
    button("Drain…", () => askToDrain(instanceId)),
  ];
  if (allowFaults) actions.push(button("Fault…", () => askForFault(instanceId)));
  return actions;
}

/** @type {(worker: WorkerLiveness) => HTMLElement} */
function heartbeat(worker) {
  const isLate = worker.silentMs > LATE_MS;
  return node("span", isLate ? "beat bad" : "beat", worker.name, isLate ? ` ${worker.silentMs} ms` : "");
}

/** @type {(instance: Instance) => HTMLElement[]} */
function heartbeats({ unresponsive, workers }) {
  return unresponsive ? [node("span", "beat bad", "it answers no probe")] : workers.map(heartbeat);
}

/** @type {(instance: Instance, allowFaults: boolean) => HTMLElement} */
function instanceRow(instance, allowFaults) {
  const name = Object.assign(node("span", "dim name", instance.name), { title: instance.name });
  const isAlive = instance.state !== "dead";
  return row(
    [instance.instanceId, " ", name],
    [node("span", instance.state, instance.state), instance.cordoned ? ", cordoned" : ""],
    link("version", instance.gameVersion),
    instance.rooms,
    instance.players,
    isAlive ? `${Math.round(instance.busy * 100)}%` : "",
    isAlive ? heartbeats(instance) : "",
    instanceActions(instance, allowFaults),
  );
}

/** @type {(edge: Edge) => void} */
function showEdge({ edgeId, engineVersion, sockets, socketsWaiting, otherEdges }) {
  update(byId("edge"), [
    node("span", "dim", `Seen from edge ${edgeId} (roomd ${engineVersion}, 1 of ${otherEdges + 1}), with ${sockets} socket(s)`),
    node("span", "warn", socketsWaiting > 0 ? `, of which ${socketsWaiting} wait for a room ` : " "),
    ...(may("operator") ? [Object.assign(button("Drain edge…", () => askToDrainEdge(edgeId)), { title: edgeId })] : []),
  ]);
}

/** @type {(edge: Edge, answer: Instances) => void} */
export function showFleet(edge, { instances, allowFaults }) {
  showEdge(edge);
  const alive = instances.filter((instance) => instance.state !== "dead");
  const dead = instances.filter((instance) => instance.state === "dead");
  update(byId("instances"), [...alive, ...dead].map((instance) => instanceRow(instance, allowFaults)));
  const rooms = alive.reduce((sum, instance) => sum + instance.rooms, 0);
  const players = alive.reduce((sum, instance) => sum + instance.players, 0);
  byId("summary").textContent = `${alive.length} instance(s), ${rooms} room(s) running, ${players} player(s)`;
}
