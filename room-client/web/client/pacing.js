// Keeps a client's inputs, and its view of other entities, in step with the server's ticks.

import { clamp } from "./numbers.js";

/** The input clock runs at most this much fast or slow, and by this much for each tick of error. */
const STRETCH_MAX = 0.1;
const STRETCH_PER_TICK = 0.02;
/** Each state moves an estimate this far towards what it shows, which averages jitter out. */
const WEIGHT = 0.05;
/** An estimate that is this many ticks off is dropped, not nudged. */
const TICKS_LOST = 8;
/** A client that was held up makes up for this many inputs. The room saves up no more for it. */
const CATCH_UP_TICKS = 6;
/** Other entities are drawn this far in the past, which bridges one late state and ordinary jitter. */
const DRAW_DELAY_TICKS = 3;
/** This bridges only the jitter. */
const DRAW_DELAY_TICKS_MIN = 2;
/** Kept free of the room's rewind, for jitter and for an input's wait for its tick. */
const SPARE_TICKS = 1.5;

/** Feed it every state. From the first one on, call `pollInput` until it is false, and again at `deadline`. */
export class Pacing {
  /** When the next input is due. */
  deadline = Infinity;
  #tickMs;
  /** Inputs sent less the server's ticks: at the start, and of late. In step, the two stay equal. */
  #lead = { start: 0, recent: 0 };
  /** The server's tick, as it arrives here, less the local time in ticks. */
  #offset = 0;
  #lastAck = 0;
  #drawDelay = DRAW_DELAY_TICKS;
  /**
   * The tick in which the room applies an input, less the input's number. `steady` follows `recent` only in whole
   * ticks, so that inputs in a row mostly get ticks in a row. @type {{recent: number, steady: number} | undefined}
   */
  #delay;

  /** @param {number} tickRate */
  constructor(tickRate) {
    this.#tickMs = 1000 / tickRate;
  }

  /** @type {(tick: number, lastSent: number, now: number) => void} */
  handleState(tick, lastSent, now) {
    const isFirst = this.deadline === Infinity;
    if (isFirst) this.deadline = now;

    const error = tick - this.serverTick(now);
    const isLost = isFirst || Math.abs(error) > TICKS_LOST;
    this.#offset += isLost ? error : error * WEIGHT;

    const lead = lastSent - tick;
    // Inputs that were never sent are not owed.
    if (isFirst || lead <= this.#lead.start - TICKS_LOST) this.#lead = { start: lead, recent: lead };
    else this.#lead.recent += (lead - this.#lead.recent) * WEIGHT;
  }

  /** @type {(tick: number, ack: number) => void} */
  handleAck(tick, ack) {
    if (ack <= this.#lastAck) return;
    this.#lastAck = ack;
    const measured = tick - ack;
    if (!this.#delay || Math.abs(measured - this.#delay.recent) > TICKS_LOST) this.#delay = { recent: measured, steady: measured };
    const delay = this.#delay;
    delay.recent += (measured - delay.recent) * WEIGHT;
    if (Math.abs(delay.recent - delay.steady) > 1) delay.steady = Math.round(delay.recent);
  }

  /** The tick in which the room is likely to apply an input, once it has applied any. @param {number} seq */
  stepTick(seq) {
    return this.#delay && Math.max(seq + this.#delay.steady, 0);
  }

  /** Whether an input is due. A client that has run ahead of the server gets longer ticks. @param {number} now */
  pollInput(now) {
    if (this.deadline > now) return false;
    const ticksAhead = this.#lead.recent - this.#lead.start;
    const stretch = clamp(ticksAhead * STRETCH_PER_TICK, -STRETCH_MAX, STRETCH_MAX);
    const oldestOwed = now - this.#tickMs * CATCH_UP_TICKS;
    this.deadline = Math.max(this.deadline, oldestOwed) + this.#tickMs * (1 + stretch);
    return true;
  }

  /** How much of the time between two inputs has passed, from 0 to 1. @param {number} now */
  phase(now) {
    return clamp(1 - (this.deadline - now) / this.#tickMs, 0, 1);
  }

  /**
   * Draws others less far in the past, if a shot would otherwise reach the room too late to be rewound.
   * @type {(rewindTicks: number, inputsInFlight: number) => void}
   */
  fitRewind(rewindTicks, inputsInFlight) {
    const wanted = clamp(rewindTicks - inputsInFlight - SPARE_TICKS, DRAW_DELAY_TICKS_MIN, DRAW_DELAY_TICKS);
    this.#drawDelay += (wanted - this.#drawDelay) * WEIGHT;
  }

  /** The tick as of which other entities are drawn. @param {number} now */
  drawTick(now) {
    return this.serverTick(now) - this.#drawDelay;
  }

  /** The tick whose state is arriving now. @param {number} now */
  serverTick(now) {
    return now / this.#tickMs + this.#offset;
  }
}
