//! One suite for both databases. It runs on SQLite files, or, if `ROOMD_TEST_POSTGRES` holds the
//! URL of a server's `postgres` database, on a new database there for each test.

mod backups;
mod catalog;
mod checkpoints;
mod damage;
mod growth;
mod leases;
mod mail;
mod matching;
mod ownership;
mod placement;
mod players;
mod records;
mod schema;

use std::ops::Deref;
use std::sync::Barrier;

use link::DeathReport;
use link::save::{Claim, Save, Summary};
use wire::{InstanceId, PlayerId, RoomId};

use crate::database::{Access, Backend, LockWait};
use crate::postgres::Postgres;
use crate::url::Location;
use crate::*;

const NOW: u64 = 1_800_000_000_000;

/// An empty database.
struct Testbed {
    url: StoreUrl,
    _folder: tempfile::TempDir,
}

impl Testbed {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = match std::env::var("ROOMD_TEST_POSTGRES") {
            Err(_) => StoreUrl::from_file(folder.path().join("roomd.db")),
            Ok(server) => create_database(&server),
        };
        Self { url, _folder: folder }
    }

    /// With connections of its own, as another process would have.
    fn open(&self) -> Store {
        with_retries(|| Store::open(&self.url, "game"))
    }
}

fn create_database(server: &str) -> StoreUrl {
    let server_url = StoreUrl::new(server);
    let Ok(Location::Postgres(url)) = server_url.location() else {
        panic!("{server_url} is not a PostgreSQL URL");
    };
    let postgres = Postgres::open(url).unwrap();
    let mut connection = postgres.begin(Access::Bulk, LockWait::Usual).unwrap();
    // A database cannot be made inside a transaction.
    connection.script("COMMIT").unwrap();
    // This locale does not sort by bytes, and nor do those of most databases in use.
    let locale = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'";
    let name = format!("test_{}", fastrand::u64(..));
    connection.script(&format!("CREATE DATABASE {name} {locale}")).unwrap();
    StoreUrl::new(&format!("{}/{name}", server.strip_suffix("/postgres").unwrap()))
}

/// A store in which the instances `a` and `b` are registered.
struct Bench {
    store: Store,
    testbed: Testbed,
}

impl Deref for Bench {
    type Target = Store;
    fn deref(&self) -> &Store {
        &self.store
    }
}

fn bench() -> Bench {
    let testbed = Testbed::new();
    let store = testbed.open();
    store.add_instance("a");
    store.add_instance("b");
    Bench { store, testbed }
}

fn room(name: &str) -> RoomId {
    name.parse().unwrap()
}

fn instance(name: &str) -> InstanceId {
    name.parse().unwrap()
}

fn player(name: &str) -> PlayerId {
    name.parse().unwrap()
}

/// An empty value removes its record.
fn save(name: &str, epoch: u64, seq: u64, writes: &[(&str, &str)]) -> Save {
    let write = |&(key, value): &(&str, &str)| {
        (key.to_owned().into(), (!value.is_empty()).then(|| value.to_owned().into()))
    };
    let writes = writes.iter().map(write).collect();
    Save {
        room: room(name),
        epoch,
        seq,
        format: 1,
        writes,
        log: Vec::new(),
        summary: Summary::default(),
        mail: Default::default(),
        listing: None,
        release: false,
    }
}

fn death(name: &str, at: u64, blamed: Option<&str>) -> Death {
    let report = blamed.map(|blamed| DeathReport {
        worker: "sim".into(),
        cause: "panic".into(),
        exit_code: 70,
        detail: "a \0 in a panic's message".into(),
        room_id: Some(room(blamed)),
        system: None,
        stack: None,
    });
    Death {
        instance_id: instance(name),
        name: name.into(),
        game_version: String::new(),
        at,
        reason: "exited".into(),
        detail: String::new(),
        report,
        suspects_rooms: false,
    }
}

/// On a busy machine a lock's wait may run out, and callers then try again. A deadlock is a bug.
fn with_retries<T>(mut call: impl FnMut() -> Result<T, StoreError>) -> T {
    for _ in 0..100 {
        match call() {
            Err(StoreError::Unavailable(cause)) if !cause.contains("deadlock") => {}
            result => return result.unwrap(),
        }
    }
    call().unwrap()
}

/// Runs `work` on many threads that start together, each with its own connections.
fn race<T: Send>(
    testbed: &Testbed,
    racers: usize,
    work: impl Fn(&Store, usize) -> T + Sync,
) -> Vec<T> {
    let start = &Barrier::new(racers);
    let work = &work;
    let stores: Vec<_> = (0..racers).map(|_| testbed.open()).collect();
    std::thread::scope(|scope| {
        let threads: Vec<_> = stores
            .iter()
            .enumerate()
            .map(|(number, store)| {
                scope.spawn(move || {
                    start.wait();
                    work(store, number)
                })
            })
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Short forms of the calls that most tests make.
trait Shortcuts {
    fn add_instance(&self, name: &str);
    fn try_take(&self, claimant: &str, name: &str) -> ClaimOutcome;
    fn take(&self, claimant: &str, name: &str) -> Claim;
    /// Whether the save is durable.
    fn put(&self, saver: &str, save: Save) -> bool;
    /// A room's records, as `key=value` with spaces between.
    fn text(&self, name: &str) -> String;
    fn row(&self, name: &str) -> RoomRow;
    fn sql(&self, sql: &str);
    fn count(&self, table: &str) -> u64;
}

impl Shortcuts for Store {
    fn add_instance(&self, name: &str) {
        with_retries(|| {
            self.register(&instance(name), &Registration::default(), &Status::default())
        });
    }

    fn try_take(&self, claimant: &str, name: &str) -> ClaimOutcome {
        let request = [ClaimRequest { room: room(name), create: true }];
        with_retries(|| self.claim(&instance(claimant), &request, NOW)).remove(0)
    }

    #[track_caller]
    fn take(&self, claimant: &str, name: &str) -> Claim {
        match self.try_take(claimant, name) {
            ClaimOutcome::Claimed(claim) => claim,
            refusal => panic!("{refusal:?}"),
        }
    }

    fn put(&self, saver: &str, save: Save) -> bool {
        let saves = [save];
        with_retries(|| self.save(&instance(saver), &saves, NOW)) != [SaveOutcome::Fenced]
    }

    fn text(&self, name: &str) -> String {
        let records = self.load(&room(name)).unwrap().into_iter();
        let pairs =
            records.map(|(key, value)| format!("{}={}", key.escape_ascii(), value.escape_ascii()));
        pairs.collect::<Vec<_>>().join(" ")
    }

    fn row(&self, name: &str) -> RoomRow {
        self.room(&room(name)).unwrap().unwrap()
    }

    fn sql(&self, sql: &str) {
        self.execute_raw(sql).unwrap();
    }

    fn count(&self, table: &str) -> u64 {
        let sql = format!("SELECT count(*) FROM {table}");
        self.transact(Access::Read, |reader| reader.query_one(&sql, &[])?.unwrap().number())
            .unwrap()
    }
}
