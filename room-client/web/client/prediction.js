// Runs the player's own inputs at once, and replays them when the server disagrees.

/** @import { Mismatch } from "./compare.js" */
/** @import { Pose } from "./interpolation.js" */
/** @import { Character, Mover } from "./mover.js" */
/** @import { MovingTile } from "./moving-tile.js" */
/** @import { Input, Vector } from "./types.js" */
import { COMPONENTS, classify, ownComponents } from "./compare.js";
import { HealthWindow } from "./health.js";
import { mixPoses } from "./interpolation.js";
import { yawToQuaternion } from "./numbers.js";

/** The longest replay. With a longer round trip the server's state is adopted as it is. */
const REPLAY_TICKS_MAX = 45;
/** The history is sized by the replay window and not by the round trip, so that a replayable mismatch finds its base. */
const HISTORY_TICKS = REPLAY_TICKS_MAX + 16 + 1;
/** Each input earns this many ticks of replay, which bounds what constant mismatches can cost. */
const BUDGET_PER_TICK = 3;
/** This saves up for three of the longest replays. */
const BUDGET_MAX = 135;
/** How far either side of a mismatch the classifier looks for the server's value. */
const SKEW_TICKS = 3;
/** Each tick keeps this much of the visible error. A larger error than `SMOOTH_MAX` metres is a jump. */
const SMOOTHING = 0.75;
const SMOOTH_MAX = 2;
/** In metres: about what a character walks in a long round trip. */
const TILE_REACH = 4;

/** @type {(a: Character, b: Character) => boolean} */
const isSame = (a, b) =>
  a.position.every((part, axis) => part === b.position[axis]) &&
  a.yaw === b.yaw &&
  a.verticalSpeed === b.verticalSpeed &&
  a.pushes === b.pushes &&
  JSON.stringify(a.motion) === JSON.stringify(b.motion);

/** @typedef {{ack: number, server: Character}} Confirmed The character as the server had it after one input. */

/**
 * Feed it each welcome, each state and each input that is sent, in their order. It predicts from the
 * first state after a welcome.
 */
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
  /** @type {Confirmed | undefined} */
  #confirmed;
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

  /** The game's own numbers, as predicted. */
  get motion() {
    return this.#current?.motion;
  }

  /** @param {Pick<Mover, "step">} mover */
  handleWelcome(mover) {
    this.#mover = mover;
    this.#history = [];
    this.#confirmed = undefined;
    this.#budget = BUDGET_MAX;
    this.#previous = undefined;
    this.stats.settled = this.stats.mismatches;
  }

  /** @param {Input} input */
  handleInput(input) {
    if (!this.#confirmed || !this.#current) return;
    if (this.#history.length === HISTORY_TICKS) this.#history.shift();
    this.#previous = this.pose();
    this.#history.push({ input, predicted: this.#current });
    this.#runFrom(this.#history.length - 1);
    this.#error = this.#error.map((part) => part * SMOOTHING);
    this.#budget = Math.min(this.#budget + BUDGET_PER_TICK, BUDGET_MAX);

    const hasDeferred = this.stats.settled < this.stats.mismatches;
    if (hasDeferred && this.#canAffordCorrection(this.#confirmed)) this.#correct(this.#confirmed);
  }

  /**
   * `ack` is 0 until the room has applied an input; `lastSent` is the client's newest.
   * @type {(ack: number, lastSent: number, server: Character) => void}
   */
  handleState(ack, lastSent, server) {
    const last = this.#confirmed;
    if (!last) {
      this.#history.push({ input: { seq: lastSent, move: [0, 0] }, predicted: server });
      this.#confirmed = { ack: lastSent, server };
      const shown = this.pose();
      this.#current = server;
      this.#keepShowing(shown, server);
      return;
    }
    ack = Math.max(ack, last.ack);
    this.#confirmed = { ack, server };
    if (ack === last.ack && isSame(server, last.server)) return;

    this.#count("samples");
    const at = this.#indexOf(ack);
    // A prediction that is forgotten cannot be checked, and so is not to be trusted.
    const mismatch = at === undefined ? "drift" : this.#compare(at, server);
    if (!mismatch) return;
    this.stats.mismatches++;
    this.health.report[mismatch]++;
    // A push is the game's own doing, so the player must see it at once.
    if (mismatch === "push" || this.#canAffordCorrection(this.#confirmed)) this.#correct(this.#confirmed);
    else this.#count("deferrals");
  }

  /** A tile has set out. If it is near, the inputs on their way are predicted again, which is no mismatch. @param {MovingTile} tile */
  handleTileState(tile) {
    if (!this.#confirmed || !this.#current) return;
    const [x, , z] = this.#current.position;
    if (tile.mayComeNear(x, z, TILE_REACH) && this.#canAffordCorrection(this.#confirmed)) this.#replayFrom(this.#confirmed);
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
    // A corrected tick holds the room's state, and so is no sign that the client was early or late.
    const near = around.filter((tick) => !tick.isCorrected).map((tick) => tick.predicted);
    // On a short round trip a wrong tick may be the newest, and a client that is late would look like
    // one that drifts. So the tick that would follow it counts too, if the input stayed the same.
    const { input, isCorrected } = this.#history[at];
    const isNewest = at === this.#history.length - 1;
    if (this.#mover && isNewest && !isCorrected && !isSame(server, predicted)) near.push(this.#mover.step(predicted, input));
    let first;
    for (const component of [...COMPONENTS, ...ownComponents(server, predicted)]) {
      const mismatch = classify(component, server, predicted, near);
      if (!mismatch) continue;
      const { name, of } = component;
      this.health.noteComponent({ name, class: mismatch, server: of(server), client: of(predicted) });
      first ??= mismatch;
    }
    if (!first && server.pushes !== predicted.pushes) {
      // A push that changed nothing must not make the next drift look like one.
      for (const tick of this.#history.slice(at)) tick.predicted = { ...tick.predicted, pushes: server.pushes };
      if (this.#current) this.#current = { ...this.#current, pushes: server.pushes };
    }
    return first;
  }

  /**
   * The ticks to run again, unless the confirmed one lies so far back that it can only be adopted.
   * @type {(confirmed: Confirmed) => {base: number, ticks: number} | undefined}
   */
  #planReplay({ ack }) {
    const base = this.#indexOf(ack);
    if (base === undefined) return undefined;
    const ticks = this.#history.length - 1 - base;
    return ticks <= REPLAY_TICKS_MAX ? { base, ticks } : undefined;
  }

  /**
   * A replay runs whole or waits, because a part of one would leave a past that never was.
   * @param {Confirmed} confirmed
   */
  #canAffordCorrection(confirmed) {
    const replay = this.#planReplay(confirmed);
    return !replay || replay.ticks <= this.#budget;
  }

  /** Settles every open mismatch with one replay from the server's newest state. @param {Confirmed} confirmed */
  #correct(confirmed) {
    const start = this.#stopwatch();
    this.#replayFrom(confirmed);
    this.stats.settled = this.stats.mismatches;
    this.#count("corrections");
    this.health.report.resimMs += this.#stopwatch() - start;
  }

  /** @param {Confirmed} confirmed */
  #replayFrom(confirmed) {
    const shown = this.pose();
    this.#current = confirmed.server;
    const replay = this.#planReplay(confirmed);
    if (replay) {
      const base = this.#history[replay.base];
      base.predicted = confirmed.server;
      base.isCorrected = true;
      this.#runFrom(replay.base + 1);
      this.#budget = Math.max(this.#budget - replay.ticks, 0);
      this.stats.replayedTicks += replay.ticks;
    }
    this.#keepShowing(shown, this.#current);
  }

  /**
   * Sets the error so that the character stays where it was `shown`, unless that is too far off.
   * @type {(shown: Pose | undefined, current: Character) => void}
   */
  #keepShowing(shown, current) {
    const from = shown?.position ?? current.position;
    const error = current.position.map((part, axis) => from[axis] - part);
    if (error.every((part) => Math.abs(part) <= SMOOTH_MAX)) {
      this.#error = error;
    } else {
      this.#error = [0, 0, 0];
      this.#previous = undefined;
    }
  }

  /** Predicts each tick of the history from the index `first` on. @param {number} first */
  #runFrom(first) {
    if (!this.#mover || !this.#current) return;
    for (let at = first; at < this.#history.length; at++) {
      const tick = this.#history[at];
      tick.predicted = this.#mover.step(this.#current, tick.input);
      this.#current = tick.predicted;
    }
  }
}
