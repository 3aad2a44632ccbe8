//! Every event that roomd writes, each declared once. `docs/telemetry.md` lists them.

use link::DeathReport;
use serde::Serialize;
use wire::health::ComponentReport;
use wire::{ChunkKey, InstanceId, PlayerId, RoomId};

/// How much an event matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// Something that happened. Its serialised fields become the line's own keys.
pub trait Event: Serialize {
    /// The line's `event`.
    const NAME: &'static str;
    /// The line's `level`.
    fn level(&self) -> Level;
    /// The line's `message`.
    fn message(&self) -> String;
}

/// One figure over a room's clients.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Spread {
    pub mean: f64,
    pub worst: f64,
}

/// How often one component was mispredicted.
#[derive(Debug, Clone, Serialize)]
pub struct ComponentCount {
    pub name: String,
    pub count: u64,
}

/// One row of a `resim_recording`.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorstClient {
    pub player_id: PlayerId,
    pub mismatch_pct: f64,
    pub resim_ms_per_sec: f64,
    pub components: Vec<ComponentReport>,
}

/// Declares events: `"name" Type { keys } => |event| level, message;`.
macro_rules! events {
    ($(
        $(#[doc = $doc:literal])+
        $name:literal $type:ident { $($(#[$attribute:meta])* $key:ident: $key_type:ty),* $(,)? }
        => |$event:pat_param| $level:expr, $message:expr;
    )+) => {
        $(
            $(#[doc = $doc])+
            #[derive(Debug, Clone, Serialize)]
            #[serde(rename_all = "camelCase")]
            pub struct $type { $($(#[$attribute])* pub $key: $key_type),* }

            impl Event for $type {
                const NAME: &'static str = $name;

                #[allow(unused_variables, reason = "most levels are constant")]
                fn level(&self) -> Level {
                    let $event = self;
                    $level
                }

                #[allow(unused_variables, reason = "some messages are constant")]
                fn message(&self) -> String {
                    let $event = self;
                    $message.into()
                }
            }
        )+

        /// Every event's name.
        pub(crate) const NAMES: &[&str] = &[$($name),+];

        /// Each event's name, its description, and its fields with their attributes.
        #[cfg(test)]
        pub(crate) const CATALOG: &[(&str, &str, &[(&str, &str)])] = &[$(
            ($name, concat!($($doc),+), &[$((stringify!($key), stringify!($($attribute)*))),*])
        ),+];
    };
}

events! {
    /// Joins can succeed.
    "edge_ready" EdgeReady { play_url: String, admin_url: String }
    => |e| Level::Info, format!("ready: play at {}, admin at {}", e.play_url, e.admin_url);

    /// An instance is registered and can take rooms.
    "instance_ready" InstanceReady { admin_url: String, game_version: String, pid: u32 }
    => |e| Level::Info, "instance ready";

    /// A process has begun to hand its work over.
    "drain_started" DrainStarted { reason: String }
    => |e| Level::Info, format!("draining: {}", e.reason);

    /// A process has handed everything over, and exits with 0.
    "drain_finished" DrainFinished { duration_ms: u64 }
    => |e| Level::Info, "drained";

    /// A worker has been silent for `heartbeat.stall_ms`, or stuck in one step for `heartbeat.hang_ms`.
    "worker_stalled" WorkerStalled {
        worker: &'static str,
        silent_ms: u64,
        room_id: Option<RoomId>,
        system: Option<&'static str>,
        stack: String,
    } => |e| Level::Error, format!("the {} worker has been silent for {} ms", e.worker, e.silent_ms);

    /// A stalled worker has answered again.
    "worker_recovered" WorkerRecovered { worker: &'static str }
    => |e| Level::Warn, format!("the {} worker answers again", e.worker);

    /// The whole process has stood still for a quarter of a second or more, and runs again.
    "instance_paused" InstancePaused { paused_ms: u64 }
    => |e| Level::Warn, format!("the process was stopped or starved for {} ms", e.paused_ms);

    /// A worker was restarted on request.
    "worker_restarted" WorkerRestarted { worker: &'static str, generation: u64 }
    => |e| Level::Info, format!("the {} worker was restarted", e.worker);

    /// The instance is about to exit with a failure.
    "worker_death" WorkerDeath { #[serde(flatten)] report: DeathReport }
    => |e| Level::Error, format!("the {} worker died: {}", e.report.worker, e.report.detail);

    /// An edge has panicked, and exits with 70.
    "edge_death" EdgeDeath { detail: String, stack: String }
    => |e| Level::Error, "the edge has panicked";

    /// An edge has declared an instance dead, and revokes its lease.
    "instance_dead" InstanceDead { reason: &'static str, detail: String }
    => |e| Level::Error, format!("instance dead: {}", e.detail);

    /// An instance that the launcher started has ended.
    "instance_exited" InstanceExited { exit_code: Option<i64>, detail: String }
    => |e| if e.exit_code == Some(0) { Level::Info } else { Level::Warn },
        format!("instance {}", e.detail);

    /// An instance ended before it was ready.
    "instance_boot_failed" InstanceBootFailed { detail: String, retry_ms: u64 }
    => |e| Level::Error, format!("an instance did not start: {}", e.detail);

    /// A link between an edge and an instance broke or was refused.
    "link_failed" LinkFailed { reason: String }
    => |e| Level::Warn, format!("link failed: {}", e.reason);

    /// A rollout has changed phase: `started`, `finished` or `abandoned`.
    "rollout" Rollout { phase: &'static str }
    => |e| if e.phase == "abandoned" { Level::Error } else { Level::Info },
        format!("rollout {}", e.phase);

    /// The guard, or an `operator`, has blocked a version of the game. Its rooms move to the others.
    "version_blocked" VersionBlocked { game_version: String, by: &'static str, reason: String }
    => |e| if e.by == "guard" { Level::Error } else { Level::Warn },
        format!("version {} is blocked: {}", e.game_version, e.reason);

    /// An order came to an admin listener, or a request was refused there. `actor` is its token's name.
    "admin_action" AdminAction {
        actor: String,
        role: Option<&'static str>,
        route: String,
        http_status: u16,
        outcome: &'static str,
        peer: Option<String>,
        body: Option<serde_json::Value>,
    } => |e| if e.outcome == "done" { Level::Info } else { Level::Warn },
        format!("{}: {} ({})", e.actor, e.route, e.outcome);

    /// An edge has read its secrets and its certificate again, after a SIGHUP or `reload-secrets`.
    "secrets_reloaded" SecretsReloaded {}
    => |e| Level::Info, "secrets and certificate reloaded";

    /// The settings do not load again, so the old secrets and certificate stay.
    "secrets_reload_failed" SecretsReloadFailed { reason: String }
    => |e| Level::Error, format!("the old secrets stay: {}", e.reason);

    /// A player's socket has had its first welcome.
    "player_joined" PlayerJoined { player_id: PlayerId, game_version: String, join_ms: u64 }
    => |e| Level::Info, format!("{} joined", e.player_id);

    /// A socket that had been welcomed has closed.
    "player_left" PlayerLeft {
        player_id: PlayerId,
        close_code: u16,
        duration_ms: u64,
        round_trip_ms: Option<f64>,
        longest_gap_ms: u64,
        actions: u64,
        rejected: u64,
    } => |e| Level::Info, format!("{} left with {}", e.player_id, e.close_code);

    /// An erasure has ended. `keptByGame` lists the rooms in which the game's own data still has the id.
    "player_erased" PlayerErased { digest: String, duration_ms: u64, kept_by_game: Vec<RoomId> }
    => |e| if e.kept_by_game.is_empty() { Level::Info } else { Level::Warn },
        match e.kept_by_game.len() {
            0 => "a player was erased".to_owned(),
            rooms => format!("a player was erased, but the game keeps their id in {rooms} room(s)"),
        };

    /// An operator has replaced a room's data, by a `rewind`, a `restore` or with a new `state`. `replaced` is the checkpoint of what it was.
    "room_rewritten" RoomRewritten { how: &'static str, checkpoint_id: Option<u64>, replaced: u64 }
    => |e| Level::Warn, match e.checkpoint_id {
        Some(id) => format!("room rewound to checkpoint {id}; checkpoint {} undoes that", e.replaced),
        None if e.how == "restore" => format!("room restored from a backup; checkpoint {} undoes that", e.replaced),
        None => format!("room.state replaced; checkpoint {} undoes that", e.replaced),
    };

    /// A room has started on an instance.
    "room_loaded" RoomLoaded { epoch: u64 }
    => |e| Level::Info, format!("room running at epoch {}", e.epoch);

    /// A room was saved and given up.
    "room_unloaded" RoomUnloaded { reason: &'static str }
    => |e| Level::Info, format!("room saved and unloaded: {}", e.reason);

    /// An instance cannot run a room, and has left its data alone.
    "room_declined" RoomDeclined { reason: String }
    => |e| Level::Error, format!("room declined: {}", e.reason);

    /// The store fails for one room while it works for others. Written once a minute at most.
    "room_store_failed" RoomStoreFailed { operation: &'static str, reason: String }
    => |e| Level::Error, format!("the store fails this room's {}: {}", e.operation, e.reason);

    /// A room's players are served by a new owner.
    "room_moved" RoomMoved {
        from: InstanceId,
        to: InstanceId,
        epoch: u64,
        reason: String,
        downtime_ms: u64,
    } => |e| Level::Info, format!("room moved in {} ms ({})", e.downtime_ms, e.reason);

    /// A room takes more than its budget, so it ticks slowly or its players wait. Written once a minute at most.
    "room_throttled" RoomThrottled { tick_micros: u64, budget_micros: u64 }
    => |e| Level::Warn, format!(
        "room throttled: it takes {} µs a tick, and its budget is {} µs", e.tick_micros, e.budget_micros,
    );

    /// An instance's rooms need more time than its sim thread has. Written once a minute at most.
    "instance_overloaded" InstanceOverloaded { rooms: usize, demand_pct: u64 }
    => |e| Level::Warn, format!("overloaded: {} room(s) need {}% of a core", e.rooms, e.demand_pct);

    /// An edge has no capacity for new rooms, and closes their sockets with 1013. Written once a minute at most.
    "rooms_refused" RoomsRefused {}
    => |e| Level::Warn, "new rooms are refused, so that the running ones keep their rate";

    /// An instance learned that it no longer owns a room.
    "room_fenced" RoomFenced { epoch: u64 }
    => |e| Level::Warn, "the room has another owner, or was deleted or rewritten; nothing more is saved or sent";

    /// The store has begun to fail. Rooms tick on, and nothing is acknowledged.
    "store_unavailable" StoreUnavailable { reason: String }
    => |e| Level::Error, format!("the store is unavailable: {}", e.reason);

    /// The store takes writes again.
    "store_recovered" StoreRecovered { outage_ms: u64 }
    => |e| Level::Info, format!("the store is back after {} ms", e.outage_ms);

    /// A room has brought down several instances, and does not run for a while. Its data stays.
    "room_quarantined" RoomQuarantined { reason: String, retry_ms: u64 }
    => |e| Level::Error, format!("room quarantined: {}", e.reason);

    /// An operator has stopped a room until it is released. Its data stays.
    "room_suspended" RoomSuspended {}
    => |e| Level::Info, "room suspended";

    /// A room's data was deleted: by an `operator`, or by `retention`.
    "room_deleted" RoomDeleted { reason: &'static str }
    => |e| Level::Info, format!("room deleted ({})", e.reason);

    /// The game has closed a room for good, and that is saved.
    "room_closed" RoomClosed { result: serde_json::Value }
    => |e| Level::Info, "the game closed the room";

    /// Characters keep falling through one chunk.
    "chunk_rescue_repeated" ChunkRescueRepeated { chunk: ChunkKey, rescues: u64 }
    => |e| Level::Warn, format!("players keep falling through chunk {:?} and are put back", e.chunk);

    /// Rebuilding a chunk's collider has not stopped the falls. Written once an episode.
    "chunk_rescue_remediation_failed" ChunkRescueRemediationFailed {
        chunk: ChunkKey,
        rescues: u64,
        rebuild_requests: u8,
    } => |e| Level::Error, format!(
        "self-repair is not working: chunk {:?} has no collider after {} rebuild requests",
        e.chunk, e.rebuild_requests,
    );

    /// A chunk's job ended as `error`, `canceled`, `stale` or `stuck`.
    "chunk_build_failed" ChunkBuildFailed {
        chunk: ChunkKey,
        outcome: &'static str,
        reason: String,
        attempts: u32,
        retry_ms: u64,
    } => |e| Level::Warn, format!("chunk {:?} was not built: {}", e.chunk, e.reason);

    /// A room has terrain but can reach no job pool.
    "terrain_jobs_missing" TerrainJobsMissing {}
    => |e| Level::Error, "[terrain/server-request] the room has terrain but no job pool, so no chunk can be built";

    /// What prediction cost a room's clients in one window.
    "resim_telemetry" ResimTelemetry {
        clients: usize,
        mismatch_pct: f64,
        drift_pct: f64,
        push_pct: f64,
        skew_pct: f64,
        corrections_per_sec: Spread,
        resim_ms_per_sec: Spread,
        top_components: Vec<ComponentCount>,
        phantom_suspect: bool,
        hot: bool,
    } => |e| if e.hot { Level::Warn } else { Level::Info }, format!(
        "{}{}% of predictions were wrong",
        if e.hot { "the room is rubber-banding: " } else { "" }, e.mismatch_pct,
    );

    /// Who is behind a room's second hot window in a row, and why.
    "resim_recording" ResimRecording { worst_clients: Vec<WorstClient> }
    => |e| Level::Warn, "the room keeps rubber-banding; these clients suffer most";

    /// A message was not taken, or a room could not be woken, and that is tried again. Written at most every 10 s for a destination.
    "mail_delayed" MailDelayed { destination: String, error: String, failures: u32 }
    => |e| Level::Warn, format!("mail for {} waits: {}", e.destination, e.error);

    /// A message has been given up after `mail.retry_ms`, and is listed in `GET /v1/mail`.
    "mail_failed" MailFailed { message_id: String, destination: String, name: String, error: String }
    => |e| Level::Error, format!("`{}` for {} is given up: {}", e.name, e.destination, e.error);

    /// The keys at `auth.jwks_url` cannot be fetched, so those from before stay in use. Written when that begins.
    "jwks_failed" JwksFailed { reason: String, keys: usize }
    => |e| Level::Error, format!("cannot fetch auth.jwks_url: {}", e.reason);

    /// A hook threw, or ran out of time or memory.
    "script_error" ScriptError {
        hook: String,
        file: String,
        line: u32,
        error: String,
        stack: Option<String>,
    } => |e| Level::Error, match e.line {
        0 => format!("{} failed: {}", e.hook, e.error),
        line => format!("{} failed at {}:{line}: {}", e.hook, e.file, e.error),
    };

    /// A hook has failed three times in a row, and is now tried only after a pause, which doubles up to a minute.
    "script_parked" ScriptParked { hook: String, file: String, line: u32 }
    => |e| Level::Error, format!("{} is parked until a later try succeeds", e.hook);

    /// The Node process that ran this room's scripts has ended, so the room goes back to its last save. `guilty` says that its own script ended it.
    "script_engine_lost" ScriptEngineLost { guilty: bool, reason: String }
    => |e| if e.guilty { Level::Error } else { Level::Warn }, match e.guilty {
        true => format!("this room's script has ended the Node process, so every room of the instance is loaded again: {}", e.reason),
        false => format!("the Node process has ended, so the room is loaded again: {}", e.reason),
    };

    /// A script wrote a doubtful value, and a fallback was used. Written once for each field.
    "script_warning" ScriptWarning { field: String, #[serde(skip)] text: String }
    => |e| Level::Warn, e.text.clone();

    /// A script wrote to `console`.
    "script_log" ScriptLog { #[serde(skip)] level: Level, #[serde(skip)] text: String }
    => |e| e.level, e.text.clone();

    /// An instance runs the game's edited files.
    "game_reloaded" GameReloaded { game_version: String }
    => |e| Level::Info, format!("game reloaded as version {}", e.game_version);

    /// The game's edited files do not load, so the old code runs on.
    "game_reload_failed" GameReloadFailed { reason: String }
    => |e| Level::Error, format!("the edit does not load, so the old code runs on: {}", e.reason);

    /// The game's files load again, after an edit that did not.
    "game_reload_recovered" GameReloadRecovered { game_version: String }
    => |e| Level::Info, format!("the game loads again, as version {}", e.game_version);

    /// Output of a dependency, filtered by `RUST_LOG`, or stray output of a launched instance.
    "diagnostic" Diagnostic { #[serde(skip)] level: Level, #[serde(skip)] text: String, target: String }
    => |e| e.level, e.text.clone();
}
