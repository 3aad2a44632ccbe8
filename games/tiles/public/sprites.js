// Every picture of the game, drawn in code into one atlas.

/** @import { Animation } from "roomd-client/kit" */
import { Atlas } from "roomd-client/kit";

/** Each sprite is this many dots wide and high. */
export const DOTS = 16;
/** Cells of one kind differ a little, so that a meadow shows no grid. */
export const VARIANTS = 4;

/** @typedef {CanvasRenderingContext2D} Pen */

/** @type {(pen: Pen, color: string, ...boxes: [x: number, y: number, width: number, height: number][]) => void} */
function fill(pen, color, ...boxes) {
  pen.fillStyle = color;
  for (const box of boxes) pen.fillRect(...box);
}

/** A flat colour with a few specks. Its frames are its variants. @type {(color: string, speck: string, height: number) => Animation} */
const speckled = (color, speck, height) => ({
  frames: VARIANTS,
  fps: 1,
  draw(pen, { frame }) {
    fill(pen, color, [0, 0, DOTS, DOTS]);
    for (let at = 0; at <= frame; at++) fill(pen, speck, [(3 + 5 * frame + 7 * at) % 15, (2 + 3 * frame + 11 * at) % 14, 1, height]);
  },
});

/** It faces right. @type {(coat: string, isWalking: boolean) => Animation} */
const person = (coat, isWalking) => ({
  frames: isWalking ? 4 : 1,
  draw(pen, { frame }) {
    const step = [0, 1, 0, -1][frame];
    const bob = -Math.abs(step);
    fill(pen, "#0003", [4, 14, 8, 2]);
    fill(pen, "#26303f", [5 + step, 11, 2, 4], [9 - step, 11, 2, 4]);
    fill(pen, coat, [4, 7 + bob, 8, 5]);
    fill(pen, "#f7d3ae", [5, 2 + bob, 6, 5], [3, 9 + step, 1, 2], [12, 9 - step, 1, 2]);
    fill(pen, "#4a3222", [5, 1 + bob, 6, 2], [5, 3 + bob, 1, 2], [7, 4 + bob, 1, 1], [9, 4 + bob, 1, 1]);
  },
});

/** The colours are the room's. @param {Record<string, {color?: string}>} kinds */
export function makeSprites(kinds) {
  const colorOf = (/** @type {string} */ name) => kinds[name]?.color ?? "gray";
  // A kind of cell that the room has added gets a plain picture.
  const plain = Object.keys(kinds).map((name) => [name, speckled(colorOf(name), "#0002", 1)]);
  /** @type {Record<string, Animation>} */
  const animations = {
    ...Object.fromEntries(plain),
    grass: speckled(colorOf("grass"), "#0002", 2),
    water: {
      frames: 8,
      fps: 4,
      draw(pen, { phase }) {
        const drift = Math.round(2 * Math.sin(2 * Math.PI * phase));
        fill(pen, colorOf("water"), [0, 0, DOTS, DOTS]);
        fill(pen, "#fff4", [3 + drift, 4, 4, 1], [9 - drift, 11, 4, 1]);
      },
    },
    tree: {
      frames: 2,
      fps: 1,
      draw(pen, { frame }) {
        fill(pen, colorOf("grass"), [0, 0, DOTS, DOTS]);
        fill(pen, "#0002", [3, 13, 10, 3]);
        fill(pen, "#76533a", [7, 11, 2, 4]);
        fill(pen, colorOf("tree"), [1, 6, 14, 5], [3, 11, 10, 1], [2 + frame, 3, 11, 3], [5 + frame, 1, 6, 2]);
        fill(pen, "#fff2", [4 + frame, 3, 4, 2], [3, 7, 3, 1]);
      },
    },
    wall: {
      draw(pen) {
        fill(pen, colorOf("wall"), [0, 0, DOTS, DOTS]);
        fill(pen, "#0004", [0, 5, DOTS, 1], [0, 11, DOTS, 5], [4, 0, 1, 5], [11, 6, 1, 5]);
      },
    },
    "own standing": person("#e8590c", false),
    "own walking": person("#e8590c", true),
    "other standing": person("#5f3dc4", false),
    "other walking": person("#5f3dc4", true),
  };
  return new Atlas({ frameSize: [DOTS, DOTS], animations });
}
