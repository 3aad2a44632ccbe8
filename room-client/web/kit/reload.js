// Reloads the page when there is a new version of it.
//
// A page that is in a room hears of a new version from the room, and asks nothing until then. Any other page, such as one
// whose script has a syntax error, asks its server each second.

/** @import { Client } from "../client.js" */
import { withStorage } from "./storage.js";

const INTERVAL_MS = 1000;
/** An hour's worth, so that a forgotten tab stops asking. */
const POLLS_MAX = 3600;
const TIMEOUT_MS = 10_000;
/** A room may have a new version a little before the edge serves its page, or for good, as in a canary. */
const CATCH_UP_POLLS = 10;
/** Replaced, and kicked. A reload would join again, which is for the player to choose. */
const SENT_AWAY = [4004, 4007];
const RELOADED_FOR_KEY = "roomd.reloadedFor";

/** @type {Client | undefined} */
let client;
/** How often a page that is in a room may still ask. */
let pollsLeft = 0;
let wasSentAway = false;
/** Makes the watcher look now. */
let wake = () => {};

/** @param {Client} joined */
export function followVersionOf(joined) {
  client = joined;
  /** @type {string | undefined} */
  let lastVersion;
  joined.on("welcome", ({ gameVersion }) => {
    if (gameVersion !== lastVersion) pollsLeft = CATCH_UP_POLLS;
    lastVersion = gameVersion;
  });
  joined.on("ready", () => wake());
  joined.on("closed", ({ code }) => {
    client = undefined;
    wasSentAway = SENT_AWAY.includes(code);
  });
}

/** The version that this page came with. A page cannot read its own ETag, so roomd repeats that in `Server-Timing`. */
function ownVersion() {
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  return navigation?.serverTiming?.find(({ name }) => name === "version")?.description;
}

/** The version that the server has now. It is nothing while the server is away. */
async function fetchVersion() {
  const request = fetch(location.pathname, { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  const response = await request.catch(() => undefined);
  if (!response?.ok) return undefined;
  // A proxy that compresses may change the ETag, but it is all that another server gives.
  return response.headers.get("server-timing")?.match(/\bversion;desc="(.+?)"/)?.[1] ?? response.headers.get("etag") ?? undefined;
}

/** Call it from a script of its own, so that it runs even if the page's main script is broken. */
export async function reloadOnChange() {
  let loaded = ownVersion() ?? (await fetchVersion());
  // A cache, such as a service worker, may answer a reload with the old page again. That must not become a loop.
  let reloadedFor = withStorage((storage) => storage.getItem(RELOADED_FOR_KEY));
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
    if (served === loaded) reloadedFor = undefined;
    const isStale = served !== loaded && served !== reloadedFor;
    if (!isStale) {
      if (served === client?.welcome?.gameVersion) pollsLeft = 0;
    } else if (client?.stats.pendingActions) {
      // A reload would lose an action that has not been answered.
      pollsLeft = CATCH_UP_POLLS;
    } else {
      withStorage((storage) => storage.setItem(RELOADED_FOR_KEY, served));
      return location.reload();
    }
  }
}
