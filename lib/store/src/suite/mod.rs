//! One suite for both databases. It runs on SQLite files, or, if `ROOMD_TEST_POSTGRES` holds the
//! URL of a server's `postgres` database, on a new database there for each test.

mod backups;
mod catalog;
mod damage;
mod leases;
mod matching;
mod ownership;
mod records;
mod schema;

use std::ops::Deref;
use std::sync::Barrier;

use link::DeathReport;
use link::save::{Claim, Save, Summary};
use wire::{InstanceId, PlayerId, RoomId};

use crate::database::Access;
use crate::*;

const NOW: u64 = 1_800_000_000_000;

/// An empty database.
struct Place {
    url: String,
    _folder: tempfile::TempDir,
}

impl Place {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = match std::env::var("ROOMD_TEST_POSTGRES") {
            Err(_) => folder.path().join("roomd.db").display().to_string(),
            Ok(server) => {
                let name = format!("test_{}", fastrand::u64(..));
                let postgres = postgres::Postgres::open(&server).unwrap();
                let mut outside =
                    postgres.begin(Access::Bulk, crate::database::LockWait::Usual).unwrap();
                outside.script("COMMIT").unwrap();
                // Its order is not that of bytes, like that of most databases in use.
                let locale = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'";
                outside.script(&format!("CREATE DATABASE {name} {locale}")).unwrap();
                format!("{}/{name}", server.strip_suffix("/postgres").unwrap())
            }
        };
        Self { url, _folder: folder }
    }

    /// With connections of its own, as another process would have.
    fn open(&self) -> Store {
        patiently(|| Store::open(&self.url, "game"))
    }
}

/// A store in which the instances `a` and `b` are registered.
struct Bench {
    store: Store,
    place: Place,
}

impl Deref for Bench {
    type Target = Store;
    fn deref(&self) -> &Store {
        &self.store
    }
}

fn bench() -> Bench {
    let place = Place::new();
    let store = place.open();
    ["a", "b"].into_iter().for_each(|name| store.enlist(name));
    Bench { store, place }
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
        at,
        reason: "exited".into(),
        detail: String::new(),
        report,
    }
}

/// On a busy machine a lock's wait may run out, and callers then try again. A deadlock is a bug.
fn patiently<T>(mut call: impl FnMut() -> Result<T, StoreError>) -> T {
    for _ in 0..100 {
        match call() {
            Err(StoreError::Unavailable(cause)) if !cause.contains("deadlock") => {}
            result => return result.unwrap(),
        }
    }
    call().unwrap()
}

/// Runs `work` on many threads that start together, each with its own connections.
fn race<T: Send>(place: &Place, racers: usize, work: impl Fn(&Store, usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&Barrier::new(racers), &work);
    let stores: Vec<_> = (0..racers).map(|_| place.open()).collect();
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

impl Store {
    fn enlist(&self, name: &str) {
        patiently(|| self.register(&instance(name), &Registration::default(), &Status::default()));
    }

    fn try_take(&self, claimant: &str, name: &str) -> ClaimOutcome {
        let request = [ClaimRequest { room: room(name), create: true }];
        patiently(|| self.claim(&instance(claimant), &request, NOW)).remove(0)
    }

    #[track_caller]
    fn take(&self, claimant: &str, name: &str) -> Claim {
        match self.try_take(claimant, name) {
            ClaimOutcome::Claimed(claim) => claim,
            refusal => panic!("{refusal:?}"),
        }
    }

    /// Whether the save is durable.
    fn put(&self, saver: &str, save: Save) -> bool {
        let saves = [save];
        patiently(|| self.save(&instance(saver), &saves, NOW)) != [SaveOutcome::Fenced]
    }

    /// A room's records, as `key=value` with spaces between.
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
        self.tamper(sql).unwrap();
    }

    fn count(&self, table: &str) -> u64 {
        let sql = format!("SELECT count(*) FROM {table}");
        self.transact(Access::Read, |reader| reader.query_one(&sql, &[])?.unwrap().number())
            .unwrap()
    }
}
