// Makes a clip loop without a gap or a click.

/** -60 dBFS. */
const SILENCE = 0.001;
/** Encoders pad a clip by less than this. A longer silence is part of the sound. */
const TRIM_SECONDS_MAX = 0.06;
const CROSSFADE_SECONDS = 0.05;

/**
 * Trims the padding, and fades the end into the start. The result is shorter by both.
 * @type {(channels: Float32Array[], sampleRate: number) => Float32Array<ArrayBuffer>[]}
 */
export function makeSeamless(channels, sampleRate) {
  const { length } = channels[0];
  const isSilent = (/** @type {number} */ at) => channels.every((samples) => Math.abs(samples[at]) < SILENCE);
  // Something must be left of a clip that is short and silent.
  const trimMax = Math.min(Math.round(TRIM_SECONDS_MAX * sampleRate), Math.floor((length - 1) / 2));
  let start = 0;
  while (start < trimMax && isSilent(start)) start++;
  let end = length;
  while (length - end < trimMax && isSilent(end - 1)) end--;

  const fade = Math.min(Math.round(CROSSFADE_SECONDS * sampleRate), Math.floor((end - start) / 2));
  return channels.map((samples) => {
    const looped = samples.slice(start, end - fade);
    for (let at = 0; at < fade; at++) {
      // The squares of sine and cosine add up to 1, so the power stays level.
      const angle = ((at / fade) * Math.PI) / 2;
      looped[at] = looped[at] * Math.sin(angle) + samples[end - fade + at] * Math.cos(angle);
    }
    return looped;
  });
}
