// What players and bots have in common: a team, health, and a score.

import type { GameObject, Room } from "../../games/roomd.js";
import { spawnPoint } from "./arena.ts";

export const TEAMS = ["red", "blue"] as const;
export type Team = (typeof TEAMS)[number];

export interface State {
  /** Bots fill each team up to this. */
  teamSize: number;
  killsToWin: number;
  score: Record<Team, number>;
  /** By player. */
  kills: Map<string, number>;
}

export const SIGHT_METRES = 18;
export const ROUNDS = 12;
const HEALTH = 100;
/** Longer than `place.rewindMs`, because a late shot still finds a fighter where they died. */
const SHIELD_MS = 1000;

export const teamOf = (fighter: GameObject): Team | undefined => fighter.get("sight.team");

export function enlist(fighter: GameObject, team: Team, name: string, room: Room<State>) {
  fighter.set({ name, sight: { team, range: SIGHT_METRES }, concealed: true });
  respawn(fighter, room);
}

function respawn(fighter: GameObject, room: Room<State>) {
  fighter.set({
    position: spawnPoint(teamOf(fighter)!, room.random),
    health: HEALTH,
    ammo: { rounds: ROUNDS, readyAt: 0 },
    motion: {},
    shieldedUntil: room.time + SHIELD_MS,
  });
}

export function hurt(target: GameObject, damage: number, shooter: GameObject, room: Room<State>) {
  const team = teamOf(shooter)!;
  if (teamOf(target) === team || room.time < target.get("shieldedUntil")) return;
  const left = target.get("health") - damage;
  target.player?.vignette(1 - left / HEALTH, "#d3202a", { decaySeconds: left > 0 ? 0.6 : 1.5 });
  if (left > 0) return target.set("health", left);

  const { score, kills, killsToWin } = room.state;
  score[team]++;
  if (shooter.player) kills.set(shooter.player.id, (kills.get(shooter.player.id) ?? 0) + 1);
  room.emit("killed", { who: target.get("name"), by: shooter.get("name") });
  respawn(target, room);
  // roomd posts the result to each endpoint that wants results, and keeps trying until one has taken it.
  if (score[team] >= killsToWin) room.close({ winner: team, score, kills: Object.fromEntries(kills) });
}
