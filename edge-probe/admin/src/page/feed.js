// Keeps one part of the page up to date, and dims it when it is not.

import { explain, Refusal } from "./api.js";
import { isSignedOut } from "./session.js";

const REFRESH_MS = 1000;
/** A frozen edge gives no error, so a read that takes this long counts as failed. */
const OVERDUE_MS = 2500;

/** @typedef {() => Promise<() => void>} Load Reads from the API, and gives the function that shows the answers. */

export class Feed {
  /** @type {string | null} */
  #error = null;
  /** @type {number | null} */
  #shownAt = null;
  /** @type {number | null} */
  #readingSince = null;
  /** Counts the reads. Only the latest may show its answer. */
  #reads = 0;
  #timer = 0;

  /** @param {HTMLElement} part @param {Load} load */
  constructor(part, load, refreshMs = REFRESH_MS) {
    this.part = part;
    this.load = load;
    this.refreshMs = refreshMs;
  }

  /** Reads now, and from then on at intervals. */
  async refresh() {
    clearTimeout(this.#timer);
    // Each refused call is an audit event, so a signed-out page makes none.
    if (isSignedOut()) return;
    const read = ++this.#reads;
    this.#readingSince ??= Date.now();
    try {
      const show = await this.load();
      if (read !== this.#reads) return;
      show();
      this.#error = null;
      this.#shownAt = Date.now();
    } catch (error) {
      if (read !== this.#reads) return;
      if (!(error instanceof Refusal)) console.warn(error);
      this.#error = explain(error);
    }
    this.#readingSince = null;
    this.#timer = setTimeout(() => this.refresh(), this.refreshMs);
    this.showAge();
  }

  /** The part has been emptied for another subject, so it has no age and no error yet. */
  restart() {
    this.#error = null;
    this.#shownAt = null;
    this.showAge();
    this.refresh();
  }

  /** @returns {string | null} Why the part is out of date, if it is. */
  problem() {
    const isOverdue = this.#readingSince !== null && Date.now() - this.#readingSince > OVERDUE_MS;
    return this.#error ?? (isOverdue ? "no answer yet" : null);
  }

  /** @returns {number | null} The age of what the part shows, if it shows anything. */
  ageMs() {
    return this.#shownAt === null ? null : Date.now() - this.#shownAt;
  }

  showAge() {
    const problem = this.problem();
    const ageMs = this.ageMs();
    this.part.classList.toggle("stale", problem !== null);
    const label = this.part.querySelector(":scope > h2 > .age");
    const age = ageMs === null ? "" : `${duration(ageMs)} old: `;
    if (label) label.textContent = problem === null ? "" : age + problem;
  }
}

/** @type {(ms: number) => string} */
export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  return seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`;
}
