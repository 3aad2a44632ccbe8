// One player's view of one room, across any number of sockets and moves.

/** @import { Pose } from "./interpolation.js" */
/** @import { BoardChanges, Chunk, Commit, Controls, Entity, Events, Move, NewTile, StateHeader, TileState, Vector, Welcome } from "./types.js" */
import { Actions, QUEUED_MAX } from "./actions.js";
import { decode, encodeInput, encodeRequest } from "./codec.js";
import { DraftBoard } from "./draft.js";
import { isBoardAction, parseEdit } from "./edit.js";
import { ClientError } from "./errors.js";
import { Ground } from "./ground.js";
import { Tracks } from "./interpolation.js";
import { Mover } from "./mover.js";
import { MovingTile } from "./moving-tile.js";
import { clamp } from "./numbers.js";
import { OwnStep } from "./own-step.js";
import { Pacing } from "./pacing.js";
import { Predictor } from "./prediction.js";
import { decodeSlab } from "./slab.js";
import { Solid, colliderOf } from "./solid.js";

/** This is several seconds of inputs. While the room acknowledges none, later ones are not timed. */
const TIMED_INPUTS_MAX = 256;
/** Each measurement moves the round trip this far, which keeps the figure readable. */
const ROUND_TRIP_WEIGHT = 0.1;
/** A page that has drawn no one for this long is taken to show the present. */
const FRAME_MS_MAX = 100;

/** The wire carries 32-bit floats, and the prediction must run on what the room will get. @param {number} number */
const asSent = (number) => (Number.isFinite(Math.fround(number)) ? Math.fround(number) : 0);

/**
 * The protocol, with no socket and no timer. Times are milliseconds since any fixed start.
 *
 * Feed it with `handleMessage` and `handleDisconnect`, and with the player's `act` and `command`.
 * After any of those, and again at `deadline`, call `input` for as long as `pollInput` is true, and
 * then `pollMessage` until it is empty. Events go to `emit` as they happen.
 */
export class Session {
  /** The latest welcome. @type {Welcome | undefined} */
  welcome;
  /** What the game shows this player alone. @type {any} */
  view;
  /** The entities in view, as the server last sent them. @type {Map<string, Entity>} */
  entities = new Map();
  ground = new Ground();
  /** From sending an input to its acknowledgement, smoothed. @type {number | undefined} */
  roundTripMs;
  /** A state has come since the last welcome, and the socket is still open. */
  isLive = false;

  #emit;
  #predictor;
  #actions = new Actions();
  #drafts = new DraftBoard();
  #tracks = new Tracks();
  #pacing = new Pacing(1);
  /** The board is whole, as of `#lastCommit`. */
  #hasBoard = false;
  /** The last welcome could not be used, so the world stands still until the next. */
  #awaitsWelcome = false;
  #lastCommit = 0;
  #lastInput = 0;
  /** Only a page that adds data to its inputs can be shooting with them. */
  #hasSentData = false;
  /** @type {{seq: number, sentAt: number}[]} */
  #timedInputs = [];
  /** @type {Uint8Array<ArrayBuffer>[]} */
  #outgoing = [];
  /** A commit is then never this client's, even if its player holds a seat from another. */
  isSpectator = false;
  /** The game's own step, if it has one. Without it, the player's character is then not predicted. @type {Move | undefined} */
  move;
  /** The tiles that have a state, by id. @type {Map<string, MovingTile>} */
  #moving = new Map();
  /** The tick of the last state. */
  #newestTick = 0;
  /** When another entity was last drawn, and as of which tick. */
  #drawn = { at: -Infinity, tick: 0 };
  /** The player's character, if it is predicted. @type {string | undefined} */
  #predictedId;

  /**
   * @param {<Name extends keyof Events>(name: Name, data: Events[Name]) => void} emit
   * @param {() => number} stopwatch Any rising clock. It only measures how long replays take.
   */
  constructor(emit, stopwatch) {
    this.#emit = emit;
    this.#predictor = new Predictor(stopwatch);
  }

  /** The board, with this player's unanswered edits laid over it. */
  get board() {
    return this.#drafts.board;
  }

  /** What prediction has cost so far. */
  get prediction() {
    return this.#predictor.stats;
  }

  /** The numbers of the game's own `move` for the player's character, as predicted. @returns {Record<string, any> | undefined} */
  get motion() {
    return this.#predictedId ? this.#predictor.motion : this.entities.get(this.welcome?.entity ?? "")?.motion;
  }

  /** Actions that have not been answered. */
  get pendingActions() {
    return this.#actions.length;
  }

  /** When there will be an input or a message to poll, even if nothing arrives. */
  get deadline() {
    return Math.min(this.isLive ? this.#pacing.deadline : Infinity, this.#actions.deadline);
  }

  /**
   * Where to draw an entity: the player's own character as predicted, others interpolated.
   * @type {(id: string, now: number) => Pose | undefined}
   */
  pose(id, now) {
    if (id === this.#predictedId) return this.#predictor.pose(this.#pacing.phase(now));
    this.#drawn = { at: now, tick: this.#tickToDraw(now) };
    return this.#tracks.pose(id, this.#pacing.drawTick(now));
  }

  /** The tick as of which the player is seeing other entities. Each input carries it. @param {number} now */
  seenTick(now) {
    return now - this.#drawn.at <= FRAME_MS_MAX ? this.#drawn.tick : this.#tickToDraw(now);
  }

  /** The state that a tile has been given, such as `open`. @param {string} id */
  tileState(id) {
    return this.#moving.get(id)?.state;
  }

  /**
   * Where to draw one of a tile's colliders. A moving one keeps pace with the player's own character.
   * @type {(tile: NewTile & {id?: string}, kind: "build" | "play", now: number) => {position: Vector, rotation: number, size: Vector}}
   */
  tileBox(tile, kind, now) {
    const moving = kind === "play" ? this.#moving.get(tile.id ?? "") : undefined;
    const stepTick = this.#predictedId ? this.#pacing.stepTick(this.#lastInput) : undefined;
    const tick = stepTick === undefined ? this.#pacing.drawTick(now) : stepTick - 1 + this.#pacing.phase(now);
    const { position, rotation, size } = moving?.solidAt(tick) ?? new Solid(tile, colliderOf(this.board.assetNamed(tile.asset), kind));
    return { position, rotation, size };
  }

  /** Queues a durable action. A board edit shows at once. @type {(name: string, args?: unknown) => Promise<any>} */
  act(name, args) {
    return new Promise((resolve, reject) => {
      const action = this.#actions.push({ name, args, resolve, reject });
      if (isBoardAction(name)) this.#drafts.propose(action, parseEdit(name, action.args));
      if (name !== "engine.paste") return;
      decodeSlab(action.args?.slab, action.args?.at).then(
        (tiles) => this.#drafts.revise(action, parseEdit("engine.place", { tiles })),
        // The room's answer will say what is wrong with the slab.
        () => {},
      );
    });
  }

  /** Queues a command. It is not answered, and is lost if the room is moving. @type {(name: string, args?: unknown) => void} */
  command(name, args) {
    if (this.#outgoing.length >= QUEUED_MAX) throw new ClientError("queue_full", `${QUEUED_MAX} messages are waiting already`);
    const bytes = encodeRequest({ type: "command", name, args });
    if (this.isLive) this.#outgoing.push(bytes);
  }

  /** Whether it is time for one call of `input`. @param {number} now */
  pollInput(now) {
    return this.isLive && this.#pacing.pollInput(now);
  }

  /** Queues one tick of movement, and predicts it. @type {(controls: Controls, now: number) => void} */
  input({ move: [x, z] = [0, 0], yaw, jump, data }, now) {
    if (!this.isLive) return;
    /** @type {[number, number]} */
    const move = [asSent(x), asSent(z)];
    const seq = this.#lastInput + 1;
    const { rewindMs, assets, ownMove } = /** @type {Welcome} */ (this.welcome).place;
    const stepTick = Object.values(assets).some((asset) => asset.states) ? (this.#pacing.stepTick(seq) ?? this.#newestTick) : undefined;
    const input = { seq, move, yaw: yaw === undefined ? yaw : asSent(yaw), jump, stepTick, dataJson: ownMove && JSON.stringify(data) };
    // A room of an older release takes no ticks, and has no `rewindMs`.
    this.#outgoing.push(encodeInput({ ...input, data, seenTick: rewindMs === undefined ? undefined : this.seenTick(now) }));
    this.#lastInput = input.seq;
    this.#hasSentData ||= data !== undefined;
    if (this.#timedInputs.length < TIMED_INPUTS_MAX) this.#timedInputs.push({ seq: input.seq, sentAt: now });
    this.#predictor.handleInput(input);
  }

  /** The next message for the socket. @param {number} now */
  pollMessage(now) {
    const report = this.isLive && this.#predictor.health.pollReport(now);
    if (report) return encodeRequest({ type: "command", name: "engine.clientHealth", args: { ...report, ownMove: this.welcome?.place.ownMove } });
    return this.#outgoing.shift() ?? this.#actions.pollSend(now);
  }

  /** Takes one message from the socket. If it throws, connect again. @type {(bytes: Uint8Array, now: number) => void} */
  handleMessage(bytes, now) {
    /** @type {any} */
    const { type, ...message } = decode(bytes, this.entities);
    // The next welcome makes up for all else, but not for an event.
    if (this.#awaitsWelcome && type !== "welcome" && type !== "event") return;
    switch (type) {
      case "state":
        return this.#handleState(message, now);
      case "welcome":
        return this.#handleWelcome(message);
      case "board":
        this.#hasBoard = message.last;
        return this.#drafts.handlePage(message.tiles);
      case "tileStates":
        return this.#handleTileStates(message);
      case "chunk":
        return this.#handleChunk(message);
      case "commit":
        return this.#handleCommit(message);
      case "rejected":
        return this.#handleRejected(message);
      case "view":
        this.view = message.data;
        return this.#emit("view", this.view);
      case "event":
        return this.#emit(type, message);
      case "error":
        // A gap is an action that crossed a move on its way. All of them go again after the welcome.
        if (message.code !== "action_gap") this.#emit(type, message);
    }
  }

  /** The socket has closed. */
  handleDisconnect() {
    this.#actions.handleDisconnect();
    this.#outgoing = [];
    this.#timedInputs = [];
    this.isLive = false;
  }

  /** There will be no other socket, so no action will be answered. @param {ClientError} error */
  handleEnd(error) {
    this.handleDisconnect();
    for (const action of this.#actions.abandon().reverse()) {
      this.#drafts.withdraw(action);
      action.reject(error);
    }
  }

  /** @param {Welcome} welcome */
  #handleWelcome(welcome) {
    this.handleDisconnect();
    const { resume } = welcome;
    this.entities = new Map();
    this.#awaitsWelcome = resume !== undefined && !this.#canResume(welcome, resume);
    if (this.#awaitsWelcome) return this.#answerResume({ board: false });

    const answered = this.#actions.handleWelcome(welcome);
    const keptChunks = resume ? [...this.ground.chunks.values()] : [];
    if (resume) {
      this.#drafts.handleResume(resume, answered);
      this.#answerResume({ board: true, chunks: keptChunks.map((kept) => kept.chunk) });
    } else {
      this.#drafts.handleWelcome(welcome.place.assets, answered);
      this.#hasBoard = false;
      this.ground = new Ground(welcome.place);
    }
    this.welcome = welcome;
    this.#lastCommit = welcome.commit;
    this.#pacing = new Pacing(welcome.tickRate);
    this.#tracks = new Tracks();
    this.#moving = new Map();
    this.#drawn.at = -Infinity;
    this.#startPredicting(welcome);
    this.#emit("welcome", welcome);
    // A page may clear its terrain at each welcome, so it hears of the kept chunks again.
    for (const chunk of keptChunks) this.#emit("chunk", chunk);
  }

  /** @param {Welcome} welcome */
  #startPredicting({ place, entity }) {
    const mover = new Mover(place, this.ground, this.board, this.#moving);
    /** @param {unknown} error */
    const report = (error) => this.#emit("error", { code: "move_failed", message: String(error) });
    this.#predictedId = place.ownMove && !this.move ? undefined : entity;
    this.#predictor.handleWelcome(place.ownMove && this.move ? new OwnStep(this.move, mover, place.tickRate, report) : mover);
  }

  /** @param {number} now */
  #tickToDraw(now) {
    return clamp(this.#pacing.drawTick(now), 0, this.#newestTick);
  }

  /** @param {{states: TileState[], removed: string[]}} message */
  #handleTileStates({ states, removed }) {
    for (const id of removed) this.#moving.delete(id);
    for (const state of states) {
      const tile = new MovingTile(state, this.board.assetNamed(state.tile.asset), this.welcome?.tickRate ?? 1);
      this.#moving.set(state.tile.id, tile);
      this.#predictor.handleTileState(tile);
    }
  }

  /** @type {(welcome: Welcome, changes: BoardChanges) => boolean} */
  #canResume({ incarnation, gameVersion, commit }, { since }) {
    const isSameWorld = this.welcome?.incarnation === incarnation && this.welcome.gameVersion === gameVersion;
    return this.#hasBoard && isSameWorld && since <= this.#lastCommit && this.#lastCommit <= commit;
  }

  /** @param {{board: boolean, chunks?: number[][]}} kept */
  #answerResume(kept) {
    this.#outgoing.push(encodeRequest({ type: "command", name: "engine.resume", args: kept }));
  }

  /** @type {(header: StateHeader, now: number) => void} */
  #handleState(header, now) {
    this.#pacing.handleState(header.tick, this.#lastInput, now);
    this.#pacing.handleAck(header.tick, header.ack);
    const { rewindMs = 0, tickRate = 0 } = this.welcome?.place ?? {};
    if (this.#hasSentData && rewindMs > 0 && header.ack > 0) this.#pacing.fitRewind((rewindMs * tickRate) / 1000, this.#lastInput - header.ack);
    this.#newestTick = header.tick;
    this.#tracks.handleState(header.tick, this.entities);
    this.#timeRoundTrip(header.ack, now);
    const own = this.entities.get(this.#predictedId ?? "");
    if (own) {
      const { position, yaw = 0, verticalSpeed = 0, pushes = 0 } = own;
      const hasMotion = this.welcome?.place.ownMove && typeof own.motion === "object" && !Array.isArray(own.motion);
      this.#predictor.handleState(header.ack, this.#lastInput, { position, yaw, verticalSpeed, pushes, ...(hasMotion && { motion: own.motion }) });
    }
    if (!this.isLive) {
      this.isLive = true;
      this.#emit("ready", undefined);
    }
    this.#emit("state", header);
  }

  /** @type {(ack: number, now: number) => void} */
  #timeRoundTrip(ack, now) {
    const newest = this.#timedInputs.findLastIndex(({ seq }) => seq <= ack);
    if (newest < 0) return;
    const took = now - this.#timedInputs[newest].sentAt;
    this.#timedInputs.splice(0, newest + 1);
    this.roundTripMs = (this.roundTripMs ?? took) * (1 - ROUND_TRIP_WEIGHT) + took * ROUND_TRIP_WEIGHT;
  }

  /** @param {Chunk} chunk */
  #handleChunk(chunk) {
    this.ground.insert(chunk);
    this.#emit("chunk", chunk);
  }

  /** @param {Commit} commit */
  #handleCommit(commit) {
    if (commit.seq !== this.#lastCommit + 1) throw new RangeError(`commit ${commit.seq} follows commit ${this.#lastCommit}`);
    this.#lastCommit = commit.seq;
    const isOwn = !this.isSpectator && commit.playerId === this.welcome?.playerId;
    const own = isOwn ? this.#actions.handleAnswer(commit.id) : undefined;
    this.#drafts.handleCommit(commit, own);
    own?.resolve(commit.result ?? null);
    this.#emit("commit", commit);
  }

  /** @param {{id: number, code: string, message: string}} rejection */
  #handleRejected({ id, code, message }) {
    const action = this.#actions.handleAnswer(id);
    if (!action) return;
    this.#drafts.withdraw(action);
    action.reject(new ClientError(code, message));
  }
}
