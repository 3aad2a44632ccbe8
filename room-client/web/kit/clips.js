// Loads each clip once, and prepares its loop once.

/** @import { Tone } from "./synth.js" */
import { fetchAsset } from "./assets.js";
import { makeSeamless } from "./loop.js";
import { synthesize } from "./synth.js";

/** A game may name clips without end, so the one that was used longest ago is forgotten beyond this many. */
const CLIPS_MAX = 256;
/** A clip that has failed is not asked for again for this long. */
const RETRY_MS = 10_000;

/** Where a clip's file is, or how to make it. @typedef {string | URL | Tone} Clip */

export class Clips {
  #context;
  #find;
  /** @type {Map<string, Promise<AudioBuffer | undefined>>} */
  #loads = new Map();
  /** @type {WeakMap<AudioBuffer, AudioBuffer>} */
  #loops = new WeakMap();

  /**
   * @param {BaseAudioContext} context
   * @param {(name: string) => Clip} find
   */
  constructor(context, find) {
    this.#context = context;
    this.#find = find;
  }

  /** Gives nothing for a clip that cannot be loaded, and tells the console why. @param {string} name */
  load(name) {
    const load =
      this.#loads.get(name) ??
      this.#read(name).catch((error) => {
        console.warn(`the clip \`${name}\` cannot be played:`, error);
        setTimeout(() => this.#loads.delete(name), RETRY_MS);
        return undefined;
      });
    this.#loads.delete(name);
    this.#loads.set(name, load);
    const [oldest] = this.#loads.keys();
    if (this.#loads.size > CLIPS_MAX) this.#loads.delete(oldest);
    return load;
  }

  /** @param {AudioBuffer} clip */
  loopOf(clip) {
    const known = this.#loops.get(clip);
    if (known) return known;
    const channels = Array.from({ length: clip.numberOfChannels }, (_, channel) => clip.getChannelData(channel));
    const loop = this.#toBuffer(makeSeamless(channels, clip.sampleRate));
    this.#loops.set(clip, loop);
    return loop;
  }

  /** @param {string} name */
  async #read(name) {
    const clip = this.#find(name);
    const isFile = typeof clip === "string" || clip instanceof URL;
    if (!isFile) return this.#toBuffer([synthesize(clip, this.#context.sampleRate)]);
    const response = await fetchAsset(clip);
    return this.#context.decodeAudioData(await response.arrayBuffer());
  }

  /** @param {Float32Array<ArrayBuffer>[]} channels */
  #toBuffer(channels) {
    const buffer = this.#context.createBuffer(channels.length, channels[0].length, this.#context.sampleRate);
    channels.forEach((samples, channel) => buffer.copyToChannel(samples, channel));
    return buffer;
  }
}
