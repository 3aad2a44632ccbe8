// Plays the room's sounds through Web Audio, and tells the room how long each clip is.

/** @import { Client } from "./connection.js" */

/** A game may name clips without end, so the cache starts afresh beyond this many. */
const CLIPS_MAX = 1024;
/** Beyond this many, the oldest sound is stopped. */
const SOUNDS_MAX = 256;

/** @typedef {{id: number, clip: string, pitch: number, volume: number, loop: boolean}} Sound */

/**
 * Gives a function that stops it all.
 * @param {Client} client
 * @param {(clip: string) => string | URL} urlOf Where a clip's file is.
 */
export function playSounds(client, urlOf = (clip) => clip, context = new AudioContext()) {
  /** @type {Map<string, Promise<AudioBuffer>>} */
  const clips = new Map();
  /** A sound whose clip is still loading has no source yet. @type {Map<number, AudioBufferSourceNode | undefined>} */
  const playing = new Map();
  /** The clips whose length this owner of the room has been told. */
  const reported = new Set();

  /** @param {string} clip */
  function load(clip) {
    if (clips.size >= CLIPS_MAX) {
      clips.clear();
      reported.clear();
    }
    const loading =
      clips.get(clip) ??
      fetch(urlOf(clip))
        .then((response) => response.arrayBuffer())
        .then((bytes) => context.decodeAudioData(bytes));
    clips.set(clip, loading);
    return loading;
  }

  /** @param {Sound} sound */
  async function play({ id, clip, pitch, volume, loop }) {
    if (playing.size >= SOUNDS_MAX) stop([...playing.keys()][0]);
    playing.set(id, undefined);
    const buffer = await load(clip);
    if (!reported.has(clip)) client.reportSoundDuration(clip, buffer.duration * 1000);
    if (client.stats.isLive) reported.add(clip);
    const wasStopped = !playing.has(id);
    const wasStarted = playing.get(id) !== undefined;
    if (wasStopped || wasStarted) return;
    // A browser holds audio back until the player touches the page, and would then play it all at once.
    if (context.state !== "running" && !loop) return stop(id);
    const source = new AudioBufferSourceNode(context, { buffer, loop, playbackRate: pitch });
    source.connect(new GainNode(context, { gain: volume })).connect(context.destination);
    source.onended = () => {
      if (playing.get(id) === source) playing.delete(id);
    };
    source.start();
    playing.set(id, source);
  }

  /** @param {number} id */
  function stop(id) {
    playing.get(id)?.stop();
    playing.delete(id);
  }

  /** After a welcome, the room sends its looping sounds again. */
  function reset() {
    for (const id of [...playing.keys()]) stop(id);
    reported.clear();
  }

  const gestures = new AbortController();
  for (const name of ["pointerdown", "keydown"]) addEventListener(name, () => context.resume(), { signal: gestures.signal });
  const cleanups = [
    client.on("event", ({ name, data }) => {
      if (name === "engine.soundStop") stop(data.id);
      if (name === "engine.sound") play(data).catch((error) => console.warn(`cannot play ${data.clip}:`, error));
    }),
    client.on("welcome", reset),
    client.on("closed", reset),
    () => gestures.abort(),
    reset,
  ];
  return () => {
    for (const cleanup of cleanups) cleanup();
  };
}
