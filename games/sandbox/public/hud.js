// The room's name, its figures, and its news.

/** @import { Client } from "roomd-client" */
import { byId, inviteFrom, say } from "roomd-client/kit";

const REFRESH_MS = 250;

/** @param {Client} client */
function showFigures({ stats, entities, board }) {
  const texts = {
    "round-trip": stats.roundTripMs === undefined ? "–" : `${Math.round(stats.roundTripMs)} ms`,
    corrections: stats.corrections,
    epoch: stats.epoch ?? "–",
    players: [...entities.values()].filter((entity) => entity.player).length,
    tiles: board.size,
  };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = String(text);
}

/** @param {Client} client */
export function showHud(client) {
  inviteFrom(byId("invite"));
  let lastEpoch = 0;
  client.on("welcome", ({ roomId, epoch }) => {
    byId("room").textContent = `/ ${roomId}`;
    if (lastEpoch && epoch !== lastEpoch) say("The room has moved to another process, with all that was saved");
    lastEpoch = epoch;
  });
  client.on("event", ({ name, data }) => name === "rolled" && say(`${data.playerId} rolled a ${data.face}`));
  setInterval(() => showFigures(client), REFRESH_MS);
}
