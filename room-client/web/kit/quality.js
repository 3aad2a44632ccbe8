// Picks the best level of detail that a device can draw smoothly. It is handed the time, and draws nothing itself.

/** @import { Client } from "../client.js" */

/** A verdict takes this long, and this many frames. It goes by their median, so one hitch changes nothing. */
const WINDOW_MS = 1000;
const WINDOW_FRAMES_MIN = 3;
/** A phone that saves power draws 30 frames a second at any level, so only less than that is slow. */
const SLOW_FRAME_MS = 36;
/** About 55 frames a second. */
const FAST_FRAME_MS = 18;
/** A level that was too slow is not tried again for this long. It doubles with each try that fails. */
const RETRY_FIRST_MS = 30_000;
const RETRY_MAX_MS = 960_000;

export class Quality {
  #best;
  #level;
  /** @type {number[]} */
  #frameTimes = [];
  /** @type {number | undefined} */
  #lastFrame;
  #windowStart = 0;
  /** The level has been raised, and not measured since. */
  #isOnTrial = false;
  #retryMs = RETRY_FIRST_MS;
  #mayRiseAt = 0;

  /**
   * @param {number} levels How many there are. It starts at the best, which is `levels - 1`.
   * @param {Pick<Client, "on">} [client] Its room may ask for a new measurement.
   */
  constructor(levels, client) {
    if (!Number.isInteger(levels) || levels < 1) throw new RangeError(`\`levels\` must be a whole number from 1 up, and is ${levels}`);
    this.#best = levels - 1;
    this.#level = this.#best;
    client?.on("event", ({ name }) => {
      if (name === "engine.measureQuality") this.measureAgain();
    });
  }

  /** Forgets which levels were too slow. */
  measureAgain() {
    this.#lastFrame = undefined;
    this.#retryMs = RETRY_FIRST_MS;
    this.#mayRiseAt = 0;
  }

  /** Call it once a frame. It gives the level to draw at, where 0 is the plainest. @param {number} now */
  handleFrame(now) {
    if (this.#lastFrame === undefined) this.#startWindow(now);
    else this.#frameTimes.push(now - this.#lastFrame);
    this.#lastFrame = now;

    const isWindowFull = now - this.#windowStart >= WINDOW_MS && this.#frameTimes.length >= WINDOW_FRAMES_MIN;
    if (isWindowFull) {
      const sorted = this.#frameTimes.sort((a, b) => a - b);
      this.#judge(sorted[Math.floor(sorted.length / 2)], now);
      this.#startWindow(now);
    }
    return this.#level;
  }

  /** @param {number} now */
  #startWindow(now) {
    this.#frameTimes = [];
    this.#windowStart = now;
  }

  /** @type {(frameMs: number, now: number) => void} */
  #judge(frameMs, now) {
    const wasOnTrial = this.#isOnTrial;
    this.#isOnTrial = false;
    if (frameMs > SLOW_FRAME_MS) {
      if (wasOnTrial) this.#retryMs = Math.min(2 * this.#retryMs, RETRY_MAX_MS);
      this.#level = Math.max(this.#level - 1, 0);
      this.#mayRiseAt = now + this.#retryMs;
    } else if (frameMs < FAST_FRAME_MS && this.#level < this.#best && now >= this.#mayRiseAt) {
      this.#level++;
      this.#isOnTrial = true;
    }
  }
}
