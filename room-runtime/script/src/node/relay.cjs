// Stands between a debugger and Node's inspector, on a thread that no breakpoint stops.
//
// Node says of each room's context that it is not the default one. Chrome's DevTools takes such code for a
// browser extension's: it hides the files, and never pauses in them. So we change that one word on its way.
"use strict";

const net = require("node:net");
const { Transform, pipeline } = require("node:stream");
const { workerData } = require("node:worker_threads");

/** The two are equally long, so the inspector's WebSocket frames, which have no mask, stay whole. */
const SAID = '"isDefault":false';
const PASSED_ON = '"isDefault":true ';

/** `listening` gets the port that is ours. @type {{port: number, inspectorPort: number, listening: Int32Array}} */
const { port, inspectorPort, listening } = workerData;

function newRewriter() {
  let held = "";
  return new Transform({
    transform(chunk, _, done) {
      const text = (held + chunk.toString("latin1")).replaceAll(SAID, PASSED_ON);
      // The words may go on in the next chunk. No message ends with a part of them.
      let heldLength = Math.min(SAID.length - 1, text.length);
      while (heldLength > 0 && !text.endsWith(SAID.slice(0, heldLength))) heldLength--;
      held = text.slice(text.length - heldLength);
      done(null, Buffer.from(text.slice(0, text.length - heldLength), "latin1"));
    },
  });
}

const server = net.createServer({ noDelay: true }, (client) => {
  const inspector = net.connect({ port: inspectorPort, host: "127.0.0.1", noDelay: true });
  // A pipeline closes both sockets when either ends or fails.
  pipeline(client, inspector, newRewriter(), client, () => {});
});
server.on("listening", () => {
  Atomics.store(listening, 0, /** @type {net.AddressInfo} */ (server.address()).port);
  Atomics.notify(listening, 0);
});
// If another instance has the port, any free one must do.
server.once("error", () => server.listen(0, "127.0.0.1"));
server.listen(port, "127.0.0.1");
