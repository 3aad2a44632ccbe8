// Who the player of this tab is. That lasts through a reload, and is kept out of the address, which people share.

import { withStorage } from "./storage.js";

/** The keys of the address that say who the player is. */
export const PRIVATE_KEYS = /** @type {const} */ (["player", "token"]);

const IDENTITY_KEY = "roomd.identity";
/** It is set while a page is open. A duplicated tab gets a copy of the storage, and so finds it set. */
const IN_USE_KEY = "roomd.identityInUse";
/** Without an answer by then, this is no duplicate, but a tab that has crashed or was discarded. */
const ANSWER_TIMEOUT_MS = 1500;
const ANIMALS = "badger beaver bison crane falcon gecko heron ibex lemur lynx marten otter puffin raven stoat wren".split(" ");

/** @typedef {{player?: string, token?: string}} Identity */

/** @type {Promise<Identity> | undefined} */
let identity;

/**
 * The `player` or `token` that the address has brought, or else the one that this tab had, or else a new name.
 * @returns {Promise<Identity>}
 */
export const identify = () => (identity ??= settleIdentity());

/** The next load of this tab is a new player. */
export const forgetIdentity = () => withStorage((storage) => storage.removeItem(IDENTITY_KEY));

async function settleIdentity() {
  const tabs = new BroadcastChannel(IDENTITY_KEY);
  const own = takeFromAddress() ?? (await takeFromStorage(tabs)) ?? { player: inventName() };
  withStorage((storage) => storage.setItem(IDENTITY_KEY, JSON.stringify(own)));

  const markInUse = () => withStorage((storage) => storage.setItem(IN_USE_KEY, "yes"));
  markInUse();
  addEventListener("pageshow", markInUse);
  addEventListener("pagehide", () => withStorage((storage) => storage.removeItem(IN_USE_KEY)));
  tabs.onmessage = ({ data }) => {
    if (own.player && data.whoHas === own.player) tabs.postMessage({ iHave: own.player });
  };
  return own;
}

/** @returns {Identity | undefined} */
function takeFromAddress() {
  const address = new URL(location.href);
  const player = address.searchParams.get("player") || undefined;
  const token = address.searchParams.get("token") || undefined;
  if (!player && !token) return undefined;
  for (const key of PRIVATE_KEYS) address.searchParams.delete(key);
  history.replaceState(history.state, "", address);
  return { player, token };
}

/** @type {(tabs: BroadcastChannel) => Promise<Identity | undefined>} */
async function takeFromStorage(tabs) {
  /** @type {Identity | undefined} */
  const stored = withStorage((storage) => JSON.parse(storage.getItem(IDENTITY_KEY) ?? "null")) ?? undefined;
  // A page cannot make a token, so a duplicated tab keeps it, and takes the seat over.
  if (!stored?.player || stored.token) return stored;
  const isInUse = Boolean(withStorage((storage) => storage.getItem(IN_USE_KEY)));
  const isDuplicate = isInUse && (await isInAnotherTab(stored.player, tabs));
  return isDuplicate ? undefined : stored;
}

/** @type {(player: string, tabs: BroadcastChannel) => Promise<boolean>} */
function isInAnotherTab(player, tabs) {
  return new Promise((resolve) => {
    tabs.onmessage = ({ data }) => {
      if (data.iHave === player) resolve(true);
    };
    tabs.postMessage({ whoHas: player });
    setTimeout(resolve, ANSWER_TIMEOUT_MS, false);
  });
}

function inventName() {
  const [animal, number] = crypto.getRandomValues(new Uint32Array(2));
  return `${ANIMALS[animal % ANIMALS.length]}-${1000 + (number % 9000)}`;
}
