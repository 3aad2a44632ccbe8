// Reloads the page when there is a new version of it.
//
// A page that is in a room hears of a new version from the room, and asks nothing until then. Any other page, such as one
// whose script has a syntax error, asks its server each second.

/** @import { Client } from "../client.js" */

const INTERVAL_MS = 1000;
/** An hour's worth, so that a forgotten tab stops asking. */
const POLLS_MAX = 3600;
const TIMEOUT_MS = 10_000;

/** @type {Client | undefined} */
let client;
/** The `gameVersion` of the room when the page was last found to be current. @type {string | undefined} */
let checkedFor;
/** Makes the watcher look now. */
let wake = () => {};

/** @param {Client} joined */
export function followVersionOf(joined) {
  client = joined;
  joined.on("ready", () => wake());
  joined.on("closed", () => (client = undefined));
}

/** The page's ETag, which roomd changes with any file of the game. It is nothing while the server is away. */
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
    const gameVersion = client?.welcome?.gameVersion;
    const isDue = client ? gameVersion !== checkedFor : !document.hidden;
    if (!isDue) continue;

    polls++;
    const latest = await fetchVersion();
    if (!latest) continue;
    loaded ??= latest;
    if (latest === loaded) checkedFor = gameVersion;
    // A reload would lose an action that has not been answered.
    else if (!client?.stats.pendingActions) return location.reload();
  }
}
