//! Every operation of the store, and the kind of transaction in which it runs.
//!
//! The SQL is in `queries`. An operation that does more than run one transaction is handed the
//! database, and begins its own.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::Arc;

use link::mail::Delivery;
use link::save::{Claim, Records, RoomFault, Save, Write as RecordWrite};
use wire::{InstanceId, PlayerId, RoomId};

use crate::backup::{self, BackedUpRoom, BackupError, Contents, RoomRestored};
use crate::database::{Access, Backend, Database, Moment, Transaction};
use crate::error::StoreError;
use crate::policy::checkpoints::CheckpointPolicy;
use crate::policy::mentions;
use crate::policy::versions::{ShareTaken, VersionOrder};
use crate::postgres::Postgres;
use crate::queries::checkpoints::{self, CheckpointRow, TouchedRoom};
use crate::queries::claims::{self, ClaimOutcome, ClaimRequest};
use crate::queries::deaths::{self, Death};
use crate::queries::erasures::{self, Erasure, PlayerRow};
use crate::queries::leases::{self, Durability, Registration, Renewal, Status};
use crate::queries::lobby::{self, ListedRoom};
use crate::queries::mail::claiming::{self, Claimed, LaneRequest};
use crate::queries::mail::inbox::{self, Prepared};
use crate::queries::mail::operating::{self, FailedMessage, MailSummary};
use crate::queries::mail::settling::{self, Settlement};
use crate::queries::matching::{self, MatchRequest, NoSeat};
use crate::queries::orders::{self, Rebalance};
use crate::queries::quarantine::{self, Quarantine};
use crate::queries::rewriting::{Rewritten, Target};
use crate::queries::rooms::{self, Made, RoomQuery, RoomRow};
use crate::queries::roster::{self, InstanceRow, Roster, RosterQuery};
use crate::queries::saves::{self, SaveOutcome};
use crate::queries::scrubbing::{self, Traces};
use crate::queries::sessions::{self, Session};
use crate::queries::versions::{self, VersionRow};
use crate::queries::{bans, folding, records, revocation, room_logs, sweep};
use crate::schema;
use crate::sqlite::Sqlite;
use crate::url::{Location, StoreUrl};

/// One game's part of a database.
///
/// Calls block, so async code makes them on a blocking thread. Every call is safe to repeat after a
/// lost reply. Times, such as `now`, are in Unix milliseconds.
#[derive(Clone)]
pub struct Store {
    database: Database,
    app: Arc<str>,
    checkpoints: CheckpointPolicy,
}

impl Store {
    // Opening.

    /// Opens a PostgreSQL database or a SQLite file, which is made if need be, and brings its
    /// schema up to date.
    pub fn open(url: &StoreUrl, app: &str) -> Result<Self, StoreError> {
        match url.location()? {
            Location::File(path) => Self::on_backend(Sqlite::open(path)?, app),
            Location::Postgres(url) => Self::on_backend(Postgres::open(url)?, app),
        }
    }

    /// A store that lives and dies with this value. For tests and simulations.
    pub fn in_memory(app: &str) -> Result<Self, StoreError> {
        Self::on_backend(Sqlite::in_memory()?, app)
    }

    pub(crate) fn on_backend(
        backend: impl Backend + 'static,
        app: &str,
    ) -> Result<Self, StoreError> {
        let database = Database::new(Arc::new(backend));
        schema::migrate(&database)?;
        Ok(Self { database, app: app.into(), checkpoints: CheckpointPolicy::default() })
    }

    /// Another game's part of the same database.
    pub fn for_app(&self, app: &str) -> Self {
        Self { app: app.into(), ..self.clone() }
    }

    /// The same store, whose saves and folds take and keep checkpoints by another policy.
    pub fn with_checkpoints(&self, checkpoints: CheckpointPolicy) -> Self {
        Self { checkpoints, ..self.clone() }
    }

    /// The same store, whose calls fail soon if they meet a locked row.
    pub fn with_short_lock_wait(&self) -> Self {
        Self { database: self.database.with_short_lock_wait(), ..self.clone() }
    }

    /// Opens the connections that a failover will need. It blocks, and never fails.
    pub fn warm_up(&self) {
        self.database.warm_up();
    }

    pub(crate) fn transact<T>(
        &self,
        access: Access,
        work: impl FnOnce(&mut dyn Transaction) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.database.transact(access, work)
    }

    // Instances and their leases.

    /// Adds an instance.
    pub fn register(
        &self,
        id: &InstanceId,
        registration: &Registration,
        status: &Status,
    ) -> Result<(), StoreError> {
        self.transact(Access::Durable, |tx| {
            leases::register(tx, &self.app, id, registration, status)
        })
    }

    /// Raises an instance's lease if it is progressing. Gives `None` if the lease has been revoked.
    pub fn renew(
        &self,
        id: &InstanceId,
        status: &Status,
        is_progressing: bool,
        durability: Durability,
        now: u64,
    ) -> Result<Option<Renewal>, StoreError> {
        leases::renew(&self.database, &self.app, id, status, is_progressing, durability, now)
    }

    /// Keeps new rooms off an instance, or lets them on again. Gives `false` if it is not registered.
    pub fn set_cordon(&self, id: &InstanceId, is_cordoned: bool) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| leases::set_cordon(tx, &self.app, id, is_cordoned))
    }

    /// Asks an instance to drain. Gives `false` if it is not registered.
    pub fn ask_drain(&self, id: &InstanceId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| leases::ask_drain(tx, &self.app, id))
    }

    /// Revokes a lease for good and breaks the instance's pins. Without a `death`, it drained.
    /// Gives the quarantine, if this death began one.
    pub fn revoke(
        &self,
        id: &InstanceId,
        death: Option<&Death>,
    ) -> Result<Option<Quarantine>, StoreError> {
        revocation::revoke(&self.database, &self.app, id, death)
    }

    /// Every registered instance.
    pub fn roster(&self) -> Result<Vec<InstanceRow>, StoreError> {
        self.transact(Access::Read, |tx| roster::instances(tx, &self.app))
    }

    /// Notes that an edge runs, and answers its query.
    pub fn check_in(
        &self,
        edge: &str,
        query: &RosterQuery,
        now: u64,
    ) -> Result<Roster, StoreError> {
        roster::check_in(&self.database, &self.app, edge, query, now)
    }

    /// Recent deaths, the newest first. One that cannot be read is left out.
    pub fn deaths(&self) -> Result<Vec<Death>, StoreError> {
        self.transact(Access::Read, |tx| deaths::list(tx, &self.app))
    }

    // Owning, saving and loading rooms.

    /// Takes each room that has no owner, in one transaction.
    pub fn claim(
        &self,
        claimant: &InstanceId,
        requests: &[ClaimRequest],
        now: u64,
    ) -> Result<Vec<ClaimOutcome>, StoreError> {
        claims::claim(&self.database, &self.app, claimant, requests, now)
    }

    /// Gives up claimed rooms, each named with its epoch, without saving them.
    pub fn abandon(&self, pins: &[(RoomId, u64)]) -> Result<(), StoreError> {
        self.transact(Access::Durable, |tx| claims::abandon(tx, &self.app, pins))
    }

    /// Makes the saves of many rooms durable in one transaction. One's refusal fails no other.
    pub fn save(
        &self,
        saver: &InstanceId,
        batch: &[Save],
        now: u64,
    ) -> Result<Vec<SaveOutcome>, StoreError> {
        saves::save(&self.database, &self.app, saver, batch, self.checkpoints, now)
    }

    /// Reads a room as of its last save.
    pub fn load(&self, room: &RoomId) -> Result<Records, StoreError> {
        self.transact(Access::Read, |tx| records::load(tx, &self.app, room))
    }

    /// Reads rooms as of their claims. A server that lags, such as a standby, is refused.
    pub fn load_claimed(
        &self,
        claims: &[(RoomId, Claim)],
    ) -> Result<Vec<Result<Records, StoreError>>, StoreError> {
        records::load_claimed(&self.database, &self.app, claims)
    }

    /// Moves a room's saves into its records. It touches only the records that the saves name.
    pub fn fold(&self, room: &RoomId) -> Result<(), StoreError> {
        folding::fold(&self.database, &self.app, room, self.checkpoints)
    }

    /// Reserves each player a seat in the fullest open room of the queue, or in a new room. A player
    /// who asks again gets the same room. It holds many rooms' rows, so it fails soon if one is locked.
    ///
    /// `may_create` is asked, with a request's index, just before a room is made for it.
    pub fn reserve_seats(
        &self,
        requests: &[MatchRequest],
        may_create: &dyn Fn(usize) -> bool,
        now: u64,
    ) -> Result<Vec<Result<RoomId, NoSeat>>, StoreError> {
        let database = self.database.with_short_lock_wait();
        matching::reserve_seats(&database, &self.app, requests, may_create, now)
    }

    /// The rooms that their game has listed, the newest first.
    pub fn lobby(&self, now: u64) -> Result<Vec<ListedRoom>, StoreError> {
        self.transact(Access::Read, |tx| lobby::list(tx, &self.app, now))
    }

    /// Makes a room for the backend, unless there is one. `options` is JSON for `onCreate`.
    pub fn make_room(&self, room: &RoomId, options: &str, now: u64) -> Result<Made, StoreError> {
        self.transact(Access::Durable, |tx| rooms::make(tx, &self.app, room, options, now))
    }

    /// Deletes a room whose `onCreate` has refused, unless another has taken its place since.
    pub fn unmake_room(&self, room: &RoomId, incarnation: &str) -> Result<(), StoreError> {
        self.transact(Access::Durable, |tx| rooms::unmake(tx, &self.app, room, incarnation))
    }

    // Mail.

    /// Takes lanes that are due, with their first messages.
    pub fn claim_lanes(&self, request: &LaneRequest, now: u64) -> Result<Claimed, StoreError> {
        claiming::claim(&self.database, &self.app, request, now)
    }

    /// Finds out which of these deliveries a room has yet to run, and where it runs.
    pub fn prepare_delivery(
        &self,
        room: &RoomId,
        deliveries: &[Delivery],
        now: u64,
    ) -> Result<Prepared, StoreError> {
        inbox::prepare(&self.database, &self.app, room, deliveries, now)
    }

    /// Takes the messages that have ended out of their lanes, queues their replies, and releases the lanes.
    pub fn settle_lanes(&self, settlements: &[Settlement], now: u64) -> Result<(), StoreError> {
        settling::settle(&self.database, &self.app, settlements, now)
    }

    /// Fails if the store takes no writes. It tells an outage from one room's trouble.
    pub fn check_writable(&self) -> Result<(), StoreError> {
        self.transact(Access::Lazy, |tx| tx.script("UPDATE lanes SET claim = claim WHERE false"))
    }

    /// What waits for each destination, and how many messages have been given up.
    pub fn mail_summary(&self, now: u64) -> Result<MailSummary, StoreError> {
        self.transact(Access::Read, |tx| operating::summary(tx, &self.app, now))
    }

    /// A page of the messages that have been given up, in the order of their ids.
    pub fn failed_mail(&self, after: &str, limit: usize) -> Result<Vec<FailedMessage>, StoreError> {
        self.transact(Access::Read, |tx| operating::failed(tx, &self.app, after, limit))
    }

    /// Queues the `only` failed message again, or else a batch of them, and counts them.
    pub fn retry_mail(&self, only: Option<&str>, now: u64) -> Result<usize, StoreError> {
        self.transact(Access::Durable, |tx| operating::retry_failed(tx, &self.app, only, now))
    }

    /// Ends the wait of a batch of the lanes whose last try has failed, and counts them.
    pub fn hurry_mail(&self, now: u64) -> Result<u64, StoreError> {
        self.transact(Access::Lazy, |tx| operating::hurry(tx, &self.app, now))
    }

    /// Deletes a failed message. Gives `false` if there is none.
    pub fn discard_mail(&self, id: &str) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| operating::discard(tx, &self.app, id))
    }

    /// Removes a batch of old keys, and of messages that failed before that time. Says whether there may be more.
    pub fn expire_mail(&self, failed_before: u64, now: u64) -> Result<bool, StoreError> {
        self.transact(Access::Lazy, |tx| operating::expire(tx, &self.app, failed_before, now))
    }

    // What operators ask of a room.

    /// One room.
    pub fn room(&self, room: &RoomId) -> Result<Option<RoomRow>, StoreError> {
        self.transact(Access::Read, |tx| rooms::find(tx, &self.app, room))
    }

    /// A page of rooms.
    pub fn rooms(&self, query: &RoomQuery) -> Result<Vec<RoomRow>, StoreError> {
        self.transact(Access::Read, |tx| rooms::list(tx, &self.app, query))
    }

    /// How many rooms the game has.
    pub fn room_count(&self) -> Result<u64, StoreError> {
        self.transact(Access::Read, |tx| rooms::count(tx, &self.app))
    }

    /// Deletes a room's data, which fences its owner. Gives `false` if there is no room.
    pub fn delete_room(&self, room: &RoomId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| rooms::delete(tx, &self.app, room))
    }

    /// Asks a room's owner to give it up. Gives `false` if it has none.
    pub fn ask_move(&self, room: &RoomId, to: Option<&InstanceId>) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| orders::ask_move(tx, &self.app, room, to))
    }

    /// Asks the owners of rooms to hand them to other instances.
    pub fn ask_rebalance(&self, moves: &[Rebalance]) -> Result<(), StoreError> {
        orders::ask_rebalance(&self.database.with_short_lock_wait(), &self.app, moves)
    }

    /// Stops a room until its quarantine is lifted. Gives `false` if there is no room.
    pub fn suspend(&self, room: &RoomId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| quarantine::suspend(tx, &self.app, room))
    }

    /// Asks a room's owner to give it up, unless it has a player.
    pub fn ask_move_if_empty(&self, room: &RoomId) -> Result<(), StoreError> {
        self.transact(Access::Lazy, |tx| orders::ask_move_if_empty(tx, &self.app, room))
    }

    /// Puts a fault in force, or clears them all. Gives `false` if there is no room.
    pub fn set_fault(&self, room: &RoomId, fault: RoomFault) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| orders::set_fault(tx, &self.app, room, fault))
    }

    /// Lifts a room's quarantine and forgets its strikes. Gives `false` if there is no room.
    pub fn lift_quarantine(&self, room: &RoomId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| quarantine::lift(tx, &self.app, room))
    }

    /// How many deaths count against each room that has any.
    pub fn strikes(&self, now: u64) -> Result<BTreeMap<RoomId, u64>, StoreError> {
        self.transact(Access::Read, |tx| quarantine::strikes(tx, &self.app, now))
    }

    /// Up to `limit` lines of a room's log that come after number `after`, each with its number.
    pub fn room_log(
        &self,
        room: &RoomId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<(u64, String)>, StoreError> {
        self.transact(Access::Read, |tx| room_logs::read(tx, &self.app, room, after, limit))
    }

    /// Adds an edge's lines to the logs of rooms.
    pub fn add_to_logs(&self, logs: &BTreeMap<RoomId, Vec<String>>) -> Result<(), StoreError> {
        room_logs::append(&self.database.with_short_lock_wait(), &self.app, logs)
    }

    // Versions of the game.

    /// Every rule, the one that changed last at the end.
    pub fn versions(&self) -> Result<Vec<VersionRow>, StoreError> {
        self.transact(Access::Read, |tx| versions::list(tx, &self.app))
    }

    /// Changes one version's rule. Promoting a version ends another's promotion.
    pub fn order_version(
        &self,
        version: &str,
        order: &VersionOrder,
    ) -> Result<Result<(), ShareTaken>, StoreError> {
        self.transact(Access::Durable, |tx| versions::order(tx, &self.app, version, order))
    }

    /// Removes a version's rule. Gives `false` if it has none.
    pub fn forget_version(&self, version: &str) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| versions::forget(tx, &self.app, version))
    }

    /// Blocks a version for the guard. Gives `false` if its rule has changed since it was `judged`.
    pub fn block_version(&self, judged: &VersionRow, reason: &str) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| versions::block(tx, &self.app, judged, reason))
    }

    /// A page of the rooms that a version has saved.
    pub fn rooms_touched_by(
        &self,
        version: &str,
        after: Option<&RoomId>,
        limit: usize,
    ) -> Result<Vec<TouchedRoom>, StoreError> {
        self.transact(Access::Read, |tx| {
            checkpoints::touched_by(tx, &self.app, version, after, limit)
        })
    }

    // A room's data.

    /// A room's checkpoints, the newest first.
    pub fn checkpoints(&self, room: &RoomId) -> Result<Vec<CheckpointRow>, StoreError> {
        self.transact(Access::Read, |tx| checkpoints::list(tx, &self.app, room))
    }

    /// Keeps a room as of its last save, and gives the checkpoint's id. The room plays on.
    pub fn take_checkpoint(&self, room: &RoomId, now: u64) -> Result<Rewritten, StoreError> {
        self.rewrite(room, now, |target| target.take_checkpoint())
    }

    /// Puts a room back as it was at a checkpoint, with a new incarnation. That fences its owner.
    pub fn rewind(
        &self,
        room: &RoomId,
        checkpoint: u64,
        now: u64,
    ) -> Result<Rewritten, StoreError> {
        self.rewrite(room, now, |target| target.rewind(checkpoint))
    }

    /// Makes the writes that `edit` derives from a room's records. That fences its owner.
    pub fn edit_records(
        &self,
        room: &RoomId,
        edit: impl FnOnce(&Records) -> Result<Vec<RecordWrite>, String>,
        now: u64,
    ) -> Result<Rewritten, StoreError> {
        self.rewrite(room, now, |target| target.write(edit))
    }

    fn rewrite(
        &self,
        room: &RoomId,
        now: u64,
        work: impl FnOnce(Target<'_>) -> Result<Rewritten, StoreError>,
    ) -> Result<Rewritten, StoreError> {
        let app = &self.app;
        let policy = self.checkpoints;
        self.transact(Access::Durable, |tx| work(Target { tx, app, room, policy, now }))
    }

    // Players.

    /// What stands for a player in a [`Ban`](crate::Ban).
    pub fn digest(&self, player: &PlayerId) -> String {
        mentions::digest(&self.app, player.as_str())
    }

    /// A player's latest sessions, the newest first.
    pub fn sessions(&self, player: &PlayerId, now: u64) -> Result<Vec<Session>, StoreError> {
        self.transact(Access::Read, |tx| sessions::list(tx, &self.app, player, now))
    }

    /// Recent players whose id has `part` in it, each with their last join. An exact match comes first.
    pub fn search_players(
        &self,
        part: &str,
        limit: usize,
    ) -> Result<Vec<(PlayerId, u64)>, StoreError> {
        self.transact(Access::Read, |tx| sessions::search(tx, &self.app, part, limit))
    }

    /// The round trips, in milliseconds, of the players who are connected to a room.
    pub fn round_trips(
        &self,
        room: &RoomId,
    ) -> Result<BTreeMap<PlayerId, Option<f64>>, StoreError> {
        self.transact(Access::Read, |tx| sessions::round_trips(tx, &self.app, room))
    }

    /// Adds or updates the sessions of one edge.
    pub fn write_sessions(&self, edge: &str, sessions: &[Session]) -> Result<(), StoreError> {
        sessions::write(&self.database, &self.app, edge, sessions)
    }

    /// A player's ban and erasure.
    pub fn player(&self, player: &PlayerId) -> Result<PlayerRow, StoreError> {
        self.transact(Access::Read, |tx| erasures::find(tx, &self.app, player))
    }

    /// Bans a player, or lifts the ban if `until` is `now`. Gives `false` if there are too many bans.
    pub fn ban(&self, player: &PlayerId, until: u64, now: u64) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| bans::set(tx, &self.app, player, until, now))
    }

    /// Asks edges to erase a player, who cannot join until they have.
    pub fn begin_erasure(&self, player: &PlayerId, now: u64) -> Result<(), StoreError> {
        self.transact(Access::Durable, |tx| erasures::begin(tx, &self.app, player, now))
    }

    /// The oldest erasures that have not ended.
    pub fn erasures(&self) -> Result<Vec<Erasure>, StoreError> {
        self.transact(Access::Read, |tx| erasures::unfinished(tx, &self.app))
    }

    /// Searches the page of rooms that follows `after` for a player's id.
    pub fn search_for(
        &self,
        player: &PlayerId,
        after: Option<&RoomId>,
    ) -> Result<Traces, StoreError> {
        self.transact(Access::Read, |tx| scrubbing::search(tx, &self.app, player, after))
    }

    /// Takes a player's id out of a room's past. Says whether its present records still have it.
    pub fn scrub(&self, room: &RoomId, player: &PlayerId) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| {
            scrubbing::scrub(tx, &self.app, room, player, self.checkpoints)
        })
    }

    /// Notes an erasure's progress. Gives `false` if it has been begun again meanwhile.
    pub fn save_erasure(&self, erasure: &Erasure) -> Result<bool, StoreError> {
        self.transact(Access::Lazy, |tx| erasures::save_progress(tx, &self.app, erasure))
    }

    /// Ends an erasure, and removes the player's history. Gives `false` like [`Self::save_erasure`].
    pub fn finish_erasure(&self, erasure: &Erasure) -> Result<bool, StoreError> {
        self.transact(Access::Durable, |tx| erasures::finish(tx, &self.app, erasure))
    }

    // Upkeep and backups.

    /// Removes up to `limit` checkpoints that were taken before `before`, and counts them.
    pub fn expire_checkpoints(&self, before: u64, limit: usize) -> Result<usize, StoreError> {
        let store = self.with_short_lock_wait();
        store.transact(Access::Lazy, |tx| checkpoints::expire(tx, &self.app, before, limit))
    }

    /// The time before which sessions are to go: `oldest`, or a later one if there are too many.
    pub fn session_cutoff(&self, oldest: u64) -> Result<u64, StoreError> {
        self.transact(Access::Read, |tx| sessions::cutoff(tx, &self.app, oldest))
    }

    /// Removes a batch of the sessions that ended before `before`. Says whether there may be more.
    pub fn expire_sessions(&self, before: u64) -> Result<bool, StoreError> {
        self.transact(Access::Lazy, |tx| sessions::expire(tx, &self.app, before))
    }

    /// Deletes up to `limit` rooms that no one runs and that were last active before `before`.
    /// Gives their ids.
    pub fn expire_rooms(&self, before: u64, limit: usize) -> Result<Vec<RoomId>, StoreError> {
        self.transact(Access::Durable, |tx| rooms::expire(tx, &self.app, before, limit))
    }

    /// Removes stray pins, old strikes and edges, and a batch of old tombstones. Gives `true` if
    /// there may be more tombstones to remove.
    pub fn sweep(&self, now: u64) -> Result<bool, StoreError> {
        sweep::sweep(&self.database, &self.app, now)
    }

    /// Writes the rooms of the `only` game, or of every game, as they were at one moment.
    pub fn back_up(&self, only: Option<&str>, out: impl Write) -> Result<Contents, BackupError> {
        backup::back_up(&self.database, only, out)
    }

    /// Makes the `only` game, or each game in the backup, hold exactly the backup's rooms. Each gets
    /// a new incarnation, and an epoch that fences its owner. Unless the caller may `replace`, a
    /// game that has rooms is refused.
    pub fn restore(
        &self,
        input: impl Read,
        only: Option<&str>,
        replace: bool,
        now: u64,
    ) -> Result<Contents, BackupError> {
        backup::restore(&self.database, input, only, replace, now)
    }

    /// Puts one room of a backup in the place of the room with its id, whichever game that belongs to.
    pub fn restore_room(&self, room: &BackedUpRoom, now: u64) -> Result<RoomRestored, BackupError> {
        backup::restore_room(&self.database, room, now)
    }

    // Faults, for tests and simulations.

    /// The same store, with `fail` asked at each moment of each transaction.
    pub fn intercepted(
        &self,
        fail: impl Fn(Moment) -> Result<(), StoreError> + Send + Sync + 'static,
    ) -> Self {
        Self { database: self.database.intercepted(Arc::new(fail)), ..self.clone() }
    }

    /// Runs any statements, to damage a row or to mend it.
    pub fn execute_raw(&self, sql: &str) -> Result<(), StoreError> {
        self.transact(Access::Durable, |tx| tx.script(sql))
    }
}
