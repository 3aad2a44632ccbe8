// The swarm workload for roomd: 16 players, and 200 enemies whose steering is the room's main cost.

import { ENEMIES, HEALTH, startOf, steer } from "./steering.js";

export const apiVersion = 2;
export const place = { terrain: { kind: "heightfield" }, maxPlayers: 16, viewDistance: 1e6 };

export function onCreate(room) {
  for (let index = 0; index < ENEMIES; index++) room.spawn({ enemy: true, hp: HEALTH, position: startOf(index) });
}

export function onTick(room, dt) {
  const enemies = room.objects("enemy");
  const players = room.players.map(({ character }) => character.position);
  steer(enemies.map(({ position }) => position), players, dt, (index, x, z, isHurt) => {
    const enemy = enemies[index];
    enemy.position = [x, 0, z];
    if (isHurt) enemy.set("hp", enemy.get("hp") - 1 || HEALTH);
  });
}
