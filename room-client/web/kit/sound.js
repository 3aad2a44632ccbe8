// Plays the room's sounds and the page's own: decides when each starts, and keeps it on its object.

/** @import { Client } from "../client.js" */
/** @import { Clip } from "./clips.js" */
/** @import { Listener } from "./listener.js" */
import { Clips } from "./clips.js";
import { asHeardBy } from "./listener.js";
import { Voice } from "./voice.js";

/** Beyond this many, the oldest one-shot is stopped, or else the oldest loop. */
const SOUNDS_MAX = 128;
/** A one-shot whose clip takes longer than this to load would no longer match what the player sees. */
const LATE_MS_MAX = 1000;
/** A sound may arrive a tick before its object does. */
const OBJECT_WAIT_MS = 200;
/** Where a one-shot is heard whose object is out of view. */
const FAR_AHEAD = [0, 0, -40];
/** After a welcome the room names its loops again. One that it has not named by now has been stopped. */
const LOOP_GRACE_MS = 1000;
/** Audio takes a moment to start, and the tap that starts it may make a sound itself. */
const RESUME_MS = 300;
const REPORTS_MAX = 1024;
/** Browsers differ in which of these lets audio start. */
const GESTURES = ["pointerdown", "pointerup", "touchend", "keydown"];

/**
 * @typedef {object} PlayOptions
 * @property {number} [pitch]
 * @property {number} [volume]
 * @property {boolean} [loop]
 * @property {string | null} [object] The id of an entity that it follows.
 * @property {number[]} [position] Where it is, if it has no object. With neither it has no place, like music.
 */

/**
 * @typedef {object} Playing
 * @property {string} clip
 * @property {PlayOptions & {pitch: number, volume: number, loop: boolean}} options
 * @property {number} dueAt
 * @property {AudioBuffer} [buffer]
 * @property {Voice} [voice]
 * @property {boolean} [isMuted]
 * @property {boolean} [isUnconfirmed] It is from before the last welcome.
 */

export class Sound {
  #client;
  #clips;
  /** The room's have numbers as their keys. @type {Map<number | symbol, Playing>} */
  #sounds = new Map();
  /** It is set once the scene shows. @type {Listener | undefined} */
  #listener;
  #tappedAt = -Infinity;
  #readyAt = Infinity;
  /** The clips whose length this owner of the room has been told. @type {Set<string>} */
  #reported = new Set();

  /**
   * @param {Client} client
   * @param {Record<string, Clip> | ((name: string) => Clip)} clips A name that is not listed is taken as a URL.
   * @param {BaseAudioContext} context
   */
  constructor(client, clips = {}, context = new AudioContext()) {
    this.#client = client;
    const listed = new Map(Object.entries(clips));
    this.#clips = new Clips(context, typeof clips === "function" ? clips : (name) => listed.get(name) ?? name);
    for (const name of listed.keys()) this.#clips.load(name);
    /** Every sound goes through this, so its gain is the page's volume. */
    this.output = new GainNode(context);
    this.output.connect(context.destination);

    for (const gesture of GESTURES) addEventListener(gesture, () => this.#handleGesture(), { capture: true });
    client.on("event", ({ name, data }) => {
      if (name === "engine.sound") this.#handleRoomSound(data);
      if (name === "engine.soundStop") this.#stop(data.id);
    });
    client.on("welcome", () => this.#handleWelcome());
    client.on("ready", () => (this.#readyAt = performance.now()));
    client.on("closed", () => {
      for (const [key, { options }] of this.#sounds) if (options.loop) this.#stop(key);
    });
  }

  /**
   * Call it with each frame that shows the scene. Nothing is heard before the first.
   * @param {Required<Listener>} [camera] In 3D. Without it, the listener is on the player's character.
   */
  update(camera) {
    this.#listener = camera ?? { position: this.#client.pose()?.position ?? this.#listener?.position ?? [0, 0, 0] };
    for (const key of this.#sounds.keys()) this.#refresh(key);
  }

  /** Plays a sound on this page alone, and gives a function that stops it. @type {(clip: string, options?: PlayOptions) => () => void} */
  play(clip, options = {}) {
    const key = Symbol(clip);
    this.#add(key, clip, options);
    return () => this.#stop(key);
  }

  get #isAudible() {
    const { context } = this.output;
    // A phone suspends audio again, as for a call.
    const isSuspended = context instanceof AudioContext && context.state !== "running";
    const isResuming = performance.now() - this.#tappedAt < RESUME_MS;
    return this.#listener !== undefined && (!isSuspended || isResuming);
  }

  #handleGesture() {
    this.#tappedAt = performance.now();
    const { context } = this.output;
    if (context instanceof AudioContext && context.state !== "running") context.resume();
  }

  #handleWelcome() {
    this.#reported.clear();
    this.#readyAt = Infinity;
    // The room's loops play on through a move, which is how the player does not hear one.
    for (const [key, sound] of this.#sounds) sound.isUnconfirmed = typeof key === "number" && sound.options.loop;
  }

  /** @param {PlayOptions & {id: number, clip: string}} sound */
  async #handleRoomSound({ id, clip, ...options }) {
    const known = this.#sounds.get(id);
    const goesOn = known?.options.loop && options.loop && known.clip === clip && known.options.object === options.object;
    if (goesOn) known.isUnconfirmed = false;
    else this.#add(id, clip, options);

    // The room needs the length for `onSoundEnd`, even if this page does not play it.
    const buffer = await this.#clips.load(clip);
    if (!buffer || this.#reported.has(clip) || !this.#client.stats.isLive) return;
    if (this.#reported.size >= REPORTS_MAX) this.#reported.clear();
    this.#reported.add(clip);
    this.#client.reportSoundDuration(clip, 1000 * buffer.duration);
  }

  /** @type {(key: number | symbol, clip: string, options: PlayOptions) => Promise<void>} */
  async #add(key, clip, { pitch = 1, volume = 1, loop = false, object, position }) {
    this.#stop(key);
    // Otherwise they would all be heard at once, later.
    if (!loop && !this.#isAudible) return;
    if (this.#sounds.size >= SOUNDS_MAX) {
      const all = [...this.#sounds];
      const [oldest] = all.find(([, { options }]) => !options.loop) ?? all[0];
      this.#stop(oldest);
    }
    // The object may be removed with the next state.
    const start = object ? this.#client.pose(object)?.position : position;
    /** @type {Playing} */
    const sound = { clip, options: { pitch, volume, loop, object, position: start }, dueAt: performance.now() };
    this.#sounds.set(key, sound);
    sound.buffer = await this.#clips.load(clip);
    if (this.#sounds.get(key) !== sound) return;
    if (sound.buffer) this.#refresh(key);
    else this.#stop(key);
  }

  /** Starts a sound if it can start now, or moves it. @param {number | symbol} key */
  #refresh(key) {
    const sound = this.#sounds.get(key);
    if (!sound?.buffer || !this.#listener || !this.#isAudible) return;
    const { options, buffer, voice } = sound;
    const now = performance.now();
    if (sound.isUnconfirmed && now - this.#readyAt > LOOP_GRACE_MS) return this.#stop(key);

    const pose = options.object ? this.#client.pose(options.object) : undefined;
    options.position = pose?.position ?? options.position;
    const place = options.position && asHeardBy(this.#listener, options.position);
    const isOutOfView = Boolean(options.object) && !pose;
    if (voice) {
      if (place) voice.moveTo(place);
      const isMuted = options.loop && isOutOfView && this.#client.stats.isLive;
      if (isMuted !== Boolean(sound.isMuted)) voice.setMuted(isMuted);
      sound.isMuted = isMuted;
      return;
    }

    const lateMs = now - sound.dueAt;
    if (!options.loop && lateMs > LATE_MS_MAX) return this.#stop(key);
    const awaitsObject = isOutOfView && (options.loop || (!place && lateMs < OBJECT_WAIT_MS));
    if (awaitsObject) return;
    const forget = () => this.#sounds.get(key) === sound && this.#sounds.delete(key);
    const samples = options.loop ? this.#clips.loopOf(buffer) : buffer;
    sound.voice = new Voice(this.output, samples, options, place ?? (isOutOfView ? FAR_AHEAD : undefined), forget);
  }

  /** @param {number | symbol} key */
  #stop(key) {
    this.#sounds.get(key)?.voice?.stop();
    this.#sounds.delete(key);
  }
}
