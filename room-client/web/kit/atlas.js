// A sheet of sprites that are drawn in code, once, a frame at a time.

/** Any phone takes a canvas or a texture of this size. */
const SIDE_PIXELS_MAX = 4096;
/** Each frame's edge is repeated this far around it, so that scaling shows neither a neighbour nor a seam. */
const GUTTER = 1;
const FPS_DEFAULT = 8;

/**
 * @typedef {object} Animation
 * @property {(pen: CanvasRenderingContext2D, at: {frame: number, phase: number}) => unknown} draw
 *   Paints one frame on a clean canvas of `frameSize`. `phase` is `frame / frames`.
 * @property {number} [frames] 1 unless given.
 * @property {number} [fps] 8 unless given.
 * @property {boolean} [loop] With `false` it stays on its last frame.
 */

/** @typedef {{first: number, frames: number, fps: number, loop: boolean}} Strip Where an animation's frames are in the grid. */

/** @type {(width: number, height: number) => CanvasRenderingContext2D} */
function makePen(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/** @type {(what: string, value: unknown) => void} */
function requireCount(what, value) {
  if (!Number.isInteger(value) || Number(value) < 1) throw new RangeError(`${what} must be a whole number from 1 up, and is ${value}`);
}

export class Atlas {
  /** @type {Map<string, Strip>} */
  animations = new Map();
  #frameSize;

  /** @param {{frameSize: [number, number], animations: Record<string, Animation>}} options The grid follows from these. */
  constructor({ frameSize, animations }) {
    requireCount("a frame's width", frameSize?.[0]);
    requireCount("a frame's height", frameSize?.[1]);
    this.#frameSize = frameSize;
    let count = 0;
    for (const [name, { frames = 1, fps = FPS_DEFAULT, loop = true }] of Object.entries(animations)) {
      requireCount(`\`frames\` of \`${name}\``, frames);
      if (!(fps > 0 && fps < Infinity)) throw new RangeError(`\`fps\` of \`${name}\` must be a number above 0, and is ${fps}`);
      this.animations.set(name, { first: count, frames, fps, loop });
      count += frames;
    }
    requireCount("the number of animations", this.animations.size);

    const [cellWidth, cellHeight] = frameSize.map((side) => side + 2 * GUTTER);
    this.columns = Math.min(count, Math.floor(SIDE_PIXELS_MAX / cellWidth));
    this.rows = Math.ceil(count / this.columns);
    if (this.rows * cellHeight > SIDE_PIXELS_MAX) {
      throw new RangeError(`${count} frames of ${frameSize.join(" by ")} do not fit in a sheet of ${SIDE_PIXELS_MAX} by ${SIDE_PIXELS_MAX}`);
    }
    const sheet = makePen(this.columns * cellWidth, this.rows * cellHeight);
    this.canvas = sheet.canvas;
    this.#paint(sheet, animations);
  }

  /**
   * Where in `canvas` the frame is that an animation shows after so many seconds.
   * @param {string} name
   * @returns {[x: number, y: number, width: number, height: number]}
   */
  frameAt(name, seconds = 0) {
    const strip = this.animations.get(name);
    if (!strip) throw new RangeError(`the atlas has no \`${name}\`; it has ${[...this.animations.keys()].join(", ")}`);
    const played = Math.floor(Math.max(seconds, 0) * strip.fps);
    const frame = strip.loop ? played % strip.frames : Math.min(played, strip.frames - 1);
    return [...this.#cornerOf(strip.first + frame), ...this.#frameSize];
  }

  /**
   * Draws that frame into a box.
   * @type {(pen: CanvasRenderingContext2D, name: string, seconds: number, box: [x: number, y: number, width: number, height: number]) => void}
   */
  draw(pen, name, seconds, box) {
    pen.drawImage(this.canvas, ...this.frameAt(name, seconds), ...box);
  }

  /** @type {(index: number) => [number, number]} */
  #cornerOf(index) {
    const [width, height] = this.#frameSize;
    const column = index % this.columns;
    const row = Math.floor(index / this.columns);
    return [column * (width + 2 * GUTTER) + GUTTER, row * (height + 2 * GUTTER) + GUTTER];
  }

  /** @type {(sheet: CanvasRenderingContext2D, animations: Record<string, Animation>) => void} */
  #paint(sheet, animations) {
    const [width, height] = this.#frameSize;
    const pen = makePen(width, height);
    sheet.imageSmoothingEnabled = false;
    for (const [name, { first, frames }] of this.animations) {
      for (let frame = 0; frame < frames; frame++) {
        pen.reset();
        try {
          const result = animations[name].draw(pen, { frame, phase: frame / frames });
          if (result instanceof Promise) throw new TypeError("`draw` must not be async");
        } catch (cause) {
          throw new Error(`frame ${frame} of \`${name}\` cannot be drawn: ${cause}`, { cause });
        }
        const [x, y] = this.#cornerOf(first + frame);
        // A stretched copy fills the gutter, and the true one replaces its middle.
        sheet.drawImage(pen.canvas, x - GUTTER, y - GUTTER, width + 2 * GUTTER, height + 2 * GUTTER);
        sheet.clearRect(x, y, width, height);
        sheet.drawImage(pen.canvas, x, y);
      }
    }
  }
}
