// The versions of the game: how each fares, its rule, and the rooms that it has touched.

import { link } from "./address.js";
import { call, getTouchedRooms, getVersions, versionPath } from "./api.js";
import { button, byId, node, row, table, tickCost, update } from "./dom.js";
import { ask, input, orderButton } from "./orders.js";
import { may } from "./session.js";

/** @import { Version, VersionOrder } from "./answers" */
/** @import { Load } from "./feed.js" */
/** @import { LoadPanel } from "./panel.js" */

const TOUCHED_ROOMS_SHOWN = 200;

/** @type {Version[]} The latest answer. */
let shown = [];

/** @type {(gameVersion: string) => boolean} */
export const isBlocked = (gameVersion) => shown.some((version) => version.gameVersion === gameVersion && version.blocked);

/** @type {(gameVersion: string, order: VersionOrder, outcome: string) => Promise<string>} */
async function change(gameVersion, order, outcome) {
  await call("PUT", versionPath(gameVersion), order);
  return `${gameVersion} ${outcome}`;
}

/** @type {(gameVersion: string) => void} */
function askForShare(gameVersion) {
  ask({
    title: `Give ${gameVersion} a share of the rooms?`,
    effect: "Running rooms move to match it, and a block is lifted. 100 promotes the version.",
    verb: "Set share",
    field: input("Percent", { type: "number", min: "0", max: "100", required: "" }),
    send: (percent) => change(gameVersion, { share: Number(percent) }, `has a share of ${percent}%`),
  });
}

/** @type {(gameVersion: string) => void} */
function askToBlock(gameVersion) {
  ask({
    title: `Block ${gameVersion}?`,
    effect: "Its rooms move to other versions. If no other version runs, no room can start or fail over.",
    verb: "Block",
    send: () => change(gameVersion, { blocked: true }, "is blocked"),
  });
}

/** @type {(gameVersion: string) => void} */
function askToUnblock(gameVersion) {
  ask({
    title: `Unblock ${gameVersion}?`,
    effect: "It gets rooms again.",
    verb: "Unblock",
    send: () => change(gameVersion, { blocked: false }, "is not blocked now"),
  });
}

/** @type {(gameVersion: string) => void} */
function askToForget(gameVersion) {
  ask({
    title: `Forget the rule of ${gameVersion}?`,
    effect: "Its share, its block and its guard are removed. If it was deployed last, it may then take every new room.",
    verb: "Forget",
    async send() {
      await call("DELETE", versionPath(gameVersion));
      return `${gameVersion} has no rule now`;
    },
  });
}

/** @type {(version: Version) => HTMLElement[]} */
function versionActions({ gameVersion, share, blocked, guard }) {
  if (!may("operator")) return [];
  const actions = [
    button("Share…", () => askForShare(gameVersion)),
    blocked ? button("Unblock…", () => askToUnblock(gameVersion)) : button("Block…", () => askToBlock(gameVersion)),
    guard
      ? orderButton("Unguard", () => change(gameVersion, { guard: false }, "is not guarded now"))
      : orderButton("Guard", () => change(gameVersion, { guard: true }, "is guarded")),
  ];
  if (share !== null || blocked || guard) actions.push(button("Forget…", () => askToForget(gameVersion)));
  return actions;
}

/** @type {(version: Version) => HTMLElement} */
function describeRule({ share, blocked, blockedBy, blockReason, guard }) {
  if (blocked) return node("span", "bad prose", blockedBy === "guard" ? `blocked by the guard: ${blockReason}` : "blocked by an operator");
  const guarded = guard ? ", guarded" : "";
  if (share === null) return node("span", "dim", `no share${guarded}`);
  return node("span", "", share === 100 ? "promoted" : `canary at ${share}%`, guarded);
}

/** @type {(count: number) => HTMLElement} */
const harm = (count) => node("span", count > 0 ? "bad" : "", String(count));

/** @type {(version: Version) => HTMLElement} */
function versionRow(version) {
  return row(
    link("version", version.gameVersion),
    describeRule(version),
    version.instances,
    version.rooms,
    harm(version.failingRooms),
    version.errors,
    harm(version.parkedHooks),
    harm(version.deaths),
    version.tickMicros === null ? "" : tickCost(version.tickMicros),
    versionActions(version),
  );
}

/** @type {Load} */
export async function loadVersions() {
  const { versions } = await getVersions();
  // The API lists the busiest first, which would move the buttons while rooms change sides.
  versions.sort((a, b) => a.gameVersion.localeCompare(b.gameVersion));
  versions.sort((a, b) => Math.sign(b.instances) - Math.sign(a.instances));
  return () => {
    shown = versions;
    update(byId("versions"), versions.map(versionRow));
  };
}

/** @type {LoadPanel} */
export async function loadVersionPanel(gameVersion) {
  const touched = await getTouchedRooms(gameVersion);
  if (touched.length === 0) return { actions: [], body: [node("p", "dim", "No room has been saved by a version of this name.")] };
  const rows = touched.slice(0, TOUCHED_ROOMS_SHOWN).map((room) => row(link("room", room.roomId), room.checkpointId ?? "none"));
  const advice = `It has saved ${touched.length} room(s). To rewind them all, block it and run `;
  return {
    actions: [],
    body: [
      node("p", "", advice, node("code", "", `roomd rewind --before-version ${gameVersion}`)),
      table(["Room", "Checkpoint before it"], rows),
    ],
  };
}
