// Brings this tab's player into a room, and keeps them told how their connection is.

/** @import { Client, Events, Options } from "../client.js" */
/** @import { Ending } from "./status.js" */
import { ClientError, connect, quickMatch } from "../client.js";
import { forgetIdentity, identify } from "./identity.js";
import { showNotice } from "./notice.js";
import { followVersionOf } from "./reload.js";
import { describeEnding, describeWait } from "./status.js";
import { showVignettes } from "./vignette.js";

/** The close codes for a name that cannot be one, and for a token or name that is not let in. */
const IDENTITY_REFUSALS = [1008, 4001];
const REFRESH_MS = 200;
/** Quick-match is asked for about five minutes. After that, it is up to the player. */
const MATCH_RETRY_MS = 2000;
const MATCH_TRIES_MAX = 75;

/**
 * @typedef {object} Wishes
 * @property {string} [room] The room to join unless the address names one.
 * @property {Omit<Parameters<typeof quickMatch>[0], "player" | "token" | "url">} [match] In place of `room`: what to ask quick-match for.
 * @property {(closed: Events["closed"]) => string | undefined} [describeEnding] The page's own words for an ending. `""` shows none.
 */

/** @typedef {Partial<Options> & Wishes} JoinOptions The other options are those of `connect`. */

/**
 * Gives the client as soon as there is one. If there can be none, the notice says why, and the promise stays pending:
 * the code after it would have nothing to do.
 * @param {JoinOptions} options
 * @returns {Promise<Client>}
 */
export async function join({ room, match, describeEnding: ownWords, ...options }) {
  const address = new URL(location.href);
  const named = address.searchParams.get("room") || undefined;
  if (!named && !room && !match) throw new TypeError("give `room` or `match`");
  showNotice({ text: "Connecting…" });
  const identity = options.player || options.token ? { player: options.player, token: options.token } : await identify();
  const roomId = named ?? (match ? await findRoom({ ...match, ...identity, url: options.url }) : room);
  if (!roomId) return never();

  let client;
  try {
    client = connect({ ...options, ...identity, room: roomId });
  } catch (error) {
    // Only the room's name comes from the player. Any other mistake is the page's own.
    if (!named || !String(error).includes("`room`")) throw error;
    const text = `“${named.slice(0, 80)}” cannot be a room's name. A name has up to 64 letters without accents, digits, - and _.`;
    showNotice({ text, link: { label: "Go to the game", href: addressWithout("room") } });
    return never();
  }
  // A reload must come back to this room, which quick-match may no longer offer.
  if (match) history.replaceState(history.state, "", addressWithRoom(roomId));
  keepPlayerTold(client, { hasOtherRooms: Boolean(match) || (named !== undefined && named !== room), ownWords });
  client.on("closed", ({ code, refusal }) => {
    // A bad name or token is no longer in the address, so the player could not get rid of it.
    const isIdentityRefused = IDENTITY_REFUSALS.includes(code) && refusal === undefined && client.welcome === undefined;
    if (isIdentityRefused) forgetIdentity();
  });
  showVignettes(client);
  followVersionOf(client);
  return client;
}

/** @returns {Promise<never>} */
const never = () => new Promise(() => {});

/** @param {string} [key] */
function addressWithout(key) {
  const address = new URL(location.href);
  if (key) address.searchParams.delete(key);
  // A link that has a fragment would only scroll.
  address.hash = "";
  return address.href;
}

/** @param {string} room */
function addressWithRoom(room) {
  const address = new URL(location.href);
  address.searchParams.set("room", room);
  return address;
}

/** @type {(wish: Parameters<typeof quickMatch>[0]) => Promise<string | undefined>} */
async function findRoom(wish) {
  const link = { label: "Try again", href: addressWithout() };
  for (let tries = 0; tries < MATCH_TRIES_MAX; tries++) {
    try {
      return await quickMatch(wish);
    } catch (error) {
      if (error instanceof ClientError && error.code !== "unavailable") {
        showNotice({ text: `No room could be found for you: ${error.message}.`, link });
        return undefined;
      }
    }
    showNotice({ text: "The server cannot be reached. Trying again…" });
    await new Promise((resolve) => setTimeout(resolve, MATCH_RETRY_MS * (0.5 + Math.random())));
  }
  showNotice({ text: "The server cannot be reached.", link });
  return undefined;
}

/** @type {(ending: Ending, hasOtherRooms: boolean) => {label: string, href: string} | undefined} */
function linkFor({ remedy, label = "Try again" }, hasOtherRooms) {
  if (remedy === "another" && hasOtherRooms) return { label: "Find another", href: addressWithout("room") };
  return remedy && { label, href: addressWithout() };
}

/** @type {(client: Client, options: {hasOtherRooms: boolean, ownWords: Wishes["describeEnding"]}) => void} */
function keepPlayerTold(client, { hasOtherRooms, ownWords }) {
  /** @type {number | undefined} */
  let lostWith;
  const refresh = () => {
    const text = describeWait({ ...client.stats, hasJoined: client.welcome !== undefined, lostWith });
    showNotice(text ? { text } : undefined);
  };
  const timer = setInterval(refresh, REFRESH_MS);
  client.on("disconnected", ({ code }) => (lostWith = code));
  client.on("welcome", () => (lostWith = undefined));
  client.on("ready", refresh);
  client.on("closed", (closed) => {
    clearInterval(timer);
    const ending = describeEnding(closed, client.welcome !== undefined);
    const text = ownWords?.(closed) ?? ending?.text;
    showNotice(text ? { text, link: ending && linkFor(ending, hasOtherRooms) } : undefined);
  });
  addEventListener("beforeunload", (event) => {
    if (client.stats.pendingActions > 0) event.preventDefault();
  });
}
