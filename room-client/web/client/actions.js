// Actions that have not been answered: numbering them, pacing them, and sending them again.

/** @import { Welcome } from "./types.js" */
import { encodeRequest } from "./codec.js";
import { ClientError } from "./errors.js";
import { BYTES_PER_SECOND, MESSAGES_PER_SECOND } from "./limits.js";

/** A long outage fills the queue. Beyond this, the page is told instead of memory running out. */
export const QUEUED_MAX = 4096;
/** Actions take at most half of what a player may send, so that inputs always fit. */
const MESSAGE_COST_MS = 2000 / MESSAGES_PER_SECOND;
const BYTE_COST_MS = 2000 / BYTES_PER_SECOND;
/** This too is half of what the edge allows. */
const BURST_MS = 1000;

/**
 * @typedef {object} Action
 * @property {number} id 0 until it has been sent.
 * @property {string} name
 * @property {any} args
 * @property {(result: any) => void} resolve
 * @property {(error: ClientError) => void} reject
 */

const randomName = () => Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(16)).join("");

/**
 * The client's half of the exactly-once rule.
 *
 * `push` queues an action. Feed it each welcome, answer and disconnect with `handle*`. Then call
 * `pollSend` until it is empty, and again at `deadline`.
 */
export class Actions {
  /** A player's action ids are shared by all its devices. This tells whose each one was. */
  #session = randomName();
  /** @type {Action[]} */
  #pending = [];
  /** The room's id of the last action that was answered. */
  #lastAnswered = 0;
  /** How many of the pending have been sent since the last welcome. */
  #sent = 0;
  /** How many actions may be sent and unanswered. It is 0 while there is no welcome. */
  #window = 0;
  /** @type {string | undefined} */
  #incarnation;
  /** The time by which the rate limit has paid for all that was sent. */
  #spentUntil = 0;

  get length() {
    return this.#pending.length;
  }

  /** Throws if the room would not take it. @param {Omit<Action, "id">} request */
  push({ name, args, resolve, reject }) {
    if (this.length >= QUEUED_MAX) throw new ClientError("queue_full", `${QUEUED_MAX} actions are waiting already`);
    encodeRequest({ type: "action", id: Number.MAX_SAFE_INTEGER, name, args, session: this.#session });
    // The arguments are copied, because what is sent again must be what was sent first.
    const action = { id: 0, name, args: JSON.parse(JSON.stringify({ args })).args, resolve, reject };
    this.#pending.push(action);
    return action;
  }

  handleDisconnect() {
    this.#window = 0;
  }

  /** Settles the actions whose answers were missed, and gives them. @param {Welcome} welcome */
  handleWelcome({ incarnation, lastAction, maxPending, outcomes, sessions = [] }) {
    const isOtherHistory = this.#incarnation !== undefined && this.#incarnation !== incarnation;
    // A room forgets a player who stays away for long, and then cannot tell what it has applied.
    const isForgotten = lastAction < this.#lastAnswered;
    const isCut = isOtherHistory || isForgotten;
    /** @param {number} id */
    const isAnothers = (id) => sessions.some(({ session, first, last }) => first <= id && id <= last && session !== this.#session);
    /** @param {number} id */
    const isAnswered = (id) => id !== 0 && id <= lastAction && !isAnothers(id);

    let count = 0;
    while (count < this.length && (isCut || isAnswered(this.#pending[count].id))) count++;
    const answered = this.#pending.splice(0, count);
    for (const action of answered) {
      const outcome = isCut ? undefined : outcomes.find(({ id }) => id === action.id);
      if (!outcome) action.reject(new ClientError("dropped", "the room's history was cut"));
      else if (outcome.code === undefined) action.resolve(outcome.result ?? null);
      else action.reject(new ClientError(outcome.code, outcome.message ?? outcome.code));
    }
    if (this.length > 0 && isAnothers(this.#pending[0].id)) {
      // Another session has used this id, so none of these was applied. They get new ids.
      for (const action of this.#pending) action.id = 0;
    }
    this.#incarnation = incarnation;
    this.#lastAnswered = lastAction;
    this.#sent = 0;
    this.#window = maxPending;
    return answered;
  }

  /**
   * The room answers in order, so an answer is for the oldest action. It may come before that is
   * sent again, if the first copy was still on its way when the room moved.
   * @param {number} id
   */
  handleAnswer(id) {
    if (this.#pending[0]?.id !== id) return undefined;
    this.#lastAnswered = id;
    this.#sent = Math.max(0, this.#sent - 1);
    return this.#pending.shift();
  }

  /** Gives up on every action, and gives them. */
  abandon() {
    this.#sent = 0;
    return this.#pending.splice(0);
  }

  /** When the next action may go. */
  get deadline() {
    const maySend = this.#sent < this.length && this.#sent < this.#window;
    return maySend ? this.#spentUntil - BURST_MS : Infinity;
  }

  /** @param {number} now */
  pollSend(now) {
    if (this.deadline > now) return undefined;
    const action = this.#pending[this.#sent];
    this.#sent++;
    action.id = this.#lastAnswered + this.#sent;
    const bytes = encodeRequest({ type: "action", id: action.id, name: action.name, args: action.args, session: this.#session });
    const costMs = Math.max(MESSAGE_COST_MS, BYTE_COST_MS * bytes.length);
    this.#spentUntil = Math.max(this.#spentUntil, now) + costMs;
    return bytes;
  }
}
