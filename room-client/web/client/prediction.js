// Runs the player's own inputs at once, and replays them when the server disagrees.

/** @import { Mismatch } from "./compare.js" */
/** @import { Pose } from "./interpolation.js" */
/** @import { Character, Mover } from "./mover.js" */
/** @import { Input, Vector } from "./types.js" */
import { COMPONENTS, classify } from "./compare.js";
import { HealthWindow } from "./health.js";
import { mixPoses } from "./interpolation.js";
import { yawToQuaternion } from "./numbers.js";

/** The longest replay. With a longer round trip the server's state is adopted as it is. */
const REPLAY_TICKS_MAX = 45;
/** Sized by the replay window and not by the round trip, so a replayable mismatch finds its base. */
const HISTORY_TICKS = REPLAY_TICKS_MAX + 16 + 1;
const BUDGET_PER_TICK = 3;
const BUDGET_MAX = 135;
/** How far either side of a mismatch the classifier looks for the server's value. */
const SKEW_TICKS = 3;
/** Each tick keeps this much of the visible error. A larger error than `SMOOTH_MAX` metres is a jump. */
const SMOOTHING = 0.75;
const SMOOTH_MAX = 2;

/** @type {(a: Character, b: Character) => boolean} */
const isSame = (a, b) =>
  a.position.every((part, axis) => part === b.position[axis]) &&
  a.yaw === b.yaw &&
  a.verticalSpeed === b.verticalSpeed &&
  a.pushes === b.pushes;

export class Predictor {
  /** Counts since the session began. `settled` are the mismatches that have been put right. */
  stats = { samples: 0, mismatches: 0, settled: 0, corrections: 0, deferrals: 0, replayedTicks: 0 };
  health = new HealthWindow();
  #stopwatch;
  /** @type {Pick<Mover, "step"> | undefined} */
  #mover;
  /** Consecutive ticks. The first after a welcome is the server's own state. @type {{input: Input, predicted: Character, isCorrected?: boolean }[]} */
  #history = [];
  /** @type {Character | undefined} */
  #current;
  /** The server's latest word: an input's number, and the state after it. @type {{ack: number, server: Character} | undefined} */
  #truth;
  #budget = BUDGET_MAX;
  /** Where the character is shown, less where it is. */
  #error = [0, 0, 0];
  /** What was shown a tick ago. @type {Pose | undefined} */
  #previous;

  /** @param {() => number} stopwatch Milliseconds. It only measures how long replays take. */
  constructor(stopwatch) {
    this.#stopwatch = stopwatch;
  }

  /**
   * The predicted character, with corrections blended in, `phase` of the way through its last tick.
   * @param {number} phase
   * @returns {Pose | undefined}
   */
  pose(phase = 1) {
    if (!this.#current) return undefined;
    const position = /** @type {Vector} */ (this.#current.position.map((part, axis) => part + this.#error[axis]));
    const pose = { position, rotation: yawToQuaternion(this.#current.yaw) };
    return this.#previous && phase < 1 ? mixPoses(this.#previous, pose, phase) : pose;
  }

  /** @param {Pick<Mover, "step">} mover */
  handleWelcome(mover) {
    [this.#mover, this.#history, this.#truth, this.#budget] = [mover, [], undefined, BUDGET_MAX];
    this.#previous = undefined;
    this.stats.settled = this.stats.mismatches;
  }

  /** @param {Input} input */
  handleInput(input) {
    if (!this.#truth || !this.#current) return;
    if (this.#history.length === HISTORY_TICKS) this.#history.shift();
    this.#previous = this.pose();
    this.#history.push({ input, predicted: this.#current });
    this.#runFrom(this.#history.length - 1);
    this.#error = this.#error.map((part) => part * SMOOTHING);
    this.#budget = Math.min(this.#budget + BUDGET_PER_TICK, BUDGET_MAX);
    this.#correct(false);
  }

  /**
   * `ack` is 0 until the room has applied an input; `lastSent` is the client's newest.
   * @type {(ack: number, lastSent: number, server: Character) => void}
   */
  handleState(ack, lastSent, server) {
    const last = this.#truth;
    if (!last) {
      this.#history.push({ input: { seq: lastSent, move: [0, 0] }, predicted: server });
      this.#truth = { ack: lastSent, server };
      return this.#blend(() => (this.#current = server));
    }
    ack = Math.max(ack, last.ack);
    this.#truth = { ack, server };
    if (ack === last.ack && isSame(server, last.server)) return;

    this.#count("samples");
    const at = this.#indexOf(ack);
    // A prediction that is forgotten cannot be checked, and so is not to be trusted.
    const mismatch = at === undefined ? "drift" : this.#compare(at, server);
    if (!mismatch) return;
    this.stats.mismatches++;
    this.health.report[mismatch]++;
    if (!this.#correct(mismatch === "push")) this.#count("deferrals");
  }

  /** @param {"samples" | "corrections" | "deferrals"} figure */
  #count(figure) {
    this.stats[figure]++;
    this.health.report[figure]++;
  }

  /** @param {number} seq */
  #indexOf(seq) {
    const at = seq - this.#history[0].input.seq;
    return at >= 0 && at < this.#history.length ? at : undefined;
  }

  /** @type {(at: number, server: Character) => Mismatch | undefined} */
  #compare(at, server) {
    const { predicted } = this.#history[at];
    const around = this.#history.slice(Math.max(at - SKEW_TICKS, 0), at + SKEW_TICKS + 1);
    // A corrected tick holds the room's word, and so is no sign that the client was early or late.
    const near = around.filter((tick) => !tick.isCorrected).map((tick) => tick.predicted);
    let first;
    for (const component of COMPONENTS) {
      const mismatch = classify(component, server, predicted, near);
      if (!mismatch) continue;
      const { name, of } = component;
      this.health.noteComponent({ name, class: mismatch, server: of(server), client: of(predicted) });
      first ??= mismatch;
    }
    if (!first && server.pushes !== predicted.pushes) {
      // A push that changed nothing must not make the next drift look like one.
      for (const tick of this.#history.slice(at)) tick.predicted = { ...tick.predicted, pushes: server.pushes };
      this.#current &&= { ...this.#current, pushes: server.pushes };
    }
    return first;
  }

  /**
   * Settles every open mismatch with one replay from the server's newest state. `false` if it does
   * not fit the budget and must wait: a part of a replay would leave a past that never was.
   * @param {boolean} isUrgent
   */
  #correct(isUrgent) {
    if (!this.#truth || this.stats.settled === this.stats.mismatches) return true;
    const { ack, server } = this.#truth;
    const base = this.#indexOf(ack) ?? -Infinity;
    const ticks = this.#history.length - 1 - base;
    const isReplayable = ticks <= REPLAY_TICKS_MAX;
    if (isReplayable && ticks > this.#budget && !isUrgent) return false;

    const start = this.#stopwatch();
    this.#blend(() => {
      this.#current = server;
      if (!isReplayable) return;
      Object.assign(this.#history[base], { predicted: server, isCorrected: true });
      this.#runFrom(base + 1);
      this.#budget = Math.max(this.#budget - ticks, 0);
      this.stats.replayedTicks += ticks;
    });
    this.stats.settled = this.stats.mismatches;
    this.#count("corrections");
    this.health.report.resimMs += this.#stopwatch() - start;
    return true;
  }

  /** Changes the prediction without moving what is shown. @param {() => void} change */
  #blend(change) {
    const shown = this.pose();
    change();
    const error = this.#current?.position.map((part, axis) => (shown?.position[axis] ?? part) - part);
    if (error?.every((part) => Math.abs(part) <= SMOOTH_MAX)) this.#error = error;
    else [this.#error, this.#previous] = [[0, 0, 0], undefined];
  }

  /** @param {number} first */
  #runFrom(first) {
    for (let at = first; this.#mover && this.#current && at < this.#history.length; at++) {
      this.#current = this.#history[at].predicted = this.#mover.step(this.#current, this.#history[at].input);
    }
  }
}
