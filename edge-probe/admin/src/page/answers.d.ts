// Generated from the OpenAPI document by `UPDATE_GENERATED=1 cargo test --workspace --lib typings`.

export type Edge = {
  edgeId: string;
  engineVersion: string;
  notReady: string | null;
  sockets: number;
  socketsWaiting: number;
  otherEdges: number;
  store: StoreState;
  actor: string;
  role: Role;
};

export type StoreState = {
  outage: string | null;
  silentMs: number;
};

export type Role = "viewer" | "backend" | "operator";

export type Failure = {
  error: Problem;
};

export type Problem = {
  code: string;
  message: string;
};

export type Done = Record<string, any>;

export type DrainOrder = {
  seconds?: number | null;
};

export type Instances = {
  instances: Array<Instance>;
  allowFaults: boolean;
  next?: string | null;
};

export type Instance = {
  instanceId: InstanceId;
  name: string;
  state: InstanceState;
  gameVersion: string;
  pid?: number | null;
  adminUrl: string;
  linkVersion?: number | null;
  rooms: number;
  players: number;
  busy: number;
  demand?: number | null;
  cordoned: boolean;
  unresponsive: boolean;
  workers: Array<WorkerLiveness>;
};

export type InstanceId = string;

export type InstanceState = "starting" | "ready" | "draining" | "dead";

export type WorkerLiveness = {
  name: string;
  silentMs: number;
  stalled: boolean;
  roomId?: RoomId | null;
  system?: string | null;
  stack?: string | null;
};

export type RoomId = string;

export type WorkerFault = {
  worker: string;
  fault: string;
};

export type Deaths = {
  deaths: Array<Death>;
  next?: string | null;
};

export type Death = {
  instanceId: InstanceId;
  name: string;
  gameVersion: string;
  timestamp: string;
  reason: string;
  detail: string;
  report?: DeathReport | null;
};

export type DeathReport = {
  worker: string;
  cause: string;
  exitCode: number;
  detail: string;
  roomId?: RoomId | null;
  system?: string | null;
  stack?: string | null;
};

export type Versions = {
  versions: Array<Version>;
};

export type Version = {
  gameVersion: string;
  instances: number;
  rooms: number;
  share: number | null;
  blocked: boolean;
  blockedBy: string | null;
  blockReason: string | null;
  guard: boolean;
  errors: number;
  failingRooms: number;
  parkedHooks: number;
  deaths: number;
  tickMicros: number | null;
};

export type VersionOrder = {
  share?: number | null;
  blocked?: boolean | null;
  guard?: boolean | null;
};

export type TouchedRooms = {
  rooms: Array<TouchedRoom>;
  next?: string | null;
};

export type TouchedRoom = {
  roomId: RoomId;
  checkpointId: number | null;
};

export type Moves = {
  moves: Array<Record<string, any>>;
};

export type Rooms = {
  rooms: Array<Room>;
  next?: string | null;
};

export type Room = {
  roomId: RoomId;
  state: RoomState;
  instanceId: InstanceId | null;
  epoch: number;
  players: number;
  createdAt: string;
  lastActiveAt: string;
  bytes: number;
  gameVersion: string | null;
  closed: boolean;
  faults: Array<RoomFault>;
  retryMs?: number | null;
  tickMicros?: number | null;
  mismatchPct?: number | null;
  troubles: Array<Trouble>;
};

export type RoomState = "running" | "moving" | "unloaded" | "quarantined" | "suspended";

export type RoomFault = "lose_colliders" | "fail_builds" | "remove_job_pool" | "poison" | "slow_ticks" | "clear";

export type Trouble = {
  code: TroubleCode;
  message: string;
};

export type TroubleCode = "fault" | "quarantined" | "falling_through" | "failing_chunks" | "parked_hooks" | "rubber_banding" | "killed_instances" | "throttled" | "slow" | "suspended";

export type LiveRooms = {
  rooms: Array<LiveRoom>;
  next?: string | null;
};

export type LiveRoom = {
  roomId: RoomId;
  instanceId: InstanceId;
  epoch: number;
  players: number;
  gameVersion: string;
  tickMicros: number;
  mismatchPct: number;
  troubles: Array<Trouble>;
};

export type Logs = {
  logs: Array<Record<string, any>>;
  cursor: string;
  next?: string | null;
};

export type Inspection = {
  roomId: RoomId;
  epoch: number;
  gameVersion: string;
  tick: number;
  tickMicros: number;
  heapBytes: number;
  stateBytes: number;
  entities: number;
  tiles: number;
  parkedHooks: Array<string>;
  faults: Array<RoomFault>;
  resim: Record<string, any> | null;
  players: Array<PlayerReport>;
  chunks: number;
  failingChunks: Array<FailingChunk>;
  rescueChunks: Array<RescueChunk>;
  instanceId: InstanceId;
};

export type PlayerReport = {
  playerId: PlayerId;
  connected: boolean;
  position: Array<number> | null;
  roundTripMs: number | null;
};

export type PlayerId = string;

export type FailingChunk = {
  chunk: Array<number>;
  attempts: number;
};

export type RescueChunk = {
  chunk: Array<number>;
  rescues: number;
};

export type MoveOrder = {
  to?: string | null;
};

export type FaultOrder = {
  fault: RoomFault;
};

export type Checkpoints = {
  checkpoints: Array<Checkpoint>;
};

export type Checkpoint = {
  checkpointId: number;
  createdAt: string;
  gameVersion: string | null;
  reason: CheckpointReason;
  nextVersion?: string | null;
};

export type CheckpointReason = "upgrade" | "interval" | "operator";

export type CheckpointTaken = {
  checkpointId: number;
};

export type Rewritten = {
  replacedCheckpointId: number;
};

export type RewindOrder = {
  checkpointId: number;
};

export type GameState = {
  state: unknown;
};

export type Players = {
  players: Array<PlayerMatch>;
};

export type PlayerMatch = {
  playerId: PlayerId;
  lastJoinedAt: string;
};

export type Player = {
  playerId: PlayerId;
  sessions: Array<Session>;
  banned: boolean;
  bannedUntil: string | null;
  erasure: Erasure | null;
};

export type Session = {
  roomId: RoomId;
  joinedAt: string;
  leftAt: string | null;
  closeCode: number | null;
  closeReason: string | null;
  gameVersion: string | null;
  roundTripMs: number | null;
  longestGapMs: number;
  moves: number;
  actions: number;
  rejected: number;
};

export type Erasure = {
  askedAt: string;
  done: boolean;
  waitingRooms: Array<RoomId>;
  keptByGame: Array<RoomId>;
};

export type Kicked = {
  rooms: Array<RoomId>;
};

export type KickOrder = {
  reason?: string | null;
};

export type BanOrder = {
  seconds?: number | null;
};

export type RoomMade = {
  roomId: RoomId;
  created: boolean;
};

export type RoomOrder = {
  options?: Record<string, any> | null;
};

export type Called = {
  result: unknown;
};

export type CallOrder = {
  name: string;
  args?: unknown;
};

export type CalledAll = {
  rooms: number;
  called: number;
  rejected: number;
  failed: number;
  failures: Array<CallFailure>;
};

export type CallFailure = {
  roomId: RoomId;
  error: Problem;
};

export type Mail = {
  mail: Array<FailedMessage>;
  next: string | null;
  failed: number;
  backlogs: Array<Backlog>;
};

export type FailedMessage = {
  id: string;
  roomId: RoomId;
  endpoint: string | null;
  toRoom: RoomId | null;
  name: string;
  data: unknown;
  sentAt: string;
  failedAt: string;
  error: string;
};

export type Backlog = {
  destination: string;
  waiting: number;
  ageMs: number;
  failingRooms: number;
  error: string | null;
};

export type Retried = {
  messages: number;
};
