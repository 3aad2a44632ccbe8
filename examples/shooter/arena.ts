// The map. It is the same when turned half way round, so neither team is better off.

import type { Hooks, Vector } from "../../games/roomd.js";

export const SIDE = 36;

/** The walls of one half, each as `[left, top, width, height]` in cells. */
const WALLS = [
  [8, 0, 1, 6],
  [0, 9, 5, 1],
  [8, 9, 6, 1],
  [8, 10, 1, 4],
  [17, 4, 2, 7],
  [24, 6, 7, 1],
  [24, 12, 2, 2],
  [30, 11, 1, 6],
  [14, 15, 2, 2],
];

const isInWall = (x: number, y: number) => WALLS.some(([left, top, width, height]) => x >= left && x < left + width && y >= top && y < top + height);

export const tileAt: Hooks["tileAt"] = ({ x, y }) => (isInWall(x, y) || isInWall(SIDE - 1 - x, SIDE - 1 - y) ? "wall" : "floor");

/** Somewhere in a team's corner. */
export function spawnPoint(team: string, random: () => number): Vector {
  const along = () => (team === "red" ? -1 : 1) * (SIDE / 2 - 1 - 5 * random());
  return [along(), 0, along()];
}
