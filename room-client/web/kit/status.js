// Puts the state of a connection into plain words.

/** @import { Events } from "../client/types.js" */

/** A room sends a state at least once a second. */
const SILENCE_MS = 1500;

/**
 * @typedef {object} Connection
 * @property {boolean} hasJoined There has been a welcome.
 * @property {boolean} isLive
 * @property {number} silentMs
 * @property {number} pendingActions
 * @property {number} [lostWith] The close code of the last socket, until a welcome comes on another.
 */

/** What is worth trying: this address again, or the game without this room. @typedef {"rejoin" | "another"} Remedy */
/** @typedef {{text: string, remedy?: Remedy, label?: string}} Ending */

/** Gives nothing while all is well. @type {(connection: Connection) => string | undefined} */
export function describeWait(connection) {
  const wait = causeOfWait(connection);
  const { pendingActions } = connection;
  if (!wait || pendingActions === 0) return wait;
  return `${wait} ${pendingActions === 1 ? "1 action is" : `${pendingActions} actions are`} not saved yet, so keep this page open.`;
}

/** @type {(connection: Connection) => string | undefined} */
function causeOfWait({ hasJoined, isLive, silentMs, lostWith }) {
  if (lostWith === 4003) return "This room is paused. Waiting for it…";
  if (lostWith === 1013) return "The server is busy. Trying again…";
  if (lostWith !== undefined) return hasJoined ? "The connection is lost. Connecting again…" : "The server cannot be reached. Trying again…";
  if (!hasJoined) return "Connecting…";
  if (!isLive) return "Loading the room…";
  if (silentMs > SILENCE_MS) return "The room is not answering. It may be moving to another server…";
  return undefined;
}

/** Gives nothing if the page itself has closed the client. @type {(closed: Events["closed"], hasJoined: boolean) => Ending | undefined} */
export function describeEnding({ code, reason, refusal }, hasJoined) {
  if (refusal !== undefined) return { text: reason.slice(`${refusal}: `.length), remedy: "another" };
  switch (code) {
    case 1000:
      return undefined;
    case 4001:
      return { text: `You may not join this room: ${reason}.` };
    case 4002:
      return { text: "This room is full, or its game has begun.", remedy: "another" };
    case 4004:
      return { text: "You are now playing in another tab, or on another device.", remedy: "rejoin", label: "Play here" };
    case 4005:
      return { text: hasJoined ? "This room has closed." : "This room has closed, or there never was one.", remedy: "another" };
    case 4006:
      return { text: "Your sign-in has expired. Sign in again to go on." };
    case 4007:
      return { text: `You are no longer in this room: ${reason}.`, remedy: "rejoin", label: "Join again" };
    default:
      return { text: `The connection has ended: ${reason}.`, remedy: "rejoin", label: "Try again" };
  }
}
