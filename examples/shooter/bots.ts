// Fighters without a player. They move by the same step as players, and know only what they can see.

import type { Behaviour, GameObject, Room } from "../../games/roomd.js";
import { SIDE } from "./arena.ts";
import { SIGHT_METRES, TEAMS, type State, enlist, teamOf } from "./fighters.ts";
import { shoot } from "./gun.ts";

/** A bot thinks this often, and so is this slow to shoot. */
const THINK_MS = 500;
/** How far beside its target it may aim, in metres. */
const SPREAD = 1.2;

interface Brain {
  thinksAt: number;
  /** Where it stood when it last thought. */
  stoodAt: [number, number];
  goal: [number, number];
  hadTarget: boolean;
}

/** Adds or removes bots until each team has its size. */
export function fillTeams(room: Room<State>) {
  for (const team of TEAMS) {
    const fighters = room.objects("sight").filter((fighter) => teamOf(fighter) === team);
    const surplus = fighters.length - room.state.teamSize;
    for (const spare of fighters.filter((fighter) => !fighter.player).slice(0, Math.max(surplus, 0))) spare.remove();
    for (let added = 0; added < -surplus; added++) {
      const brain: Brain = { thinksAt: 0, stoodAt: [0, 0], goal: [0, 0], hadTarget: false };
      enlist(room.spawnCharacter({ behaviours: ["bot"], brain }), team, `a ${team} bot`, room);
    }
  }
}

function think(self: GameObject, { stoodAt, goal, hadTarget }: Brain, room: Room<State>): Brain {
  const [x, , z] = self.position;
  const within = (metres: number) => (2 * room.random() - 1) * metres;
  const target = room.near(self.position, SIGHT_METRES, "sight").find((other) => teamOf(other) !== teamOf(self) && room.canSee(self, other));
  if (target && hadTarget) shoot(self, [target.position[0] + within(SPREAD), target.position[2] + within(SPREAD)], room.tick, room);

  // One that has arrived, or is stuck at a wall, goes somewhere else.
  const hasStopped = Math.hypot(x - stoodAt[0], z - stoodAt[1]) < 1;
  return {
    thinksAt: room.time + THINK_MS,
    stoodAt: [x, z],
    goal: hasStopped ? [within(SIDE / 2), within(SIDE / 2)] : goal,
    hadTarget: target !== undefined,
  };
}

export const bot: Behaviour<State> = {
  onTick(self, room) {
    // Bots alone must not play a match to its end.
    if (!room.players.some((player) => player.connected)) return;
    if (room.time >= self.get("brain.thinksAt")) self.set("brain", think(self, self.get("brain"), room));
    const [x, , z] = self.position;
    const [goalX, goalZ] = self.get("brain.goal");
    room.drive(self, { move: [goalX - x, goalZ - z], yaw: Math.atan2(goalX - x, goalZ - z) });
  },
};
