//! The tables, and the migrations that make them.
//!
//! A released migration never changes. A new one leaves every released statement working, so that
//! older releases run beside it; one that cannot must raise `oldest_reader`.

use crate::database::{Access, Database, Dialect, Transaction, params};
use crate::error::StoreError;

/// A store's schema version is the number of these that have run on it.
const MIGRATIONS: &[&str] =
    &[TABLES, EDGES_AND_CHEAP_SAVES, PLACEMENT, VERSIONS_CHECKPOINTS_PLAYERS, MAIL_AND_LOBBIES];

const TABLES: &str = "
    -- One row a live instance. Deleting the row revokes its lease.
    CREATE TABLE instances (
        app TEXT NOT NULL, id {id} NOT NULL,
        registration TEXT NOT NULL,
        lease BIGINT NOT NULL DEFAULT 0,
        status TEXT NOT NULL,
        drain_asked BIGINT NOT NULL DEFAULT 0,
        PRIMARY KEY (app, id)
    ) {clustered};

    -- The pin is (owner, epoch). A row with no incarnation is a tombstone.
    CREATE TABLE rooms (
        app TEXT NOT NULL, id {id} NOT NULL,
        owner TEXT NOT NULL DEFAULT '',
        epoch BIGINT NOT NULL DEFAULT 0,
        save_seq BIGINT NOT NULL DEFAULT 0,
        incarnation TEXT NOT NULL DEFAULT '',
        format BIGINT NOT NULL DEFAULT 0,
        folded_bytes BIGINT NOT NULL DEFAULT 0,
        unfolded_bytes BIGINT NOT NULL DEFAULT 0,
        unfolded_saves BIGINT NOT NULL DEFAULT 0,
        players TEXT NOT NULL DEFAULT '[]',
        faults TEXT NOT NULL DEFAULT '[]',
        seated TEXT NOT NULL DEFAULT '[]',
        reservations TEXT NOT NULL DEFAULT '{}',
        locked BIGINT NOT NULL DEFAULT 0,
        queue TEXT NOT NULL DEFAULT '',
        options TEXT NOT NULL DEFAULT '{}',
        quarantined_until BIGINT NOT NULL DEFAULT 0,
        quarantines BIGINT NOT NULL DEFAULT 0,
        move_asked BIGINT NOT NULL DEFAULT 0,
        created_at BIGINT NOT NULL DEFAULT 0,
        last_active_at BIGINT NOT NULL DEFAULT 0,
        log_seq BIGINT NOT NULL DEFAULT 0,
        PRIMARY KEY (app, id)
    ) {clustered};
    CREATE INDEX rooms_by_owner ON rooms (app, owner);
    CREATE INDEX tombstones ON rooms (app, last_active_at) WHERE incarnation = '';
    CREATE INDEX open_rooms ON rooms (app, queue, created_at) WHERE queue <> '' AND locked = 0;

    -- A room is its records with its saves laid over them in order.
    CREATE TABLE records (
        app TEXT NOT NULL, room {id} NOT NULL, key {bytes} NOT NULL,
        value {bytes} NOT NULL,
        PRIMARY KEY (app, room, key)
    );
    CREATE TABLE saves (
        app TEXT NOT NULL, room {id} NOT NULL, seq BIGINT NOT NULL,
        writes {bytes} NOT NULL,
        PRIMARY KEY (app, room, seq)
    );

    CREATE TABLE room_logs (
        app TEXT NOT NULL, room {id} NOT NULL, seq BIGINT NOT NULL,
        line TEXT NOT NULL,
        PRIMARY KEY (app, room, seq)
    );
    CREATE TABLE strikes (
        app TEXT NOT NULL, room {id} NOT NULL, instance {id} NOT NULL,
        at BIGINT NOT NULL,
        PRIMARY KEY (app, room, instance)
    );
    CREATE TABLE deaths (
        app TEXT NOT NULL, instance {id} NOT NULL,
        at BIGINT NOT NULL,
        death TEXT NOT NULL,
        PRIMARY KEY (app, instance)
    );
";

const EDGES_AND_CHEAP_SAVES: &str = "
    -- Every save changes last_active_at, and an update of an indexed column rewrites every index.
    DROP INDEX tombstones;
    CREATE INDEX tombstones ON rooms (app, id) WHERE incarnation = '';
    {leave_space_in_rooms}

    -- One row a running edge. It tells an instance without links whether it ought to have one.
    CREATE TABLE edges (
        app TEXT NOT NULL, id {id} NOT NULL,
        seen_at BIGINT NOT NULL,
        PRIMARY KEY (app, id)
    ) {clustered};
";

const PLACEMENT: &str = "
    ALTER TABLE instances ADD COLUMN cordoned BIGINT NOT NULL DEFAULT 0;

    -- These two mean something only while move_asked is set.
    ALTER TABLE rooms ADD COLUMN move_to TEXT NOT NULL DEFAULT '';
    ALTER TABLE rooms ADD COLUMN move_reason TEXT NOT NULL DEFAULT '';
    ALTER TABLE rooms ADD COLUMN game_version TEXT NOT NULL DEFAULT '';
    ALTER TABLE rooms ADD COLUMN closed BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE rooms ADD COLUMN refused TEXT NOT NULL DEFAULT '[]';

    -- The rooms that an instance had when it died of something that named none of them.
    CREATE TABLE suspects (
        app TEXT NOT NULL, room {id} NOT NULL, instance {id} NOT NULL,
        at BIGINT NOT NULL,
        PRIMARY KEY (app, room, instance)
    );
";

const VERSIONS_CHECKPOINTS_PLAYERS: &str = "
    -- The writers of these two tables take turns on these counters, which also number their changes.
    INSERT INTO meta VALUES ('versions', 0), ('players', 0) ON CONFLICT DO NOTHING;
    CREATE TABLE versions (
        app TEXT NOT NULL, version {id} NOT NULL,
        revision BIGINT NOT NULL,
        rule TEXT NOT NULL,
        PRIMARY KEY (app, version)
    );
    -- Bans and erasures. `erasing` holds the player's id only until the erasure has ended.
    CREATE TABLE players (
        app TEXT NOT NULL, digest {id} NOT NULL,
        revision BIGINT NOT NULL,
        banned_until BIGINT NOT NULL DEFAULT 0,
        erased_at BIGINT NOT NULL DEFAULT 0,
        erasing TEXT NOT NULL DEFAULT '',
        progress TEXT NOT NULL DEFAULT '{}',
        PRIMARY KEY (app, digest)
    );
    CREATE INDEX players_by_revision ON players (app, revision);
    CREATE INDEX erasures ON players (app, erased_at) WHERE erasing <> '';

    CREATE TABLE sessions (
        app TEXT NOT NULL, player {id} NOT NULL, joined_at BIGINT NOT NULL, id {id} NOT NULL,
        edge TEXT NOT NULL,
        room TEXT NOT NULL,
        left_at BIGINT NOT NULL,
        figures TEXT NOT NULL,
        PRIMARY KEY (app, player, joined_at, id)
    );
    CREATE INDEX sessions_by_age ON sessions (app, joined_at);
    CREATE INDEX open_sessions ON sessions (app, edge) WHERE left_at = 0;

    ALTER TABLE rooms ADD COLUMN last_checkpoint BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE rooms ADD COLUMN checkpointed_at BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE rooms ADD COLUMN checkpoint_base TEXT NOT NULL DEFAULT '';
    -- A checkpoint is the room as of its save `seq`. The last five columns are the room's own, then.
    CREATE TABLE checkpoints (
        app TEXT NOT NULL, room {id} NOT NULL, id BIGINT NOT NULL,
        seq BIGINT NOT NULL,
        created_at BIGINT NOT NULL,
        reason TEXT NOT NULL,
        next_version TEXT NOT NULL,
        game_version TEXT NOT NULL,
        format BIGINT NOT NULL,
        seated TEXT NOT NULL,
        locked BIGINT NOT NULL,
        closed BIGINT NOT NULL,
        -- If a rewind has gone back past it, the checkpoint of what that rewind replaced.
        undone_by BIGINT NOT NULL DEFAULT 0,
        PRIMARY KEY (app, room, id)
    );
    CREATE INDEX checkpoints_by_age ON checkpoints (app, created_at);
    -- What a record was at a checkpoint, if it changed before the next. An empty value is no record.
    CREATE TABLE undo_records (
        app TEXT NOT NULL, room {id} NOT NULL, checkpoint BIGINT NOT NULL, key {bytes} NOT NULL,
        value {bytes} NOT NULL,
        PRIMARY KEY (app, room, checkpoint, key)
    );
";

const MAIL_AND_LOBBIES: &str = "
    ALTER TABLE edges ADD COLUMN endpoints TEXT NOT NULL DEFAULT '[]';

    -- The outbox. A message that has been given up has a failed_at, and is in no lane's count.
    -- A backlog grows faster than PostgreSQL's statistics. By those a game has no rows, so any index
    -- that starts with app looks as good as the right one. That is why these start with something else.
    CREATE TABLE mail (
        app TEXT NOT NULL, id {id} NOT NULL,
        room {id} NOT NULL, lane {id} NOT NULL, seq BIGINT NOT NULL,
        name TEXT NOT NULL,
        sent_at BIGINT NOT NULL,
        queued_at BIGINT NOT NULL,
        is_reply BIGINT NOT NULL,
        wants_reply BIGINT NOT NULL,
        failed_at BIGINT NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT '',
        bytes BIGINT NOT NULL,
        data TEXT NOT NULL,
        PRIMARY KEY (id, app)
    );
    CREATE INDEX waiting_mail ON mail (room, app, lane, seq, bytes, queued_at) WHERE failed_at = 0;
    CREATE INDEX failed_mail ON mail (app, id, failed_at) WHERE failed_at > 0;

    -- One row for each run of messages that must stay in order, and one for each room's alarm.
    -- While an edge holds a lane, due_at is the end of its claim.
    CREATE TABLE lanes (
        app TEXT NOT NULL, room {id} NOT NULL, lane {id} NOT NULL,
        destination {id} NOT NULL,
        due_at BIGINT NOT NULL,
        claim TEXT NOT NULL DEFAULT '',
        failures BIGINT NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT '',
        messages BIGINT NOT NULL DEFAULT 0,
        bytes BIGINT NOT NULL DEFAULT 0,
        oldest_at BIGINT NOT NULL DEFAULT 0,
        PRIMARY KEY (app, room, lane)
    ) {clustered};
    CREATE INDEX due_lanes ON lanes (destination, app, due_at);

    -- The calls and replies that each room has run, with its answers.
    CREATE TABLE inbox (
        app TEXT NOT NULL, room {id} NOT NULL, key {id} NOT NULL,
        expires_at BIGINT NOT NULL,
        status BIGINT NOT NULL,
        data TEXT NOT NULL,
        PRIMARY KEY (app, room, key)
    );
    CREATE INDEX inbox_by_age ON inbox (app, expires_at) WHERE expires_at > 0;

    CREATE TABLE listings (
        app TEXT NOT NULL, room {id} NOT NULL,
        listed_at BIGINT NOT NULL,
        max_players BIGINT NOT NULL,
        meta TEXT NOT NULL,
        PRIMARY KEY (app, room)
    );
    CREATE INDEX listings_by_age ON listings (app, listed_at);

    -- The room that each party has been given. The id is a digest of its queue and its code.
    CREATE TABLE parties (
        app TEXT NOT NULL, id {id} NOT NULL,
        room TEXT NOT NULL,
        until BIGINT NOT NULL,
        PRIMARY KEY (app, id)
    );
";

const META: &str = "
    CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value BIGINT NOT NULL);
    INSERT INTO meta VALUES ('schema_version', 0), ('oldest_reader', 1), ('pulse', 0), ('matches', 0),
                            ('epoch_floor', 0)
    ON CONFLICT DO NOTHING";

/// Brings a store's schema up to date, or refuses a schema that this build is too old for.
pub(crate) fn migrate(database: &Database) -> Result<(), StoreError> {
    // A store that is up to date opens with no write, even while another process holds the lock.
    let found = database.transact(Access::Read, |tx| read_meta(tx, "schema_version"));
    if found.is_ok_and(|version| version == MIGRATIONS.len()) {
        return Ok(());
    }
    database.transact(Access::Bulk, run_migrations)
}

fn run_migrations(tx: &mut dyn Transaction) -> Result<(), StoreError> {
    let dialect = tx.dialect();
    tx.script(dialect.lock_schema)?;
    tx.script(META)?;

    let known = MIGRATIONS.len();
    let version = read_meta(tx, "schema_version")?;
    if read_meta(tx, "oldest_reader")? > known {
        return Err(StoreError::Unusable(format!(
            "the store has schema version {version}, from a newer roomd; this one knows {known}"
        )));
    }
    for migration in MIGRATIONS.iter().skip(version) {
        tx.script(&in_dialect(migration, dialect))?;
    }
    tx.script(dialect.describe_indexes)?;
    let sql = "UPDATE meta SET value = $1 WHERE key = 'schema_version' AND value < $1";
    tx.execute(sql, &params![known as u64])?;
    Ok(())
}

fn in_dialect(migration: &str, dialect: &Dialect) -> String {
    migration
        .replace("{bytes}", dialect.bytes)
        .replace("{id}", dialect.id)
        .replace("{leave_space_in_rooms}", dialect.leave_space_in_rooms)
        .replace("{clustered}", dialect.clustered)
}

/// A key that is missing counts as 0.
fn read_meta(tx: &mut dyn Transaction, key: &str) -> Result<usize, StoreError> {
    match tx.query_one("SELECT value FROM meta WHERE key = $1", &params![key])? {
        Some(mut row) => Ok(row.number()? as usize),
        None => Ok(0),
    }
}
