// The program of roomd's Node child. It loads games into contexts of their own, and runs their calls.
//
// It reads and writes its frames synchronously, and never yields to the event loop, so a call costs two
// system calls. `frames.rs` describes the frames.
"use strict";

const fs = require("node:fs");
const v8 = require("node:v8");
const vm = require("node:vm");

/** @typedef {{kind: number, game: number, numbers: Float64Array, names: string, text: string}} Frame */
/** @typedef {{name: string, source: string, cachedData?: Buffer}} Source */
/** @typedef {{context: vm.Context, sources: Map<string, Source>, modules: Map<string, vm.SourceTextModule>, side: any, entries: Record<string, Function>}} Game */

const NODE_MAJOR_MIN = 22;
const MAGIC = 0x726f6f6d;
const HEADER_BYTES = 24;
const TO_CHILD = { start: 1, call: 2, answer: 3, refusal: 4, drop: 5, nudge: 6 };
const FROM_CHILD = { ready: 0, returnedNothing: 1, returned: 2, threw: 3, request: 4, import: 5, step: 6, interrupted: 7, writes: 8 };
/** QuickJS runs these when a game first needs them. Here a module cannot run in the middle of a call. */
const LAZY_MODULES = ["state/tracker.js", "state/losses.js", "globals/clone.js", "globals/text.js", "globals/url.js", "globals/crypto.js"];
/** Each step of an import's promises crosses between a context's queue and ours. No import needs nearly as many. */
const SETTLE_ROUNDS_MAX = 100;
const ROUNDS_AFTER_IMPORT = 4;
const LEFT_JOBS_MS = 20;
const RELAY_START_MS = 3000;

// Frames.

let input = Buffer.allocUnsafeSlow(1 << 16);
let received = 0;
let output = Buffer.allocUnsafeSlow(1 << 16);

/** @type {<T>(io: () => T) => T} */
function despiteSignals(io) {
  for (;;) {
    try {
      return io();
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EINTR") throw error;
    }
  }
}

/** @param {number} read */
function handleRead(read) {
  if (read === 0) process.exit(0);
  received += read;
}

/** @param {number} bytes */
function receiveAtLeast(bytes) {
  if (input.length < bytes) input = Buffer.concat([input.subarray(0, received)], bytes);
  while (received < bytes) handleRead(despiteSignals(() => fs.readSync(0, input, received, input.length - received, null)));
}

/** @returns {Frame} */
function receive() {
  receiveAtLeast(HEADER_BYTES);
  if (input.readUInt32LE(0) !== MAGIC) throw new Error("roomd has sent something that is no frame");
  const namesAt = HEADER_BYTES + 8 * input.readUInt32LE(12);
  const textAt = namesAt + input.readUInt32LE(16);
  const end = textAt + input.readUInt32LE(20);
  receiveAtLeast(end);
  const frame = {
    kind: input.readUInt32LE(4),
    game: input.readUInt32LE(8),
    // This is a view, so it is good only until the next frame. roomd sends none before we have answered.
    numbers: new Float64Array(input.buffer, input.byteOffset + HEADER_BYTES, (namesAt - HEADER_BYTES) / 8),
    names: input.toString("utf8", namesAt, textAt),
    text: input.toString("utf8", textAt, end),
  };
  if (received > end) input.copyWithin(0, end, received);
  received -= end;
  return frame;
}

/** Sends a frame, with the writes that the running game has made since the last. @type {(kind: number, text?: string) => void} */
function send(kind, text = "") {
  const { numbers, names } = running?.side?.takeWrites() ?? { numbers: new Float64Array(), names: "" };
  const cursor = running?.side?.cursor[0] ?? 0;
  const bytesMax = HEADER_BYTES + numbers.byteLength + 3 * (names.length + text.length);
  if (output.length < bytesMax) output = Buffer.allocUnsafeSlow(bytesMax);
  new Float64Array(output.buffer, HEADER_BYTES, numbers.length).set(numbers);
  const namesAt = HEADER_BYTES + numbers.byteLength;
  const textAt = namesAt + output.write(names, namesAt);
  const end = textAt + output.write(text, textAt);
  [MAGIC, kind, cursor, numbers.length, textAt - namesAt, end - textAt].forEach((word, i) => output.writeUInt32LE(word, 4 * i));
  for (let sent = 0; sent < end; ) sent += despiteSignals(() => fs.writeSync(1, output, sent, end - sent));
}

/** Asks roomd in the middle of a call. @type {(kind: number, text: string) => {isRefused: boolean, text: string}} */
function ask(kind, text) {
  send(kind, text);
  let frame = receive();
  while (frame.kind === TO_CHILD.nudge) frame = receive();
  if (frame.numbers.length > 0) running?.side.update(frame.numbers, frame.names);
  return { isRefused: frame.kind === TO_CHILD.refusal, text: frame.text };
}

/** What a context cannot do by itself. `natives.js` builds on it. */
const host = {
  request: (/** @type {string} */ json) => ask(FROM_CHILD.request, json),
  step: () => send(FROM_CHILD.step),
  flush: () => send(FROM_CHILD.writes),
  now: () => performance.now(),
  encode: (/** @type {string} */ text, /** @type {BufferEncoding} */ encoding) => Buffer.from(text, encoding),
  decode: (/** @type {Uint8Array} */ bytes, /** @type {BufferEncoding} */ encoding) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString(encoding),
  areEqual: (/** @type {Uint8Array} */ a, /** @type {Uint8Array} */ b) => Buffer.compare(a, b) === 0,
};

// Promises.

/** Running any script in a context runs the jobs that are queued there. */
const runJobs = new vm.Script("");
/** This is the one way to hear of unhandled rejections without returning to the event loop. */
const runOwnJobs = () => void Reflect.get(process, "_tickCallback")();
/** @type {Map<Promise<unknown>, unknown>} */
const unhandled = new Map();
process.on("unhandledRejection", (reason, promise) => unhandled.set(promise, reason));
process.on("rejectionHandled", (promise) => unhandled.delete(promise));
let importsPending = 0;
/** After an import has ended, its outcome still takes some rounds to reach the game. */
let roundsOwed = 0;

/** Runs a game's promise jobs, and ours, until it waits for no import. @param {Game} game */
function settle(game) {
  for (let round = 0; round < SETTLE_ROUNDS_MAX; round++) {
    runJobs.runInContext(game.context);
    runOwnJobs();
    if (importsPending > 0) continue;
    if (roundsOwed === 0) return;
    roundsOwed--;
  }
  importsPending = 0;
}

/** The jobs that an interrupted hook has left must not run after its rollback. V8 drops all if one is stopped. @param {Game} game */
function endJobs(game) {
  try {
    runJobs.runInContext(game.context, { timeout: LEFT_JOBS_MS });
  } catch {
    // The call has failed already.
  }
  runOwnJobs();
}

// Modules.

/** Sources and compiled code, by program, and then by who imports what. @type {Map<number, Map<string, Source>>} */
const programs = new Map();

/** @type {(game: Game, base: string, specifier: string) => vm.SourceTextModule} */
function moduleFor(game, base, specifier) {
  const key = JSON.stringify([base, specifier]);
  let source = game.sources.get(key);
  if (!source) {
    const { isRefused, text } = ask(FROM_CHILD.import, key);
    if (isRefused) throw Object.assign(new Error(), JSON.parse(text));
    const answer = /** @type {Source} */ (JSON.parse(text));
    source = game.sources.get(answer.name) ?? answer;
    game.sources.set(key, source).set(source.name, source);
  }
  let module = game.modules.get(source.name);
  if (!module) {
    module = new vm.SourceTextModule(source.source, {
      identifier: source.name,
      context: game.context,
      cachedData: source.cachedData,
      importModuleDynamically: (specifier, referrer) => importModule(game, referrer.identifier, specifier),
    });
    source.cachedData ??= Reflect.get(module, "createCachedData").call(module);
    game.modules.set(source.name, module);
  }
  return module;
}

/** @type {(game: Game, base: string, specifier: string) => Promise<vm.SourceTextModule>} */
async function importModule(game, base, specifier) {
  importsPending++;
  try {
    const module = moduleFor(game, base, specifier);
    if (module.status === "unlinked") await module.link((specifier, referrer) => moduleFor(game, referrer.identifier, specifier));
    await module.evaluate();
    return module;
  } finally {
    importsPending--;
    roundsOwed = ROUNDS_AFTER_IMPORT;
  }
}

/** Runs a module to its end, and gives its exports. @type {(game: Game, name: string) => any} */
function load(game, name) {
  /** @type {(() => unknown) | undefined} */
  let outcome;
  importModule(game, "", name).then(
    (module) => (outcome = () => module.namespace),
    (error) =>
      (outcome = () => {
        throw error;
      }),
  );
  settle(game);
  if (!outcome) throw new Error("a top-level await never ends");
  return outcome();
}

// Games.

/** @type {Map<number, Game>} */
const games = new Map();
/** @type {Game | undefined} */
let running;
/** @type {number | null} */
let inspectPort = null;
/** It is set once the debugger's port is open. @type {string | undefined} */
let debuggerUrl;

/** @param {Frame} frame */
function start({ game: number, text }) {
  const order = JSON.parse(text);
  ({ inspectPort } = order);
  for (const program of programs.keys()) if (!order.programs.includes(program)) programs.delete(program);
  const sources = programs.get(order.program) ?? new Map();
  programs.set(order.program, sources);

  const heapBefore = v8.getHeapStatistics().used_heap_size;
  // Without the constant, each use of a global would be a call into C++.
  const context = vm.createContext(Reflect.get(vm.constants, "DONT_CONTEXTIFY"), { name: `roomd ${number}`, microtaskMode: "afterEvaluate" });
  /** @type {Game} */
  const game = { context, sources, modules: new Map(), side: null, entries: {} };
  running = game;
  const prelude = load(game, "roomd:main.js");
  const lazy = Object.fromEntries(LAZY_MODULES.map((path) => [path, load(game, `roomd:${path}`)]));
  game.side = load(game, "roomd:node/natives.js").connect(host, lazy, order.rules);
  prelude.install(game.side.natives);
  game.entries = prelude.bind(load(game, "./game.js"), order.kind, order.stateBytes);
  games.set(number, game);
  // A collection in between can make the difference anything.
  const heapBytes = Math.max(v8.getHeapStatistics().used_heap_size - heapBefore, 1 << 19);
  return JSON.stringify({ names: Object.keys(game.entries), heapBytes });
}

/** @param {Frame} frame */
function call({ game: number, numbers, names, text }) {
  const game = /** @type {Game} */ (games.get(number));
  running = game;
  const rest = game.side.beginCall(numbers, names);
  const [name, ...args] = JSON.parse(text);
  if (name === "setRoomId") openInspector(game);
  return game.entries[name](...args.map((/** @type {unknown} */ arg) => (arg === true ? rest : (arg ?? undefined))));
}

/** Only a process with a room opens the port, so a spare instance does not take it. @param {Game} game */
function openInspector(game) {
  if (inspectPort === null) return;
  debuggerUrl ??= startInspector(inspectPort);
  game.side.natives.request(JSON.stringify({ console: { level: "info", text: `a debugger can attach at ${debuggerUrl}` } }));
}

/** Gives the address for a debugger, which is that of `relay.cjs`. @param {number} port */
function startInspector(port) {
  const inspector = require("node:inspector");
  const { Worker } = require("node:worker_threads");
  inspector.open(0, "127.0.0.1");
  const url = new URL(String(inspector.url()));
  const listening = new Int32Array(new SharedArrayBuffer(4));
  const workerData = { port, inspectorPort: Number(url.port), listening };
  new Worker(String(process.env.ROOMD_RELAY), { eval: true, execArgv: [], name: "roomd's relay", workerData });
  if (Atomics.wait(listening, 0, 0, RELAY_START_MS) !== "timed-out") url.port = String(listening[0]);
  return url.href;
}

/** What `Thrown` in `failure.rs` reads. A script's getters may throw in turn. @param {any} thrown */
function describe(thrown) {
  /** @type {(read: () => unknown) => string | undefined} */
  const text = (read) => {
    try {
      const value = read();
      return typeof value === "string" ? value : undefined;
    } catch {
      return undefined;
    }
  };
  const [message, refusalCode, stack] = ["message", "refusalCode", "stack"].map((key) => text(() => thrown[key]));
  return JSON.stringify({ shown: text(() => String(thrown)), message, refusalCode, stack });
}

/** @param {Frame} frame */
function handle(frame) {
  if (frame.kind === TO_CHILD.drop) games.delete(frame.game);
  if (frame.kind !== TO_CHILD.start && frame.kind !== TO_CHILD.call) return;

  const thrown = [];
  let result;
  try {
    result = frame.kind === TO_CHILD.start ? start(frame) : call(frame);
  } catch (error) {
    thrown.push(error);
  }
  if (running) settle(running);
  if (unhandled.size > 0) thrown.push(...unhandled.values());
  unhandled.clear();
  if (thrown.length > 0) send(FROM_CHILD.threw, describe(thrown[0]));
  else if (typeof result === "string") send(FROM_CHILD.returned, result);
  else send(FROM_CHILD.returnedNothing);
  running = undefined;
}

/** A debugger is served from the event loop, so with one we wait there. */
function serveWithDebugger() {
  while (received > 0) handle(receive());
  fs.read(0, input, 0, input.length, null, (error, read) => {
    handleRead(error ? 0 : read);
    serveWithDebugger();
  });
}

/** V8 ends a script on SIGINT, if it was started so. We start one that runs all calls, so a call pays nothing for that. */
function serve() {
  let last = FROM_CHILD.ready;
  Reflect.set(globalThis, "serveCalls", () => {
    send(last);
    running = undefined;
    while (!debuggerUrl) handle(receive());
  });
  while (!debuggerUrl) {
    try {
      vm.runInThisContext("serveCalls()", { breakOnSigint: true });
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "ERR_SCRIPT_EXECUTION_INTERRUPTED") throw error;
      last = FROM_CHILD.interrupted;
      if (running) endJobs(running);
      received = 0;
      importsPending = 0;
      unhandled.clear();
    }
  }
  serveWithDebugger();
}

if (parseInt(process.versions.node) < NODE_MAJOR_MIN) {
  console.error(`Error: \`node\` on the PATH is ${process.version}, and roomd needs ${NODE_MAJOR_MIN} or later`);
  process.exit(1);
}
serve();
