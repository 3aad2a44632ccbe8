// The script API of roomd. This file is generated, so do not edit it.

/** The functions that `game.js` may export, and that each of its [`kinds`](#kind) may have. A *staged* hook that throws or rejects leaves no trace in the room. */
export interface Hooks<State = any> {
  /** Runs once in a room's life. `options` comes from whoever made the room: the backend if `origin.trusted`, and otherwise a player's quick-match request, or else it is `{}`. Staged: until it has ended well the room seats no one, and each load tries again. */
  onCreate(room: Room<State>, options: any, origin: { trusted: boolean }): void;
  /** Runs each time the room is restored: after a move, a reload or a time unloaded. `fromVersion` is the `gameVersion` that last ran it. Migrate `room.state` here. Staged. */
  onLoad(room: Room<State>, fromVersion: string): void;
  /** Runs when a player takes a seat; `room.players` includes them already. `room.reject` turns them away. Staged. */
  onJoin(player: Player, room: Room<State>): void;
  /** Runs when someone comes to watch, and again for each spectator after a move. `room.reject` turns them away. Staged. Without this hook spectators get no `view`, and only those whom `onJoin` would let in may watch. */
  onSpectate(spectator: Player, room: Room<State>): void;
  /** Runs when a seat is given up: after `client.leave()` or a kick, or `place.rejoinMs` after a disconnect. `room.players` still includes the player. */
  onLeave(player: Player, room: Room<State>): void;
  /** Runs when an operator erases a player, after `onLeave` if they had a seat, and in closed rooms too. Remove their id from `room.state`, objects and timers. It may run twice, and in a room that they never joined. Staged. */
  onErase(playerId: string, room: Room<State>): void;
  /** Runs when a player's connection ends. The seat is kept. */
  onDisconnect(player: Player, room: Room<State>): void;
  /** Runs when a disconnected player is back in their seat. */
  onReconnect(player: Player, room: Room<State>): void;
  /** Runs exactly once for each action. What it returns, up to 16 KiB of JSON, is the `result` that only the sender gets. Staged. */
  onAction(player: Player, name: string, args: any, room: Room<State>): any;
  /** Runs for each input, after the character has moved. */
  onInput(player: Player, input: Input, room: Room<State>): void;
  /** Moves a character by one input, in place of the built-in mover. The page runs it too, so it must depend on nothing but its arguments. If it throws, the character stays as it was. */
  move(body: Body, input: MoveInput, world: MoveWorld, dt: number): void;
  /** Runs for each command. A command is not durable, and a move may lose it. */
  onCommand(player: Player, name: string, args: any, room: Room<State>): void;
  /** Runs exactly once for each call: of the room `from`, or of the backend if that is `null`. What it returns, up to 16 KiB of JSON, is the answer. Staged. */
  onCall(name: string, args: any, room: Room<State>, from: string | null): any;
  /** Runs once with the final answer to each `room.send` and `room.call`, and wakes the room for it, unless the room is closed. Staged. */
  onReply(reply: Reply, room: Room<State>): void;
  /** Runs every tick. `dt` is the tick's length in seconds. */
  onTick(room: Room<State>, dt: number): void;
  /** Runs when a timer of `room.setTimer` is due. If it fails for one that does not repeat, that timer fires again under the next version of the game. */
  onTimer(name: string, data: any, room: Room<State>): void;
  /** Runs when a dynamic body comes to rest. */
  onRest(object: GameObject, room: Room<State>): void;
  /** Runs once when a sound has played for its length ÷ pitch. A client must have reported the clip's length. Never runs for a loop or a stopped sound. */
  onSoundEnd(sound: Sound, room: Room<State>): void;
  /** Gives what this player or spectator alone may see, up to 256 KiB of JSON. Runs when `room.state` may have changed, and must only read. */
  view(player: Player, room: Room<State>): unknown;
  /** Gives the height of a heightfield, within ±100,000 m. Runs in a job, with no room, and must depend on nothing but `at`. */
  heightAt(at: { x: number; z: number }): number;
  /** Gives the name of a tilemap's cell, or nothing for an empty one. Runs in a job, with no room, and must depend on nothing but `at`. */
  tileAt(at: { x: number; y: number }): string | null | undefined;
}

/** Hooks for one kind of object. `game.js` exports `behaviours`, an object of these by name, and an object lists its own in its `behaviours` component. */
export interface Behaviour<State = any> {
  /** Runs inside `room.spawn`. */
  onSpawn?(object: GameObject, room: Room<State>): void;
  /** Runs inside `object.remove`, while the object still exists. */
  onRemove?(object: GameObject, room: Room<State>): void;
  /** Runs every tick, after the game's own `onTick`. */
  onTick?(object: GameObject, room: Room<State>, dt: number): void;
  /** Runs when the object's body comes to rest. */
  onRest?(object: GameObject, room: Room<State>): void;
  /** Runs when a sound that was played on the object ends. */
  onSoundEnd?(object: GameObject, sound: Sound, room: Room<State>): void;
}

/** A further kind of room. `game.js` exports `kinds`, an object of up to 32 of these by name, and the room `KIND.NAME` runs that one. A kind inherits nothing, and needs a `place` or a hook. */
export type Kind<State = any> = Partial<Hooks<State>> & { place?: Place; behaviours?: Record<string, Behaviour<State>> };

/** One running room. */
export interface Room<State = any> {
  /** The id by which players join. */
  readonly id: string;
  /** The game's own data, at first `{}`. It is saved, up to `script.state_bytes` of JSON, and never leaves the server. `apiVersion` says which types come back. */
  state: State;
  /** The room's clock in milliseconds. It is saved, and stands still while the room does not run. */
  readonly time: number;
  /** The wall clock, in Unix milliseconds. */
  readonly now: number;
  /** How many ticks the room has run. */
  readonly tick: number;
  /** Everyone who holds a seat, connected or not, in the order in which they took it. */
  readonly players: Player[];
  /** Everyone who is watching. They are not saved. */
  readonly spectators: Player[];
  /** The seated player with this id. */
  player(id: string): Player | null;
  /** Makes an object, which players see as an entity. A room holds at most 10,000. */
  spawn(components?: Components): GameObject;
  /** Makes a character that has no player. It counts as an object, and stands at `place.spawn` unless it is given a `position`. */
  spawnCharacter(components?: Components): GameObject;
  /** Moves such a character by one input, at once. Call it once a tick. In a tick without a call it takes a step with no input. */
  drive(character: GameObject, input?: Partial<MoveInput>): void;
  /** The object with this id, if it still exists. */
  object(id: string): GameObject | null;
  /** Every object and character, or those that have a component, the oldest first. */
  objects(component?: string): GameObject[];
  /** Those of them that are at most `radius` metres from `position`, the nearest first. Its cost follows how many are around there. */
  near(position: Vector, radius: number, component?: string): GameObject[];
  /** Writes to several objects: all of the writes, or none if one throws. */
  update(changes: [GameObject, Changes][]): void;
  /** Sends an `event`, with up to 64 KiB of JSON, to those who are connected. */
  emit(name: string, data?: unknown, options?: EventOptions): void;
  /** Runs `onTimer` after `ms` on the room's clock, or on the wall clock. It replaces a timer of the same name, and is saved. A room holds at most 1,024. */
  setTimer(name: string, ms: number, options?: TimerOptions): void;
  /** Cancels a timer, if there is one. */
  clearTimer(name: string): void;
  /** A number from 0 up to 1. Unlike `Math.random`, its source is saved, and put back when a staged hook fails. It is not cryptographic. */
  random(): number;
  /** The first terrain, board tile, character or object with `physics` along a ray. */
  raycast(origin: Vector, direction: Vector, options?: RayOptions): Hit | null;
  /** Whether any part of `to` is in line of sight, and within the `sight.range` of `from`, or else `place.viewDistance`, up to 128 m. It is the test that reveals concealed entities, without the head start. */
  canSee(from: GameObject | Vector, to: GameObject | Vector): boolean;
  /** Once the hook has ended, makes a team forget what it has explored. Its players get a new `welcome`. */
  resetFog(team: string | number): void;
  /** The board's tile with this id. */
  boardTile(id: string): BoardTile | null;
  /** Sends a tile's play collider from where it is to one of its asset's `states`, or with `null` back to rest in a second. It is saved. At most 4,096 tiles have a state. */
  setTileState(id: string, state: string | null): void;
  /** The terrain's height; `null` in a solid cell, and where no terrain is loaded. */
  groundAt(x: number, z: number): number | null;
  /** The name of a tilemap's cell; `null` if it is empty, off the map, or neither overridden nor loaded. */
  getTile(x: number, y: number): string | null;
  /** Overrides a cell with one of `place.terrain.tiles`. Overrides are saved. */
  setTile(x: number, y: number, tile: string): void;
  /** Overrides a cell with no tile. */
  clearTile(x: number, y: number): void;
  /** Drops a cell's override, so that it is what `tileAt` says again. */
  resetTile(x: number, y: number): void;
  /** Sends pages the event `engine.sound`, and gives the sound's id. Those who join later get the loops that still play. */
  playSound(clip: string, options?: SoundOptions): number;
  /** Ends a sound, and sends pages the event `engine.soundStop`. */
  stopSound(id: number): void;
  /** Tells the pages that use the kit's `Quality` to measure their frame rate afresh, as after a scene that was costly to draw. It is the event `engine.measureQuality`. */
  measureQuality(): void;
  /** Throws a refusal of the action, command, call or join. The sender is told the code and the message, and no error is logged. */
  reject(code: string, message?: string): never;
  /** Posts a webhook with up to 64 KiB of JSON to one of the operator's endpoints, once it is saved. Gives its id. Throws if there is no such endpoint, or the room's outbox is full. */
  send(endpoint: string, name: string, data?: unknown): string;
  /** The same, to another room's `onCall`, exactly once. It makes that room if there is none. */
  call(roomId: string, name: string, args?: unknown): string;
  /** The id of a room of one of `kinds`, for any text such as a player's id. Different texts give different ids. */
  idOf(kind: string, text: string): string;
  /** Shows the room in the lobby, with up to 1 KiB of JSON, until `unlist` or `close`. It stays there while it sleeps. */
  list(meta?: unknown): void;
  /** Takes the room out of the lobby. */
  unlist(): void;
  /** Lets no one new take a seat, and takes the room out of quick-match. Seated players may still reconnect. */
  lock(): void;
  /** Undoes `lock`. */
  unlock(): void;
  /** Once the hook has ended, closes a player's socket with 4007 and gives up their seat. They may join again. */
  kick(player: Player, reason?: string): void;
  /** Once the hook has ended, ends the room for good: sends the last views, logs `room_closed` with `result`, posts that to the endpoints that want results, and closes every socket with 4005. */
  close(result?: unknown): void;
}

/** Someone who holds a seat, or watches. In JSON a player is their id. */
export interface Player {
  /** The token's `sub`, or an anonymous player's name. */
  readonly id: string;
  /** The claims of the token with which they last connected. */
  readonly claims: Record<string, any>;
  /** False between `onDisconnect` and `onReconnect`. */
  readonly connected: boolean;
  /** True for one of `room.spectators`, who has no seat and no character. */
  readonly spectator: boolean;
  /** What their inputs move; `null` where the place has no terrain. */
  readonly character: GameObject | null;
  /** Sends an `event` to this player alone. */
  emit(name: string, data?: unknown, options?: Omit<EventOptions, "to" | "from">): void;
  /** Tints the edges of this player's page with a CSS colour, black unless given. `intensity` is clamped to 0 to 1. It is one event, `engine.vignette`, which the kit eases. It is not saved. */
  vignette(intensity: number, color?: string, options?: VignetteOptions): void;
}

/** An object or a character. Players within `place.viewDistance` are sent it, unless it is `concealed` or under fog. In JSON it is its id. */
export interface GameObject {
  /** Its entity's id, which stays the same for life. */
  readonly id: string;
  /** Where it is, to the millimetre. Assign a whole vector: what you read is a copy. */
  position: Vector;
  /** The player whose character it is. */
  readonly player: Player | null;
  /** The top face of a die, from 1 to 6. */
  readonly face: number | null;
  /** False once it has been removed. Reads and writes then throw. */
  readonly exists: boolean;
  /** A copy of a component, or of a part by a dotted key such as `"health.max"`; `undefined` if there is none. A character also has `"yaw"`. */
  get(key: string): any;
  /** Writes one component or dotted key, or several from an object. `null` removes one. */
  set(key: string | Changes, value?: unknown): void;
  /** Removes an object. A player's character leaves only with them. */
  remove(): void;
}

/** What an object is made of: up to 16 KiB of JSON. The names `id`, `player`, `yaw`, `verticalSpeed`, `pushes` and `engine` are reserved. */
export interface Components {
  /** Where it is; at first the origin. */
  position?: Vector;
  /** How it is turned. It is normalised for you. */
  rotation?: Quaternion;
  /** Of its body, in metres a second, each part within ±200. Not sent to players. */
  velocity?: Vector;
  /** Of its body, in radians a second, each part within ±200. Not sent to players. */
  angularVelocity?: Vector;
  /** Its body. Checked on every write. */
  physics?: Physics;
  /** Its paint. Checked on every write. */
  material?: Material;
  /** Its emitter. Checked on every write. */
  particles?: Particles;
  /** Names from the game's `behaviours` export. */
  behaviours?: string[];
  /** Its team, and how far it sees for that team. */
  sight?: Sight;
  /** Send it only to its owner, its own team, game masters, and teams that have it in line of sight. */
  concealed?: boolean;
  /** The player, or their id, who is sent it whole: also when it is concealed, and with its private components. A player's character is always theirs. */
  owner?: unknown;
  /** On a character, the numbers of the game's own `move`. Writing them is a push. */
  motion?: any;
  /** Any other name is a component of the game's own, such as `health`, and holds any JSON. */
  [name: string]: unknown;
}

/** New values by component or dotted key. `null` removes one. */
export type Changes = { [Name in keyof Components]: Components[Name] | null };

/** One tick of a player's controls. */
export interface Input {
  /** It rises with each input of a connection. */
  seq: number;
  /** `[x, z]` in world axes, at most 1 long. */
  move: [number, number];
  /** In radians; 0 faces +z, and a quarter turn faces +x. */
  yaw?: number;
  /** Whether they press jump. */
  jump: boolean;
  /** Whatever the page added, up to 1 KiB. Check it: a client may send anything. */
  data?: any;
  /** The tick at which their page was drawing the others, for a ray's `at`. It may lie between two ticks, and at most `place.rewindMs` back. It is the present tick if their client does not say. */
  seenTick: number;
}

/** What `move` is told of an input. A character whose inputs have stopped gets ones that ask for nothing. */
export type MoveInput = Omit<Input, "seq" | "seenTick">;

/** A character, as `move` reads and writes it. */
export interface Body {
  /** Of its feet. Writing it moves the character through anything. */
  position: Vector;
  /** In radians. It has been set from the input already. */
  yaw: number;
  /** In metres a second, upwards, within ±100. `walk` keeps it. */
  verticalSpeed: number;
  /** Up to 32 booleans and numbers within ±10⁹ of the game's own, at first none. They are saved, and replayed by prediction. The room has them as the component `motion`. */
  motion: Record<string, any>;
}

/** What `move` may ask of the terrain and the board. */
export interface MoveWorld {
  /** Moves the body for `dt` seconds, sliding along walls and over steps, and says whether it ends on a floor. The velocity is `[x, z]` or `[x, y, z]`, each within ±100 m/s. A `y` other than 0 sets the vertical speed, as for a jump; otherwise gravity acts. */
  walk(body: Body, velocity: Vector | [number, number], dt: number): boolean;
  /** Whether the body stands on the ground or on a tile. */
  isGrounded(body: Body): boolean;
}

/** The component that puts an entity, and the player who owns it, on a team. */
export interface Sight {
  /** Any name of up to 128 bytes. */
  team?: string | number;
  /** How far it sees, in metres, up to 128. Without it, it sees nothing for its team. */
  range?: number;
  /** Makes the player who owns it a game master, as the token's claim `gameMaster` does. */
  all?: boolean;
}

/** One built piece of the board. */
export interface BoardTile {
  /** As a ray's `tile` gives it. */
  id: string;
  /** Its name in `place.assets`. */
  asset: string;
  /** The centre of its base. */
  position: Vector;
  /** About the vertical axis, in degrees. */
  rotation: number;
  /** What `room.setTileState` last gave it, whether it has arrived there or not, if its asset still has that state. */
  state: string | null;
}

/** For `room.emit`. */
export interface EventOptions {
  /** The one player who gets it. Without it, everyone does. */
  to?: Player;
  /** In place of `to`: only those get it from whom this entity is not hidden, by concealment or fog. */
  from?: GameObject;
  /** Send it at once. Otherwise it waits for a save, so that a crash never takes back what it told. */
  cosmetic?: boolean;
}

/** For `room.setTimer`. */
export interface TimerOptions {
  /** For `onTimer`: up to 4 KiB of JSON. */
  data?: unknown;
  /** Fire every `ms`, at most once a tick, until it is cleared. */
  repeat?: boolean;
  /** Make it an alarm: it is due by the wall clock, and wakes the room if that sleeps. One that repeats fires once for all the turns that it has missed. */
  wall?: boolean;
}

/** The final answer to a `room.send` or a `room.call`. */
export interface Reply {
  /** What that gave. */
  id: string;
  /** The message's name. */
  name: string;
  /** Whether it was taken. */
  ok: boolean;
  /** The endpoint's HTTP status. From a room: 200, or 422 for `room.reject`, 500 for an error and 410 if it is closed. It is 0 if roomd has given up. */
  status: number;
  /** The body of the endpoint's answer, or what `onCall` returned. If a room has not taken the call, or roomd has given up, it is `{code, message}`. */
  data: any;
}

/** For `room.raycast`. */
export interface RayOptions {
  /** How far to look: 100 m unless given, and at most 256 m. */
  distance?: number;
  /** One object that the ray passes through, such as the shooter. */
  ignore?: GameObject | null;
  /** A tick, such as `input.seenTick`. Characters and bodies are met where they were then, at most `place.rewindMs` ago. */
  at?: number;
  /** Which shape of a tile it meets; `play` unless given. */
  collider?: "play" | "build";
}

/** What a ray met. It is the terrain if `object` and `tile` are both `null`. */
export interface Hit {
  /** From the origin, in metres. */
  distance: number;
  /** Where. */
  point: Vector;
  /** The object or character. */
  object: GameObject | null;
  /** The id of the board's tile. */
  tile: string | null;
}

/** For `room.playSound`. */
export interface SoundOptions {
  /** The speed of play, from 0.01 to 100; 1 unless given. */
  pitch?: number;
  /** From 0 to 10; 1 unless given. */
  volume?: number;
  /** Play until `room.stopSound`. */
  loop?: boolean;
  /** Where it comes from. That object's behaviours get `onSoundEnd`. */
  object?: GameObject;
}

/** For `player.vignette`. */
export interface VignetteOptions {
  /** How long it takes to fade, up to 60. Without it, it stays until the next one. */
  decaySeconds?: number;
}

/** A sound that has ended. */
export interface Sound {
  /** What `room.playSound` gave. */
  id: number;
  /** The clip's name. */
  clip: string;
}

/** `[x, y, z]`. Y is up, and lengths are in metres. */
export type Vector = [number, number, number];

/** `[x, y, z, w]`. */
export type Quaternion = [number, number, number, number];

/** The fixed facts about a game's rooms. */
export interface Place {
  /** Ticks a second, from 1 to 120. Default: `30`. */
  tickRate?: number;
  /** The ground. Without it, players have no characters. */
  terrain?: Terrain;
  /** The sizes of the board's tiles, by asset name. Any other name is a 1 m cube. */
  assets?: Record<string, Asset>;
  /** Who may use `engine.place`, `engine.delete`, `engine.paste`, `engine.undo` and `engine.redo`. Default: `"nobody"`. */
  editBoard?: BoardAccess;
  /** Seats in a room. The setting `room.max_players` caps it. */
  maxPlayers?: number;
  /** With `false`, no one can join or watch: the room takes only calls. */
  players?: boolean;
  /** How long a seat waits for a player who has lost their connection, on the room's clock, in place of the setting `room.rejoin_ms`. It may be `Infinity`. With it, a closed room still shows its players how it ended. */
  rejoinMs?: number;
  /** How far a character sees other entities, in metres. Default: `96`. */
  viewDistance?: number;
  /** In metres a second, up to 50. Default: `5`. */
  walkSpeed?: number;
  /** The upward speed at the start of a jump, in metres a second, up to 50. Default: `7.5`. */
  jumpSpeed?: number;
  /** In metres a second squared, up to 100. Default: `20`. */
  gravity?: number;
  /** The `[x, z]` around which new characters appear. Default: `[0,0]`. */
  spawn?: [number, number];
  /** How far into the past `input.seenTick` and a ray's `at` reach, up to 1,000. A player needs their round trip and three ticks. Default: `250`. */
  rewindMs?: number;
  /** Who is sent each component, by its name. All others go to everyone who is sent their entity. */
  components?: Record<string, ComponentRule>;
  /** Whether each team is sent only what lies in the area that it has explored. Default: `false`. */
  fog?: boolean;
}

/** The kind of ground. */
export type Terrain = Heightfield | Tilemap;

/** Endless hills from `heightAt`, or level ground without it. */
export interface Heightfield {
  /** Which `Terrain` this is. */
  kind: "heightfield";
}

/** Level ground in 1 m cells from `tileAt`. A cell's `y` runs along the world's z axis. */
export interface Tilemap {
  /** Which `Terrain` this is. */
  kind: "tilemap";
  /** `[width, height]` in cells, centred on the origin. Without it the map is endless. */
  size?: [number, number];
  /** The kinds of cell, by the names that `tileAt` and `setTile` use. */
  tiles?: Record<string, TileKind>;
}

/** One kind of tilemap cell. */
export interface TileKind {
  /** Whether it stops characters and bodies. Default: `false`. */
  solid?: boolean;
  /** A CSS colour, for the game's page. */
  color?: string;
}

/** One kind of board tile. */
export interface Asset {
  /** `[x, y, z]` in metres, each up to 8. Default: `[1,1,1]`. */
  size?: [number, number, number];
  /** A CSS colour, for the game's page. */
  color?: string;
  /** Its shapes, where they are not the box of `size`. */
  colliders?: TileColliders;
  /** The `[x, z]` of the hinge about which its states turn it, from the centre of its base. */
  pivot?: [number, number];
  /** Where `room.setTileState` can move its play collider, by name. A new tile is at rest, in none of them. */
  states?: Record<string, AssetState>;
}

/** A tile's two shapes. */
export interface TileColliders {
  /** For placing and picking. It never moves. */
  build?: TileBox;
  /** For characters, bodies, rays and sight. */
  play?: TileBox;
}

/** A box that turns with its tile. */
export interface TileBox {
  /** `[x, y, z]` in metres, each up to 8. With a side of 0 it stops nothing. */
  size: [number, number, number];
  /** From the centre of the tile's base to the centre of its own, each up to 8. Default: `[0,0,0]`. */
  offset?: [number, number, number];
}

/** A place to which a tile's play collider can move. */
export interface AssetState {
  /** From where it rests, along the tile's own axes, each up to 32 m. Default: `[0,0,0]`. */
  offset?: [number, number, number];
  /** About the asset's `pivot`, in degrees. Default: `0`. */
  rotation?: number;
  /** How long the way there takes, up to 600. Default: `1`. */
  seconds?: number;
  /** How it speeds up and slows down. Default: `"smooth"`. */
  curve?: Curve;
}

/** An easing, or up to 32 pairs of a share of the time and a share of the way, such as `[[0.2, 0], [0.6, 0.9]]`. */
export type Curve = Easing | [number, number][];

/** The usual curves. `smooth` eases in and out. */
export type Easing = "linear" | "smooth" | "easeIn" | "easeOut";

/** Who may edit the board. `"anyone"`: Every player. `"builders"`: Players whose token has the claim `"builder": true`. `"nobody"`: No one. */
export type BoardAccess = "anyone" | "builders" | "nobody";

/** What a place says about one component. */
export interface ComponentRule {
  /** Who is sent it. Default: `"all"`. */
  visible?: Visible;
}

/** Who is sent a component. A game master is sent all but those for `nobody`. `"all"`: Everyone who is sent its entity. `"team"`: Its entity's owner, and the team in its entity's `sight`. `"owner"`: The player whose character it is on, or whose id is in its object's `owner`. `"nobody"`: No one. */
export type Visible = "all" | "team" | "owner" | "nobody";

/** Makes an object a rigid body, and a target for rays. */
export interface Physics {
  /** A `dynamic` body falls and is pushed; a `fixed` one only stops other bodies. Default: `"dynamic"`. */
  kind?: BodyKind;
  /** Its form, about its position. */
  collider: Collider;
  /** In kilograms. From 0.001 to 100000. Default: `1`. */
  mass?: number;
  /** 0 is ice. From 0 to 10. Default: `0.7`. */
  friction?: number;
  /** How much of its speed a bounce keeps. From 0 to 1. Default: `0.25`. */
  restitution?: number;
  /** How fast its spin fades. Without it a ball rolls for ever. From 0 to 100. Default: `0.5`. */
  angularDamping?: number;
}

/** Whether a body moves. */
export type BodyKind = "dynamic" | "fixed";

/** The form of a body. */
export interface Collider {
  /** A `die` is a cube of side `size[0]` that has a `face`. Default: `"box"`. */
  shape: Shape;
  /** Of a box or a die, `[x, y, z]` in metres. From 0.05 to 16. Default: `[1,1,1]`. */
  size?: [number, number, number];
  /** Of a ball, in metres. From 0.025 to 8. Default: `0.5`. */
  radius?: number;
}

/** The forms that a collider can have. */
export type Shape = "box" | "ball" | "die";

/** How a page should paint an object. */
export interface Material {
  /** How it takes light. Default: `"standard"`. */
  kind?: MaterialKind;
  /** A CSS colour. Default: `"#ffffff"`. */
  color?: string;
  /** Any name that the game's page understands. Default: `""`. */
  texture?: string;
  /** 0 is a mirror. From 0 to 1. Default: `0.8`. */
  roughness?: number;
  /** 1 is a metal. From 0 to 1. Default: `0`. */
  metalness?: number;
  /** 0 is invisible. From 0 to 1. Default: `1`. */
  opacity?: number;
}

/** The ways in which a material can take light. */
export type MaterialKind = "standard" | "unlit" | "toon";

/** Particles that a page should emit from an object. */
export interface Particles {
  /** Where particles start. */
  emitter?: Emitter;
  /** Particles a second. From 0 to 10000. Default: `10`. */
  rate?: number;
  /** In seconds. From 0.01 to 60. Default: `1`. */
  lifetime?: number;
  /** At the start, in metres a second. From 0 to 200. Default: `1`. */
  speed?: number;
  /** A CSS colour. Default: `"#ffffff"`. */
  color?: string;
  /** Any name that the game's page understands. Default: `""`. */
  texture?: string;
  /** Pairs of an age from 0 to 1 and a size in metres, such as `[[0, 1], [1, 0.4]]`. Default: `[[0,0.1],[1,0.1]]`. */
  sizeOverLife?: [number, number][];
}

/** The region in which particles start. */
export interface Emitter {
  /** Its form. Default: `"point"`. */
  shape: EmitterShape;
  /** Of a sphere, a cone or a disc, in metres. From 0 to 100. Default: `0.5`. */
  radius?: number;
  /** Of a box, `[x, y, z]` in metres. From 0 to 100. Default: `[1,1,1]`. */
  size?: [number, number, number];
  /** How far a disc's particles may start from its plane, in metres. From 0 to 100. Default: `0`. */
  jitter?: number;
  /** The upward speed that a disc adds, in metres a second. From -200 to 200. Default: `0`. */
  lift?: number;
}

/** The forms that an emitter can have. */
export type EmitterShape = "point" | "sphere" | "box" | "cone" | "disc";
