// Reloads the page when there is a new version of it.
//
// A page that is in a room hears of a new version from the room, and asks nothing until then. Any other page, such as one
// whose script has a syntax error, asks its server each second.

/** @import { Client } from "../client.js" */

const INTERVAL_MS = 1000;
/** An hour's worth, so that a forgotten tab stops asking. */
const POLLS_MAX = 3600;
const TIMEOUT_MS = 10_000;
/** A room may have a new version a little before the edge serves its page, or for good, as in a canary. */
const CATCH_UP_POLLS = 10;
/** Replaced, and kicked. A reload would join again, which is for the player to choose. */
const SENT_AWAY = [4004, 4007];

/** @type {Client | undefined} */
let client;
/** The `gameVersion` of the first welcome, and that of the latest. @type {{first: string, latest: string} | undefined} */
let roomVersions;
/** How often a page that is in a room may still ask. */
let pollsLeft = 0;
let wasSentAway = false;
/** Makes the watcher look now. */
let wake = () => {};

/** @param {Client} joined */
export function followVersionOf(joined) {
  client = joined;
  joined.on("welcome", ({ gameVersion }) => {
    if (gameVersion !== roomVersions?.latest) pollsLeft = CATCH_UP_POLLS;
    roomVersions = { first: roomVersions?.first ?? gameVersion, latest: gameVersion };
  });
  joined.on("ready", () => wake());
  joined.on("closed", ({ code }) => {
    client = undefined;
    wasSentAway = SENT_AWAY.includes(code);
  });
}

/** The page's ETag, in which roomd puts the game's version. It is nothing while the server is away. */
async function fetchVersion() {
  const request = fetch(location.pathname, { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  const response = await request.catch(() => undefined);
  return (response?.ok && response.headers.get("etag")) || undefined;
}

/** Call it from a script of its own, so that it runs even if the page's main script is broken. */
export async function reloadOnChange() {
  let loaded = await fetchVersion();
  let polls = 0;
  while (polls < POLLS_MAX) {
    await new Promise((resolve) => {
      wake = () => resolve(undefined);
      setTimeout(resolve, INTERVAL_MS);
    });
    if (wasSentAway) return;
    const isDue = client ? pollsLeft > 0 : !document.hidden;
    if (!isDue) continue;

    polls++;
    pollsLeft--;
    const served = await fetchVersion();
    if (!served) continue;
    loaded ??= served;
    const hasCaughtUp = roomVersions !== undefined && served.includes(roomVersions.latest);
    // An edit just after the page had loaded is in `loaded` already, and only the room tells of it.
    const hasRoomChanged = hasCaughtUp && roomVersions?.first !== roomVersions?.latest;
    const isStale = served !== loaded || hasRoomChanged;
    // A reload would lose an action that has not been answered.
    if (isStale && !client?.stats.pendingActions) return location.reload();
    if (isStale) pollsLeft = CATCH_UP_POLLS;
    else if (hasCaughtUp) pollsLeft = 0;
  }
}
