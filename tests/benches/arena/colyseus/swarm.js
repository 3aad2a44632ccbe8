// The swarm workload for Colyseus. The benchmark copies `steering.js` beside this file.
import { schema, t } from "@colyseus/schema";
import { Arena, Player } from "./arena.js";
import { ENEMIES, HEALTH, startOf, steer } from "./steering.js";

const Enemy = schema({ x: t.float32(), y: t.float32(), z: t.float32(), hp: t.uint8() }, "Enemy");
const SwarmState = schema({ players: t.map(Player), enemies: t.array(Enemy) }, "SwarmState");

const positionOf = ({ x, y, z }) => [x, y, z];

export class Swarm extends Arena {
  state = new SwarmState();

  addProps() {
    for (let index = 0; index < ENEMIES; index++) {
      const [x, y, z] = startOf(index);
      this.state.enemies.push(new Enemy({ x, y, z, hp: HEALTH }));
    }
  }
  moveProps(dt) {
    const enemies = [...this.state.enemies];
    steer(enemies.map(positionOf), [...this.state.players.values()].map(positionOf), dt, (index, x, z, isHurt) => {
      const enemy = enemies[index];
      enemy.x = x;
      enemy.z = z;
      if (isHurt) enemy.hp = enemy.hp - 1 || HEALTH;
    });
  }
}
