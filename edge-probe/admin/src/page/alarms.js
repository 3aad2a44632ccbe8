// The red lines under the header: what is wrong with the edge, the store, the whole fleet or the page's own data.

import { byId, node, update } from "./dom.js";
import { duration } from "./feed.js";
import { isSignedOut } from "./session.js";
import { isBlocked } from "./versions.js";

/** @import { Edge, Instance } from "./answers" */
/** @import { Feed } from "./feed.js" */
/** @typedef {{ edge: Edge, instances: Instance[] }} Fleet The edge's latest answers. */

/** @type {(instance: Instance) => boolean} */
function takesRooms({ state, cordoned, unresponsive, gameVersion }) {
  return state === "ready" && !cordoned && !unresponsive && !isBlocked(gameVersion);
}

/** @type {(feeds: Feed[]) => string} */
function describeAge(feeds) {
  const ages = feeds.filter((feed) => feed.problem() !== null).flatMap((feed) => feed.ageMs() ?? []);
  return ages.length > 0 ? ` What is dimmed is up to ${duration(Math.max(...ages))} old.` : "";
}

/** @type {(fleet: Fleet | null, edgeFeed: Feed, others: Feed[]) => string[]} */
function listAlarms(fleet, edgeFeed, others) {
  if (isSignedOut()) return [];
  const edgeProblem = edgeFeed.problem();
  if (edgeProblem !== null) return [`This page is out of date: ${edgeProblem}.${describeAge([edgeFeed, ...others])}`];
  if (fleet === null) return [];

  const { edge, instances } = fleet;
  const alarms = [];
  const age = describeAge(others);
  if (edge.store.outage !== null) {
    const silence = duration(edge.store.silentMs);
    alarms.push(`This edge has been without the store for ${silence}: ${edge.store.outage}.${age}`);
  } else if (others.some((feed) => feed.problem() !== null)) {
    alarms.push(`Part of this page is out of date.${age}`);
  }
  if (!instances.some(takesRooms)) alarms.push("No new room can start: no instance is ready, uncordoned and of an unblocked version.");
  if (edge.notReady !== null) alarms.push(`This edge takes no players: ${edge.notReady}.`);
  return alarms;
}

/** @type {(fleet: Fleet | null, edgeFeed: Feed, others: Feed[]) => void} */
export function showAlarms(fleet, edgeFeed, others) {
  for (const feed of [edgeFeed, ...others]) feed.showAge();
  byId("summary").classList.toggle("stale", edgeFeed.problem() !== null);
  const alarms = listAlarms(fleet, edgeFeed, others);
  update(byId("alarms"), alarms.map((alarm) => node("li", "", alarm)));
  document.title = alarms.length > 0 ? "⚠ roomd status" : "roomd status";
}
