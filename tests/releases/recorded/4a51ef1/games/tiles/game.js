// An endless 2D world of lakes and woods, in which players dig and build.

/** @import { Hooks, Place } from "../roomd.js" */

export const apiVersion = 1;

const REACH = 6;

/** @type {Place} */
export const place = {
  viewDistance: 32,
  jumpSpeed: 0,
  terrain: {
    kind: "tilemap",
    tiles: {
      grass: { color: "#7fb069" },
      sand: { color: "#e6d3a3" },
      path: { color: "#b99a6b" },
      water: { color: "#4f8fc0", solid: true },
      tree: { color: "#2f6b45", solid: true },
      wall: { color: "#6b6f7a", solid: true },
    },
  },
};

/** @type {Hooks["tileAt"]} */
export function tileAt({ x, y }) {
  if (x * x + y * y < 64) return "grass";
  const height = Math.sin(x / 9 + 2 * Math.sin(y / 17)) + Math.sin(y / 11 + 2 * Math.cos(x / 23));
  if (height < -1.2) return "water";
  if (height < -0.9) return "sand";
  const scatter = Math.abs(Math.sin(x * 12.9898 + y * 78.233) * 43758.5453) % 1;
  return scatter < 0.02 + 0.15 * Math.max(0, height) ? "tree" : "grass";
}

/** @type {Hooks["onAction"]} */
export function onAction(player, name, args, room) {
  const { x, y } = args ?? {};
  if (!["build", "dig", "reset"].includes(name)) room.reject("unknown_action", `there is no action \`${name}\``);
  if (!Number.isInteger(x) || !Number.isInteger(y)) room.reject("bad_args", "x and y must be whole numbers");
  const [atX, , atZ] = player.character?.position ?? [0, 0, 0];
  if (Math.hypot(x + 0.5 - atX, y + 0.5 - atZ) > REACH) room.reject("too_far", `you reach ${REACH} cells`);

  if (name === "reset") room.resetTile(x, y);
  else room.setTile(x, y, name === "build" ? "wall" : "path");
}
