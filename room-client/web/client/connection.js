// A session on a WebSocket that connects again, with jitter, whenever that can help.

/** @import { Access } from "./address.js" */
/** @import { Controls, Events, Move, NewTile, Vector } from "./types.js" */
import { routeOf, tokenOf } from "./address.js";
import { SUBPROTOCOLS } from "./codec.js";
import { ClientError } from "./errors.js";
import { Session } from "./session.js";

/** The wait before connecting again doubles with each failure, from a blink up to this cap. */
const RETRY_FIRST_MS = 250;
const RETRY_MAX_MS = 10_000;
/** A room sends a state at least once a second, so a socket that is silent for this long is lost. */
const SILENCE_MAX_MS = 20_000;
/** This outlasts a failover. */
const LEAVE_TIMEOUT_MS = 10_000;
const CLOSE = { normal: 1000, lost: 1006, refused: 4001, quarantined: 4003, gone: 4005, tokenExpired: 4006, unseated: 4007 };
const ROOM_ID = /^(?=.{1,64}$)([\w-]{1,30}\.)?[\w-]+$/;
/** After these, connecting again cannot help. */
const FINAL_CLOSES = [1002, 1007, 1008, 1009, 4001, 4002, 4004, 4005, 4007];

/**
 * @typedef {object} RoomOptions
 * @property {string} room The room's id.
 * @property {boolean} [create] With `false`, a room that does not exist is not made, and the client closes with 4005.
 * @property {boolean} [spectate] Watch, with no seat, no character and no actions.
 * @property {() => Controls} [controls] Asked once a tick for what the player is doing.
 * @property {Move} [move] The game's own `move`, if it has one, so that the player's character is predicted.
 * @property {typeof WebSocket} [WebSocket] For a runtime that has none of its own, such as Node 20.
 */

/** @typedef {Access & RoomOptions} Options */

const now = () => performance.now();

/** A mistake in the page's code is shown as uncaught, and the client goes on. @param {() => void} call */
function isolate(call) {
  try {
    call();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}

/**
 * The wait that a close asks for. Only a quarantine does, with a number in its reason.
 * @type {(code: number, reason: string) => number}
 */
function requestedWaitMs(code, reason) {
  if (code !== CLOSE.quarantined) return 0;
  const number = reason.split(" ").find((word) => /^\d+$/.test(word));
  return Number(number ?? 0);
}

/**
 * The game's own code. A game's refusal is `code: message`, and none of the engine's has a colon.
 * @type {(code: number, reason: string) => string | undefined}
 */
const refusalIn = (code, reason) => (code === CLOSE.refused ? /^(.*?): /s.exec(reason)?.[1] : undefined);

/** Joins a room, and stays in it until `close`. @param {Options} options */
export const connect = (options) => new Client(options);

/** One player in one room. */
export class Client {
  #options;
  #url;
  #WebSocket;
  /** @type {Map<string, Set<(data: any) => void>>} */
  #listeners = new Map();
  #session = new Session((name, data) => this.#emit(name, data), now);
  /** @type {WebSocket | undefined} */
  #socket;
  /** Cuts off the listeners of the current attempt to connect. */
  #attempt = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #failures = 0;
  #lastHeard = 0;
  /** @type {ClientError | undefined} */
  #ended;
  /** @type {Promise<void> | undefined} */
  #leaving;
  /** Whether `engine.leave` has been sent since the last welcome. A move loses a command. */
  #hasAskedToLeave = false;
  /** What the room has told of its end. @type {{result?: unknown}} */
  #ending = {};

  /** @param {Options} options */
  constructor(options) {
    if (!ROOM_ID.test(options.room ?? "")) throw new TypeError("`room` is 1 to 64 of A-Z, a-z, 0-9, _ and -, with one dot after its kind if it has one");
    this.#options = options;
    const address = routeOf(options, `v1/rooms/${options.room}/join`);
    address.searchParams.set("resume", "1");
    if (options.create === false) address.searchParams.set("create", "0");
    if (options.spectate) address.searchParams.set("spectate", "1");
    this.#session.isSpectator = Boolean(options.spectate);
    this.#session.move = options.move;
    this.#url = address.href.replace(/^http/, "ws");
    this.#WebSocket = options.WebSocket ?? globalThis.WebSocket;
    if (!this.#WebSocket) throw new TypeError("this runtime has no WebSocket: pass one as `WebSocket`");
    /** Asked once a tick for what the player is doing. */
    this.controls = options.controls;
    /** Resolves at the first `ready`, and rejects if the client is closed before it. @type {Promise<void>} */
    this.ready = new Promise((resolve, reject) => {
      this.on("ready", resolve);
      this.on("closed", () => reject(this.#ended));
    });
    // A page may listen for `closed` instead.
    this.ready.catch(() => {});
    this.on("ready", () => {
      this.#failures = 0;
      this.#hasAskedToLeave = false;
    });
    this.on("event", ({ name, data }) => {
      if (name === "engine.closed") this.#ending = { result: data.result };
    });
    this.on("error", ({ code, message }) => {
      if (code === "move_failed") console.error(`move has failed: ${message}`);
    });
    this.#open();
  }

  /** The latest welcome. */
  get welcome() {
    return this.#session.welcome;
  }

  /** What the game shows this player alone. */
  get view() {
    return this.#session.view;
  }

  /** The entities in view by id, as the server last sent them. */
  get entities() {
    return this.#session.entities;
  }

  /** The board, with this player's unanswered edits laid over it. */
  get board() {
    return this.#session.board;
  }

  /** The terrain that has arrived. */
  get ground() {
    return this.#session.ground;
  }

  /** Figures for an overlay. */
  get stats() {
    const { prediction, isLive, roundTripMs, pendingActions } = this.#session;
    const silentMs = now() - this.#lastHeard;
    return { ...prediction, isLive, roundTripMs, silentMs, pendingActions, epoch: this.welcome?.epoch };
  }

  /** Where to draw an entity now; by default, the player's own character. */
  pose(id = this.welcome?.entity) {
    return id === undefined ? undefined : this.#session.pose(id, now());
  }

  /** The numbers of the game's own `move` for the player's character, as predicted. */
  get motion() {
    return this.#session.motion;
  }

  /** The tick as of which the player is seeing other entities. Each input carries it. */
  get seenTick() {
    return this.#session.seenTick(now());
  }

  /** The state that a tile has been given, such as `open`. @param {string} id */
  tileState(id) {
    return this.#session.tileState(id);
  }

  /**
   * Where to draw one of a tile's colliders now: the centre of its base, its rotation in degrees, and its size.
   * @param {NewTile & {id?: string}} tile
   * @param {"build" | "play"} kind
   */
  tileBox(tile, kind = "play") {
    return this.#session.tileBox(tile, kind, now());
  }

  /**
   * Gives a function that stops the listening.
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(data: Events[Name]) => void} listener
   */
  on(name, listener) {
    const listeners = this.#listeners.get(name) ?? new Set();
    listeners.add(listener);
    this.#listeners.set(name, listeners);
    return () => void listeners.delete(listener);
  }

  /**
   * Sends a durable action, which is applied exactly once. Resolves to the game's result once it is
   * saved, or rejects with a `ClientError`.
   * @type {(name: string, args?: unknown) => Promise<any>}
   */
  act(name, args) {
    if (this.#ended) return Promise.reject(this.#ended);
    const answer = this.#session.act(name, args);
    this.#flush();
    return answer;
  }

  /** Sends a command. It is not answered, and is lost if the room is moving. @type {(name: string, args?: unknown) => void} */
  command(name, args) {
    this.#session.command(name, args);
    this.#flush();
  }

  /** @param {NewTile[]} tiles */
  place(tiles) {
    return this.act("engine.place", { tiles });
  }

  /** @param {string[]} ids */
  delete(ids) {
    return this.act("engine.delete", { ids });
  }

  /** @type {(slab: string, at: Vector) => Promise<any>} */
  paste(slab, at) {
    return this.act("engine.paste", { slab, at });
  }

  undo() {
    return this.act("engine.undo");
  }

  redo() {
    return this.act("engine.redo");
  }

  /** Tells the room how long a clip is, so that it can run `onSoundEnd`. @type {(clip: string, durationMs: number) => void} */
  reportSoundDuration(clip, durationMs) {
    this.command("engine.soundDuration", { clip, durationMs });
  }

  /**
   * Gives the seat up for good, once every action has its answer, and resolves when the room has saved that.
   * If the room cannot be told within 10 s it rejects, and the seat waits as after a lost connection.
   * @returns {Promise<void>}
   */
  leave() {
    this.#leaving ??= new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.#end(CLOSE.lost, "the room could not be told"), LEAVE_TIMEOUT_MS);
      const settle = () => {
        clearTimeout(timer);
        if ([CLOSE.unseated, CLOSE.gone].includes(this.#ended?.closeCode ?? 0)) resolve();
        else reject(this.#ended);
      };
      if (this.#ended) settle();
      else this.on("closed", settle);
    });
    // A page need not wait for it.
    this.#leaving.catch(() => {});
    this.#flush();
    return this.#leaving;
  }

  /** Disconnects, and keeps the seat for a while. Unanswered actions reject with `closed`, though the room may have applied them. */
  close() {
    if (!this.#ended) this.#end(CLOSE.normal, "the client was closed");
  }

  /** @type {<Name extends keyof Events>(name: Name, data: Events[Name]) => void} */
  #emit(name, data) {
    // A listener may add or remove others, so this goes through a copy.
    const listeners = [...(this.#listeners.get(name) ?? [])];
    for (const listener of listeners) isolate(() => listener(data));
  }

  async #open() {
    this.#attempt = new AbortController();
    const { signal } = this.#attempt;
    this.#lastHeard = now();
    this.#timer = setTimeout(() => this.#handleClose(CLOSE.lost, "connecting took too long"), SILENCE_MAX_MS);
    try {
      const token = await tokenOf(this.#options);
      if (signal.aborted) return;
      const socket = new this.#WebSocket(this.#url, token ? [...SUBPROTOCOLS, `bearer.${token}`] : SUBPROTOCOLS);
      socket.binaryType = "arraybuffer";
      socket.onmessage = ({ data }) => {
        if (!signal.aborted) this.#handleMessage(data);
      };
      socket.onclose = ({ code, reason }) => {
        if (!signal.aborted) this.#handleClose(code, reason);
      };
      // A close follows each error, and says more.
      socket.onerror = () => {};
      this.#socket = socket;
    } catch (error) {
      if (!signal.aborted) this.#handleClose(CLOSE.lost, String(error));
    }
  }

  /** @param {ArrayBuffer} data */
  #handleMessage(data) {
    this.#lastHeard = now();
    try {
      this.#session.handleMessage(new Uint8Array(data), this.#lastHeard);
    } catch (error) {
      return this.#handleClose(CLOSE.lost, String(error));
    }
    // A hidden tab's timers are slowed down, but its messages are not.
    this.#tick();
  }

  #tick() {
    if (now() - this.#lastHeard >= SILENCE_MAX_MS) return this.#handleClose(CLOSE.lost, "the edge has fallen silent");
    const due = now();
    while (this.#session.pollInput(due)) {
      const hasInputs = this.controls || this.welcome?.entity;
      if (hasInputs) isolate(() => this.#session.input(this.controls?.() ?? {}, now()));
    }
    this.#flush();
  }

  #flush() {
    const socket = this.#socket;
    if (!socket || socket.readyState !== socket.OPEN) return;
    const mayLeave = this.#session.isLive && this.#session.pendingActions === 0;
    if (this.#leaving && mayLeave && !this.#hasAskedToLeave) {
      this.#hasAskedToLeave = true;
      this.#session.command("engine.leave");
    }
    let message = this.#session.pollMessage(now());
    while (message) {
      socket.send(message);
      message = this.#session.pollMessage(now());
    }
    clearTimeout(this.#timer);
    const deadline = Math.min(this.#session.deadline, this.#lastHeard + SILENCE_MAX_MS);
    this.#timer = setTimeout(() => this.#tick(), Math.max(Math.ceil(deadline - now()), 0));
  }

  #dropSocket() {
    this.#attempt.abort();
    this.#socket?.close();
    this.#socket = undefined;
    clearTimeout(this.#timer);
    this.#session.handleDisconnect();
  }

  /** @type {(code: number, reason: string) => void} */
  #handleClose(code, reason) {
    const isTokenSpent = code === CLOSE.tokenExpired && typeof this.#options.token !== "function";
    if (FINAL_CLOSES.includes(code) || isTokenSpent) return this.#end(code, reason);
    this.#dropSocket();
    const backoffMs = Math.min(RETRY_FIRST_MS * 2 ** this.#failures, RETRY_MAX_MS);
    this.#failures++;
    // Jitter keeps the players of a restarted edge from all returning at once.
    const delayMs = requestedWaitMs(code, reason) + backoffMs * (0.5 + Math.random());
    this.#timer = setTimeout(() => this.#open(), delayMs);
    this.#emit("disconnected", { code, reason });
  }

  /** @type {(code: number, reason: string) => void} */
  #end(code, reason) {
    this.#dropSocket();
    const refusal = refusalIn(code, reason);
    this.#ended = Object.assign(new ClientError("closed", `closed with ${code}: ${reason}`), { closeCode: code, refusal });
    this.#session.handleEnd(this.#ended);
    this.#emit("closed", { code, reason, ...(refusal !== undefined && { refusal }), ...this.#ending });
  }
}
