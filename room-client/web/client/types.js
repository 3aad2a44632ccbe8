// The shapes of what a room sends and takes.

/** @typedef {[number, number, number]} Vector `[x, y, z]` in metres; y is up. */
/** @typedef {[number, number, number, number]} Quaternion `[x, y, z, w]`. */

/** @typedef {{size: Vector, offset: Vector}} TileBox A box that turns with its tile. The offset is that of the centre of its base. */
/** @typedef {{offset: Vector, rotation: number, seconds: number, curve: string | [number, number][]}} AssetState */

/**
 * @typedef {object} Asset
 * @property {Vector} size
 * @property {string} [color]
 * @property {{build?: TileBox, play?: TileBox}} [colliders]
 * @property {[number, number]} [pivot]
 * @property {Record<string, AssetState>} [states]
 */

/**
 * @typedef {object} Terrain
 * @property {"heightfield" | "tilemap"} kind
 * @property {[number, number]} [size] A tilemap's cells, centred on the origin.
 * @property {Record<string, {solid: boolean, color?: string}>} [tiles] A tilemap's kinds of cell.
 */

/**
 * @typedef {object} Place The game's `place`, with defaults filled in.
 * @property {number} tickRate
 * @property {Terrain} [terrain]
 * @property {Record<string, Asset>} assets
 * @property {string} editBoard
 * @property {number} viewDistance
 * @property {number} walkSpeed
 * @property {number} jumpSpeed
 * @property {number} gravity
 * @property {number} [rewindMs]
 * @property {boolean} [fog]
 * @property {true} [ownMove] Present if the game moves its characters with a `move` of its own.
 */

/** @typedef {{since: number, tiles: Tile[], removed: string[]}} BoardChanges What a board has missed since a commit. */

/**
 * @typedef {object} Welcome
 * @property {string} roomId
 * @property {string} playerId
 * @property {string} [entity] The player's character, in a place that has terrain.
 * @property {string} incarnation Changes when the room's history is cut.
 * @property {number} epoch Rises each time the room gets a new owner.
 * @property {number} tick
 * @property {number} tickRate
 * @property {string} gameVersion
 * @property {Place} place
 * @property {number} commit
 * @property {BoardChanges} [resume] Present if the board and the terrain have been kept through a move.
 * @property {number} lastAction
 * @property {number} maxPending
 * @property {{id: number, result?: any, code?: string, message?: string}[]} outcomes
 * @property {{session: string, first: number, last: number}[]} [sessions] Which session sent which of those actions.
 */

/**
 * @typedef {object} NewTile
 * @property {string} asset
 * @property {Vector} position The centre of its base.
 * @property {number} [rotation] About the vertical axis, in degrees.
 */

/** @typedef {Required<NewTile> & {id: string}} Tile */

/** @typedef {{tile: Tile, state: string, from: number[], since: number}} TileState A tile's way to one of its asset's states. */

/**
 * @typedef {object} Commit
 * @property {number} seq
 * @property {string} playerId
 * @property {number} id
 * @property {string} name
 * @property {Tile[]} added
 * @property {string[]} removed
 * @property {any} [result] Only the sender sees it.
 */

/**
 * @typedef {object} EntityCore
 * @property {string} id
 * @property {Vector} position
 * @property {string} [player] Whose character it is.
 * @property {number} [yaw] Where a character faces, in radians: 0 is +z, and a quarter turn is +x.
 * @property {number} [verticalSpeed]
 * @property {number} [pushes] How often the room has moved a character other than by its inputs.
 * @property {Quaternion} [rotation]
 */

/** @typedef {EntityCore & Record<string, any>} Entity The other keys are the game's components. */

/** @typedef {{kind: "heightfield", chunk: [number, number], heights: number[]}} HeightChunk */
/** @typedef {{kind: "tilemap", chunk: [number, number], palette: string[], cells: number[]}} TileChunk */
/** @typedef {HeightChunk | TileChunk} Chunk */

/** @typedef {{epoch: number, tick: number, ack: number}} StateHeader */

/**
 * @typedef {object} Controls What the player does in one tick.
 * @property {[number, number]} [move] Along the world's x and z axes, up to length 1.
 * @property {number} [yaw] Where the character faces, in radians.
 * @property {boolean} [jump]
 * @property {any} [data] For the game's `move` and `onInput`: at most 1 KiB of JSON.
 */

/** @typedef {Controls & {seq: number, move: [number, number], seenTick?: number, stepTick?: number, dataJson?: string}} Input */

/** @typedef {{position: Vector, yaw: number, verticalSpeed: number, motion: Record<string, any>}} Body A character, as `move` has it. */
/** @typedef {{move: [number, number], yaw?: number, jump: boolean, data?: any}} MoveInput */

/**
 * @typedef {object} MoveWorld
 * @property {(body: Body, velocity: Vector | [number, number], dt: number) => boolean} walk
 * @property {(body: Body) => boolean} isGrounded
 */

/** @typedef {(body: Body, input: MoveInput, world: MoveWorld, dt: number) => void} Move A game's own step. */

/**
 * @typedef {object} Events What each event's listeners are given.
 * @property {Welcome} welcome The world starts afresh: on joining, and after each move.
 * @property {undefined} ready The whole board and the first state have arrived.
 * @property {StateHeader} state Entities have been brought up to date.
 * @property {Chunk} chunk Terrain has arrived or changed.
 * @property {Commit} commit Anyone's action is durable.
 * @property {any} view What the game shows this player alone.
 * @property {{name: string, data: any}} event An event of the game.
 * @property {{code: string, message: string}} error The room did not process a message, or the page's `move` has thrown.
 * @property {{code: number, reason: string}} disconnected The client is connecting again.
 * @property {{code: number, reason: string, refusal?: string, result?: any}} closed The client has stopped for good.
 *   `refusal` is the game's code, if it has refused the join, and `result` is what it has closed the room with, if it tells.
 */

export {};
