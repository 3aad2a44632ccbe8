// Generated from the OpenAPI document by `UPDATE_GENERATED=1 cargo test --workspace --lib typings`.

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

export type Failure = {
  error: Problem;
};

export type Problem = {
  code: string;
  message: string;
};

export type Done = Record<string, any>;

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

export type TroubleCode = "fault" | "quarantined" | "falling_through" | "failing_chunks" | "parked_hooks" | "rubber_banding" | "killed_instances" | "throttled" | "suspended";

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
  to?: InstanceId | null;
};

export type FaultOrder = {
  fault: RoomFault;
};
