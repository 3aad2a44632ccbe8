// The shooter's backend: it takes each match's result, and shows who has the most kills.
//
// It has no logins, so it listens only on loopback. A folder stands in for a database.

import { mkdirSync, readFileSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

/** @import { IncomingMessage } from "node:http" */

const { PORT = "7800", WEBHOOK_SECRET = "whsec_b25seSBmb3IgdHJ5aW5nIHRoZSBleGFtcGxl", RESULTS_DIR = join(tmpdir(), "shooter-results") } = process.env;

mkdirSync(RESULTS_DIR, { recursive: true });

/** A webhook may come twice, with the same id, and then replaces itself. @param {IncomingMessage} request */
async function keepResult(request) {
  const headers = /** @type {Record<string, string>} */ (request.headers);
  const { data } = /** @type {any} */ (new Webhook(WEBHOOK_SECRET).verify(await text(request), headers));
  const path = join(RESULTS_DIR, encodeURIComponent(headers["webhook-id"]));
  writeFileSync(`${path}.part`, JSON.stringify(data), { flush: true });
  renameSync(`${path}.part`, `${path}.json`);
  return {};
}

function readStandings() {
  const files = readdirSync(RESULTS_DIR).filter((name) => name.endsWith(".json"));
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const name of files) {
    const { kills } = JSON.parse(readFileSync(join(RESULTS_DIR, name), "utf8"));
    for (const [player, count] of Object.entries(kills)) totals.set(player, (totals.get(player) ?? 0) + count);
  }
  return { matches: files.length, kills: [...totals].sort((a, b) => b[1] - a[1]) };
}

createServer(async (request, response) => {
  try {
    const answer = request.method === "POST" ? await keepResult(request) : readStandings();
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
  } catch (error) {
    // After either status, roomd sends the webhook again.
    response.writeHead(error instanceof WebhookVerificationError ? 401 : 500).end(String(error));
  }
}).listen(Number(PORT), "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${PORT}`));
