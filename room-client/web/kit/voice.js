// One sound that is playing, as Web Audio's nodes.

/** A sound within this many metres is at full gain. Beyond, its gain halves each time the distance doubles. */
const FULL_GAIN_METRES = 4;
/** A change that is eased over about this long does not click. */
const EASE_SECONDS = 0.015;

export class Voice {
  #source;
  #gain;
  #panner;
  #volume;

  /**
   * @param {AudioNode} output
   * @param {AudioBuffer} buffer
   * @param {{pitch: number, volume: number, loop: boolean}} options
   * @param {number[] | undefined} place Where it is heard, unless it has no place.
   * @param {() => void} onEnded
   */
  constructor(output, buffer, { pitch, volume, loop }, place, onEnded) {
    const { context } = output;
    this.#volume = volume;
    this.#source = new AudioBufferSourceNode(context, { buffer, loop, playbackRate: pitch });
    this.#gain = new GainNode(context, { gain: loop ? 0 : volume });
    this.#source.connect(this.#gain);
    if (place) {
      const [positionX, positionY, positionZ] = place;
      this.#panner = new PannerNode(context, { refDistance: FULL_GAIN_METRES, positionX, positionY, positionZ });
      this.#gain.connect(this.#panner);
    }
    const last = this.#panner ?? this.#gain;
    last.connect(output);
    this.#source.onended = () => {
      last.disconnect();
      onEnded();
    };
    this.#source.start();
    // A loop begins in the middle of its wave.
    if (loop) this.setMuted(false);
  }

  /** @param {number[]} place */
  moveTo([x, y, z]) {
    if (!this.#panner) return;
    this.#panner.positionX.value = x;
    this.#panner.positionY.value = y;
    this.#panner.positionZ.value = z;
  }

  /** @param {boolean} isMuted */
  setMuted(isMuted) {
    this.#gain.gain.setTargetAtTime(isMuted ? 0 : this.#volume, this.#gain.context.currentTime, EASE_SECONDS);
  }

  stop() {
    this.setMuted(true);
    this.#source.stop(this.#source.context.currentTime + 7 * EASE_SECONDS);
  }
}
