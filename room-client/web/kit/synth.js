// Makes simple sounds in code, for a game that has no audio files yet.

/** A sound that starts at full strength clicks. */
const ATTACK_SECONDS = 0.004;
const SECONDS_MAX = 10;
const PEAK = 0.35;

/**
 * @typedef {object} Tone
 * @property {number} seconds Up to 10.
 * @property {[number, number]} hertz The pitch slides from the first to the second.
 * @property {number} [noise] From 0, a pure note, to 1, a hiss or a rumble around that pitch.
 * @property {boolean} [steady] It does not fade out, so that it can loop.
 */

/** @type {(tone: Tone, sampleRate: number) => Float32Array<ArrayBuffer>} */
export function synthesize({ seconds, hertz: [from, to], noise = 0, steady = false }, sampleRate) {
  if (!(seconds > 0 && seconds <= SECONDS_MAX)) throw new RangeError(`a tone lasts up to ${SECONDS_MAX} seconds, and this one ${seconds}`);
  if (!(from > 0 && to > 0)) throw new RangeError(`a tone needs two pitches above 0, and has ${from} and ${to}`);
  const samples = new Float32Array(Math.ceil(seconds * sampleRate));
  let angle = 0;
  let rumble = 0;
  for (let at = 0; at < samples.length; at++) {
    const share = at / samples.length;
    const step = (2 * Math.PI * from * (to / from) ** share) / sampleRate;
    angle += step;
    // White noise through a low-pass filter. The root makes up for the loudness that the filter takes.
    const follow = Math.min(step, 1);
    rumble += follow * ((2 * Math.random() - 1) / Math.sqrt(follow) - rumble);
    const loudness = steady ? 1 : Math.min(at / sampleRate / ATTACK_SECONDS, 1) * (1 - share) ** 2;
    samples[at] = PEAK * loudness * ((1 - noise) * Math.sin(angle) + noise * rumble);
  }
  return samples;
}
