// The status page: polls the admin API, and shows the rooms in trouble first.

import { button, byId, menu, node, plot, update } from "./dom.js";

/** @typedef {Record<string, any>} Json */

const REFRESH_MS = 1000;
const ROOMS_SHOWN = 25;
const ROOMS_READ_MAX = 5000;
const SAMPLES_MAX = 60;
const WORKER_FAULTS = ["sim", "network", "egress"].flatMap((worker) => ["panic", "hang"].map((fault) => `${worker} ${fault}`));
const ROOM_FAULTS = ["lose_colliders", "fail_builds", "remove_job_pool", "poison", "slow_ticks", "clear"];

/** @type {Map<string, { tick: number[], mismatch: number[], troubles: string[] }>} */
const findings = new Map();
let chosenRoom = "";
let turn = 0;

/** @type {(path: string, body?: object) => Promise<Json>} */
async function call(path, body) {
  const token = sessionStorage.getItem("adminToken");
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(12_000),
  });
  byId("login").hidden = response.status !== 401;
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

/** @type {(text: string, className?: string) => void} */
function tell(text, className = "dim") {
  Object.assign(byId("notice"), { textContent: text, className });
}

/** @type {(path: string, body?: object) => void} */
function order(path, body = {}) {
  call(path, body).then(() => tell(`Done: ${path}`), (error) => tell(error.message, "warn"));
}

/** @type {(query: string) => Promise<Json[]>} */
async function listRooms(query) {
  const rooms = [];
  for (let cursor = ""; rooms.length < ROOMS_READ_MAX; ) {
    const page = await call(`rooms?${query}${cursor}`);
    rooms.push(...page.rooms);
    if (!page.next) break;
    cursor = `&cursor=${page.next}`;
  }
  return rooms;
}

/** @type {(roomId: string) => Promise<void>} */
async function inspect(roomId) {
  const report = await call(`rooms/${roomId}/inspect`).catch(() => null);
  if (!report) return;
  const { tick, mismatch } = findings.get(roomId) ?? { tick: [], mismatch: [] };
  const troubles = [
    report.rescueChunks.length && `players fall through ${report.rescueChunks.length} chunk(s)`,
    report.failingChunks.length && `${report.failingChunks.length} chunk(s) do not build`,
    report.parkedHooks.length && `parked: ${report.parkedHooks.join(", ")}`,
    report.resim?.hot && "rubber-banding",
  ];
  findings.set(roomId, {
    tick: [...tick, report.tickMicros].slice(-SAMPLES_MAX),
    mismatch: [...mismatch, report.resim?.mismatchPct ?? 0].slice(-SAMPLES_MAX),
    troubles: troubles.filter(Boolean),
  });
}

/** @type {(room: Json, deaths: Json[]) => string[]} */
function troublesOf(room, deaths) {
  const kills = deaths.filter((death) => death.report?.roomId === room.roomId).length;
  return [
    ...(kills ? [`brought down ${kills} instance(s)`] : []),
    ...(room.state === "running" ? (findings.get(room.roomId)?.troubles ?? []) : []),
    ...room.faults.map((/** @type {string} */ fault) => `fault ${fault}`),
  ];
}

/** @type {(...cells: (Node | string | (Node | string)[])[]) => HTMLElement} */
const row = (...cells) => node("tr", "", ...cells.map((cell) => node("td", "", ...[cell].flat())));

/** @type {(roomId: string) => HTMLElement} */
const roomLink = (roomId) => button(roomId, () => (chosenRoom = roomId), "link");

/** @type {(instance: Json, allowFaults: boolean) => HTMLElement} */
function instanceRow({ instanceId, name, state, gameVersion, rooms, players, busy, workers }, allowFaults) {
  /** @type {(worker: Json) => HTMLElement} */
  const beat = (worker) =>
    node("span", worker.silentMs > 1000 || state === "dead" ? "beat bad" : "beat", worker.name, worker.silentMs > 1000 ? ` ${worker.silentMs} ms` : "");
  /** @type {(choice: string) => void} */
  const inject = (choice) => order(`instances/${instanceId}/faults`, { worker: choice.split(" ")[0], fault: choice.split(" ")[1] });
  const actions = [button("Drain", () => order(`instances/${instanceId}/drain`)), ...(allowFaults ? [menu("Fault…", WORKER_FAULTS, inject)] : [])];
  const title = [instanceId, " ", node("span", "dim", name)];
  return row(title, node("span", state, state), gameVersion, `${rooms}`, `${players}`, `${Math.round(busy * 100)}%`, workers.map(beat), state === "ready" ? actions : []);
}

/** @type {(room: Json, troubles: string[], allowFaults: boolean) => HTMLElement} */
function roomRow({ roomId, state, instanceId, epoch, players }, troubles, allowFaults) {
  const found = state === "running" && findings.get(roomId);
  const actions = [
    ...(state === "running" ? [button("Move", () => order(`rooms/${roomId}/move`))] : []),
    ...(state === "quarantined" ? [button("Release", () => order(`rooms/${roomId}/release`))] : []),
    ...(allowFaults ? [menu("Fault…", ROOM_FAULTS, (fault) => order(`rooms/${roomId}/faults`, { fault }))] : []),
  ];
  return row(
    roomLink(roomId),
    node("span", state, state),
    [instanceId ?? "", node("span", "dim", ` epoch ${epoch}`)],
    `${players}`,
    found ? [plot(found.tick, 100), `${Math.round(found.tick.at(-1) ?? 0)} µs`] : "",
    found ? [plot(found.mismatch, 10), `${found.mismatch.at(-1)}%`] : "",
    node("span", "bad trouble", troubles.join("; ")),
    actions,
  );
}

/** @type {(timestamp: string, className: string, ...parts: (Node | string)[]) => HTMLElement} */
const entry = (timestamp, className, ...parts) => node("li", className, node("time", "", new Date(timestamp).toLocaleTimeString()), ...parts);

/** @type {(event: Json) => HTMLElement} */
function timelineEntry({ timestamp, instanceId, detail, report, roomId, message, to }) {
  if (roomId) return entry(timestamp, "", roomLink(roomId), `: ${message}, to ${to}`);
  const blame = report?.roomId ? [", in room ", roomLink(report.roomId), `, system ${report.system}`] : [];
  const stack = report?.stack ? [node("pre", "", report.stack.split("\n").slice(0, 3).join("\n"))] : [];
  return entry(timestamp, "bad", `${instanceId} died: ${detail}`, ...blame, ...stack);
}

/** @type {(deaths: Json[], allowFaults: boolean) => Promise<void>} */
async function showRooms(deaths, allowFaults) {
  const search = /** @type {HTMLInputElement} */ (byId("search")).value.trim();
  const [all, ofPlayer] = await Promise.all([listRooms(""), search ? listRooms(`player=${encodeURIComponent(search)}`).catch(() => []) : []]);
  const rooms = all.filter((room) => room.roomId.includes(search) || ofPlayer.some((found) => found.roomId === room.roomId));
  const rank = (/** @type {Json} */ room) => (troublesOf(room, deaths).length ? 0 : room.state === "unloaded" ? 2 : 1);
  rooms.sort((a, b) => rank(a) - rank(b));

  // Rooms that are not shown are looked at in turns, so that trouble in any of them comes to the top.
  const running = rooms.filter((room) => room.state === "running").map((room) => room.roomId);
  const start = ROOMS_SHOWN * (1 + (turn++ % Math.ceil(running.length / ROOMS_SHOWN - 1) || 0));
  await Promise.all([...running.slice(0, ROOMS_SHOWN), ...running.slice(start, start + ROOMS_SHOWN)].map(inspect));
  const loaded = new Set(all.filter((room) => room.state !== "unloaded").map((room) => room.roomId));
  for (const roomId of findings.keys()) if (!loaded.has(roomId)) findings.delete(roomId);

  update(byId("rooms"), rooms.slice(0, ROOMS_SHOWN).map((room) => roomRow(room, troublesOf(room, deaths), allowFaults)));
  byId("more").textContent = rooms.length > ROOMS_SHOWN ? `${rooms.length - ROOMS_SHOWN} more; search to find one.` : "";
  if (!all.some((room) => room.roomId === chosenRoom)) chosenRoom = rooms[0]?.roomId ?? "";
}

async function refresh() {
  const [{ instances, allowFaults }, { moves }] = await Promise.all([call("instances"), call("moves")]);
  update(byId("instances"), instances.map((/** @type {Json} */ instance) => instanceRow(instance, allowFaults)));
  const total = (/** @type {string} */ key) => instances.reduce((/** @type {number} */ sum, /** @type {Json} */ one) => sum + one[key], 0);
  byId("summary").textContent = `${total("rooms")} rooms running, ${total("players")} players`;

  // The rest needs the store, and the instances above stay up to date while it is away.
  const { deaths } = await call("deaths");
  const events = [...deaths, ...moves].sort((a, b) => b.timestamp.localeCompare(a.timestamp));
  update(byId("timeline"), events.slice(0, 100).map(timelineEntry));
  await showRooms(deaths, allowFaults);
  if (!chosenRoom) return;
  const roomId = chosenRoom;
  const { logs } = await call(`rooms/${roomId}/logs`);
  byId("log-title").textContent = `Log of ${roomId}`;
  update(byId("log"), logs.reverse().map((/** @type {Json} */ line) => entry(line.timestamp, line.level, line.message)));
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("adminToken", /** @type {HTMLInputElement} */ (byId("token")).value);
};

for (;;) {
  await refresh().then(() => byId("notice").className === "bad" && tell(""), (error) => tell(error.message, "bad"));
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
