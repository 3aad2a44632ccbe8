// The swarm workload's logic, which roomd's game and Colyseus's room both run.

export const ENEMIES = 200;
export const HEALTH = 100;
/** In metres a second. */
const SPEED = 3;
/** Enemies nearer to each other than a metre push apart this hard. */
const REPULSION = 0.3;
/** An enemy this near to its prey loses a point of health in each tick. */
const REACH = 4;

/** @type {(index: number) => [number, number, number]} */
export const startOf = (index) => [30 * Math.sin(index), 0, 30 * Math.cos(1.3 * index)];

/**
 * Every enemy heads for the nearest player, and away from all enemies that crowd it.
 * @type {(enemies: number[][], players: number[][], dt: number, moved: (index: number, x: number, z: number, isHurt: boolean) => void) => void}
 */
export function steer(enemies, players, dt, moved) {
  if (players.length === 0) return;
  for (let index = 0; index < enemies.length; index++) {
    const x = enemies[index][0];
    const z = enemies[index][2];
    let prey = players[0];
    let preySquared = Infinity;
    for (const player of players) {
      const squared = (player[0] - x) ** 2 + (player[2] - z) ** 2;
      if (squared < preySquared) {
        preySquared = squared;
        prey = player;
      }
    }
    const distance = Math.sqrt(preySquared) || 1;
    let headingX = (prey[0] - x) / distance;
    let headingZ = (prey[2] - z) / distance;
    for (let other = 0; other < enemies.length; other++) {
      const awayX = x - enemies[other][0];
      const awayZ = z - enemies[other][2];
      const squared = awayX * awayX + awayZ * awayZ;
      if (squared > 0 && squared < 1) {
        headingX += (REPULSION * awayX) / squared;
        headingZ += (REPULSION * awayZ) / squared;
      }
    }
    moved(index, x + headingX * SPEED * dt, z + headingZ * SPEED * dt, distance < REACH);
  }
}
