// The game's backend: it keeps results, reminds players of their turns, and arranges games.
//
// It has no logins, so it listens only on loopback. A file stands in for a database.

import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { call, idOf, makeRoom } from "./rooms.js";

/** @import { IncomingMessage } from "node:http" */
/** @import { AddressInfo } from "node:net" */

const { PORT = "7800", WEBHOOK_SECRET = "whsec_b25seSBmb3IgdHJ5aW5nIHRoZSBleGFtcGxl" } = process.env;
const { RESULTS_FILE = join(tmpdir(), "correspondence-results.jsonl") } = process.env;

const verifier = new Webhook(WEBHOOK_SECRET);
/** One for each webhook's id. @type {{ id: string }[]} */
const results = existsSync(RESULTS_FILE) ? readFileSync(RESULTS_FILE, "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line)) : [];

/** @type {(id: string, message: any) => void} */
function takeWebhook(id, { type, timestamp, roomId, data }) {
  if (type === "turn.began") console.log(`${data.player} is to move in ${roomId}, by ${new Date(data.deadline).toISOString()}`);
  // A webhook may come twice, with the same id. It is stored before it is answered, or it could be lost.
  if (type === "room.closed" && !results.some((known) => known.id === id)) {
    const result = { id, roomId, endedAt: timestamp, ...data };
    appendFileSync(RESULTS_FILE, `${JSON.stringify(result)}\n`, { flush: true });
    results.push(result);
    console.log(`${roomId} has ended: ${JSON.stringify(data)}`);
  }
}

/** @type {(request: IncomingMessage) => Promise<{ status: number, answer: unknown }>} */
async function route(request) {
  const url = new URL(request.url ?? "", "http://backend");
  const headers = /** @type {Record<string, string>} */ (request.headers);
  switch (`${request.method} ${url.pathname}`) {
    case "POST /webhooks":
      // The signature is over the body as it came, so nothing may parse that first.
      takeWebhook(headers["webhook-id"], verifier.verify(await text(request), headers));
      return { status: 200, answer: {} };
    case "POST /games": {
      const { players, moveMs } = JSON.parse(await text(request));
      return makeRoom(randomUUID(), { players, moveMs });
    }
    case "GET /results":
      return { status: 200, answer: { results } };
    case "GET /rating":
      return call(idOf("profile", url.searchParams.get("player") ?? ""), "read");
    default:
      return { status: 404, answer: { error: "there is no such route" } };
  }
}

const server = createServer(async (request, response) => {
  // After any of these statuses, roomd sends a webhook again.
  const refuse = (/** @type {unknown} */ error) => {
    const status = error instanceof WebhookVerificationError ? 401 : error instanceof SyntaxError ? 400 : 500;
    return { status, answer: { error: String(error) } };
  };
  const { status, answer } = await route(request).catch(refuse);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(answer));
});
server.listen(Number(PORT), "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}`);
});
