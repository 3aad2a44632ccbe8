// Something to build with one key, for a player who has no slab at hand.

/** @import { NewTile, Vector } from "roomd-client" */

/** A tower whose stairs wind up to a roofed deck. @type {(base: Vector) => NewTile[]} */
export function towerAt([baseX, baseY, baseZ]) {
  /** @type {NewTile[]} */
  const tiles = [];
  /** @type {(asset: string, x: number, y: number, z: number) => void} */
  const put = (asset, x, y, z) => void tiles.push({ asset, position: [baseX + x + 0.5, baseY + y, baseZ + z + 0.5] });
  /** @type {(reach: number, visit: (x: number, z: number) => void) => void} */
  const square = (reach, visit) => {
    for (let x = -reach; x <= reach; x++) for (let z = -reach; z <= reach; z++) visit(x, z);
  };

  for (let y = -1; y < 3; y++) square(1, (x, z) => put("stone", x, y, z));
  square(1, (x, z) => put("wood", x, 3, z));
  const stairs = [[2, -2], [1, -2], [0, -2], [-1, -2], [-2, -2], [-2, -1], [-2, 0]];
  stairs.forEach(([x, z], step) => {
    for (let y = step / 2 - 1; y >= -1.5; y--) put("stone", x, y, z);
    put("wood", x, step / 2, z);
  });
  square(1, (x, z) => x && z && put("pillar", x * 1.2, 3.5, z * 1.2));
  square(2, (x, z) => put("wood", x, 6.5, z));
  square(1, (x, z) => put("brick", x, 7, z));
  put("brick", 0, 8, 0);
  return tiles;
}
