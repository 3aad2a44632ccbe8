// A team shooter, seen from above. Red and blue fight until one has enough kills, and bots fill the empty places.

import type { Hooks, Place, Room } from "../../games/roomd.js";
import { SIDE } from "./arena.ts";
import { bot, fillTeams } from "./bots.ts";
import { TEAMS, type State, enlist, teamOf } from "./fighters.ts";
import { shoot } from "./gun.ts";

export const apiVersion = 2;

export { tileAt } from "./arena.ts";
// The page imports the same file, and predicts with it.
export { move } from "./public/move.js";

const TEAM_SIZE = 4;
const KILLS_TO_WIN = 20;

export const place: Place = {
  maxPlayers: 2 * TEAM_SIZE,
  terrain: { kind: "tilemap", size: [SIDE, SIDE], tiles: { floor: {}, wall: { solid: true } } },
  fog: true,
  // This is fair to round trips of up to about 250 ms.
  rewindMs: 350,
  // It also makes the room tell its result to its players.
  rejoinMs: 10_000,
  components: {
    health: { visible: "team" },
    ammo: { visible: "owner" },
    motion: { visible: "owner" },
    brain: { visible: "nobody" },
    shieldedUntil: { visible: "nobody" },
  },
};

export const behaviours = { bot };

export const onCreate: Hooks<State>["onCreate"] = (room, options, { trusted }) => {
  // Only the backend may change the rules.
  const { teamSize = TEAM_SIZE, killsToWin = KILLS_TO_WIN } = trusted ? options : {};
  room.state = { teamSize, killsToWin, score: { red: 0, blue: 0 }, kills: new Map() };
};

export const onJoin: Hooks<State>["onJoin"] = (player, room) => {
  const playersOf = (team: string) => room.players.filter(({ character }) => character && teamOf(character) === team).length;
  const [smaller] = TEAMS.toSorted((a, b) => playersOf(a) - playersOf(b));
  enlist(player.character!, smaller, player.id, room);
  fillTeams(room);
};

export const onLeave: Hooks<State>["onLeave"] = (player, room) => {
  player.character?.set("sight", null);
  fillTeams(room);
};

export const onInput: Hooks<State>["onInput"] = (player, { data, seenTick }, room) => {
  // A client may send anything.
  const aim: unknown = data?.fireAt;
  const isPoint = Array.isArray(aim) && aim.length === 2 && aim.every((part) => typeof part === "number" && Math.abs(part) <= SIDE);
  if (isPoint) shoot(player.character!, [aim[0], aim[1]], seenTick, room);
};

export const view = (_: unknown, { state: { score, killsToWin, kills } }: Room<State>) => ({ score, killsToWin, kills: [...kills] });

export const onErase: Hooks<State>["onErase"] = (playerId, room) => void room.state.kills.delete(playerId);
