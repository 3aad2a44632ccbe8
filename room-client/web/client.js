// The browser client for roomd rooms. `docs/clients.md` is its manual.

export { Client, connect } from "./client/connection.js";
export { ClientError } from "./client/errors.js";
export { lobby, quickMatch } from "./client/match.js";
export { Session } from "./client/session.js";
export { playSounds } from "./client/sounds.js";

/** @typedef {import("./client/types.js").Asset} Asset */
/** @typedef {import("./client/types.js").Chunk} Chunk */
/** @typedef {import("./client/types.js").Commit} Commit */
/** @typedef {import("./client/types.js").Controls} Controls */
/** @typedef {import("./client/types.js").Entity} Entity */
/** @typedef {import("./client/types.js").Events} Events */
/** @typedef {import("./client/match.js").ListedRoom} ListedRoom */
/** @typedef {import("./client/types.js").Move} Move */
/** @typedef {import("./client/types.js").NewTile} NewTile */
/** @typedef {import("./client/connection.js").Options} Options */
/** @typedef {import("./client/types.js").Place} Place */
/** @typedef {import("./client/types.js").Tile} Tile */
/** @typedef {import("./client/types.js").Vector} Vector */
/** @typedef {import("./client/types.js").Welcome} Welcome */
