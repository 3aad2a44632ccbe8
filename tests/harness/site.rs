//! A scratch folder with a store, and the servers that run in it.

use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Http, Player, Process, Signal, Value, eventually, json, raw, until};

const FREE_PORTS: [&str; 5] =
    ["--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--allow-faults"];

pub(crate) struct Site {
    folder: tempfile::TempDir,
    /// The binary, unless a test has put another in its place.
    pub(crate) program: PathBuf,
    /// For every command.
    pub(crate) env: Vec<(String, String)>,
}

pub(crate) struct Edge {
    pub(crate) process: Process,
    pub(crate) play: Http,
    pub(crate) admin: Http,
}

pub(crate) struct Instance {
    pub(crate) process: Process,
    pub(crate) id: String,
    pub(crate) admin: Http,
}

/// `roomd up` in a site of its own.
pub(crate) struct Up {
    pub(crate) edge: Edge,
    pub(crate) site: Site,
}

macro_rules! stands_for {
    ($($outer:ty => $field:ident: $inner:ty),+) => {$(
        impl Deref for $outer {
            type Target = $inner;
            fn deref(&self) -> &$inner { &self.$field }
        }
        impl DerefMut for $outer {
            fn deref_mut(&mut self) -> &mut $inner { &mut self.$field }
        }
    )+};
}
stands_for!(Edge => process: Process, Instance => process: Process, Up => edge: Edge);

impl Site {
    pub(crate) fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            program: env!("CARGO_BIN_EXE_roomd").into(),
            env: Vec::new(),
        }
        .on_test_engine()
    }

    fn on_test_engine(self) -> Self {
        if super::is_on_node() { self.set("script.engine", "node") } else { self }
    }

    /// Sets one setting for every command, through the environment.
    pub(crate) fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.env
            .push((format!("ROOMD__{}", key.to_uppercase().replace('.', "__")), value.to_string()));
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// Writes `NAME.pem` and `NAME.key`, self-signed for 127.0.0.1.
    pub(crate) fn write_certificate(&self, name: &str) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        self.write(&format!("{name}.pem"), made.cert.pem());
        self.write(&format!("{name}.key"), made.signing_key.serialize_pem());
    }

    /// `words` are split at spaces.
    pub(crate) fn command(&self, words: &str) -> Command {
        self.command_of(&self.program, words)
    }

    pub(crate) fn command_of(&self, program: impl AsRef<Path>, words: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder.path()).args(words.split_whitespace());
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs(self.env.iter().cloned());
        command
    }

    /// Runs a command to its end.
    pub(crate) fn run(&self, words: &str) -> (Option<i32>, Process) {
        let mut process = Process::spawn(&mut self.command(words));
        (process.wait(), process)
    }

    /// Runs a command that must succeed against an edge's admin listener, and gives its output.
    #[track_caller]
    pub(crate) fn shell(&self, edge: &Edge, words: &str) -> String {
        let (code, process) = self.run(&format!("{words} --admin {}", edge.admin.url));
        assert_eq!(code, Some(0), "{words}: {}", process.stderr());
        process.stdout()
    }

    /// Writes a game into `folder`, and gives its version.
    #[track_caller]
    pub(crate) fn write_game(&self, folder: &str, source: &str) -> String {
        self.write(&format!("{folder}/game.js"), format!("export const apiVersion = 1; {source}"));
        let (_, check) = self.run(&format!("check {folder} --json"));
        let report: Value =
            serde_json::from_str(&check.stdout()).unwrap_or_else(|_| panic!("{}", check.stderr()));
        report["gameVersion"].as_str().unwrap().into()
    }

    /// A server on free ports, which takes faults.
    pub(crate) fn server(&self, words: &str) -> Command {
        let mut command = self.command(words);
        command.args(FREE_PORTS);
        command
    }

    #[track_caller]
    pub(crate) fn up(&self, words: &str) -> Edge {
        Edge::start(&mut self.server(&format!("up {words}")))
    }

    #[track_caller]
    pub(crate) fn into_up(self, words: &str) -> Up {
        Up { edge: self.up(words), site: self }
    }

    /// An edge with no launcher, for `sandbox` unless `words` set another `app.id`.
    #[track_caller]
    pub(crate) fn edge(&self, words: &str) -> Edge {
        Edge::start(&mut self.server(&format!("edge --set app.id=sandbox {words}")))
    }

    #[track_caller]
    pub(crate) fn instance(&self, words: &str) -> Instance {
        Instance::start(&mut self.server(&format!("supervise {words}")))
    }

    /// The embedded store's part for `sandbox`.
    pub(crate) fn store(&self) -> store::Store {
        store::Store::open(&store::StoreUrl::from_file(self.path("roomd-data/roomd.db")), "sandbox")
            .unwrap()
    }

    /// Holds the embedded store's write lock until the value is dropped.
    pub(crate) fn lock_store(&self) -> rusqlite::Connection {
        let mut connection = rusqlite::Connection::open(self.path("roomd-data/roomd.db")).unwrap();
        // The default backs off, and could starve beside an instance that saves in every tick.
        let retry = |tries: i32| {
            super::sleep_ms(1);
            i64::from(tries) < super::TIMEOUT.as_millis() as i64
        };
        connection.busy_handler(Some(retry)).unwrap();
        connection.execute_batch("BEGIN IMMEDIATE").unwrap();
        connection
    }

    /// Stops processes at a moment when none of them holds the embedded store's write lock.
    pub(crate) fn freeze(&self, pids: &[u32]) {
        let _lock = self.lock_store();
        pids.iter().for_each(|pid| super::freeze(*pid));
    }
}

impl Up {
    #[track_caller]
    pub(crate) fn start(words: &str) -> Self {
        Site::new().into_up(words)
    }

    #[track_caller]
    pub(crate) fn shell(&self, words: &str) -> String {
        self.site.shell(&self.edge, words)
    }

    /// One instance that runs this `game.js`, in the folder `game`, and a spare.
    #[track_caller]
    pub(crate) fn with_game(source: &str, words: &str) -> Self {
        Self::with_game_of_version(1, source, words)
    }

    #[track_caller]
    pub(crate) fn with_game_of_version(version: u32, source: &str, words: &str) -> Self {
        let site = Site::new();
        site.write("game/game.js", format!("export const apiVersion = {version}; {source}"));
        site.into_up(&format!("game --instances 1 {words}"))
    }
}

pub(super) fn url_in(event: &Value, key: &str) -> Http {
    Http::new(event[key].as_str().unwrap())
}

impl Instance {
    #[track_caller]
    pub(crate) fn start(command: &mut Command) -> Self {
        let process = Process::spawn(command);
        let ready = process.event("instance_ready");
        Self {
            id: ready["instanceId"].as_str().unwrap().into(),
            admin: url_in(&ready, "adminUrl"),
            process,
        }
    }
}

impl Edge {
    #[track_caller]
    pub(crate) fn start(command: &mut Command) -> Self {
        let process = Process::spawn(command);
        let ready = process.event("edge_ready");
        Self { play: url_in(&ready, "playUrl"), admin: url_in(&ready, "adminUrl"), process }
    }

    /// Connects, and waits for the welcome, the board and the first state.
    #[track_caller]
    pub(crate) fn join(&self, room: &str, player: &str) -> Player {
        let mut player = self.connect(room, player);
        player.next("state");
        player
    }

    #[track_caller]
    pub(crate) fn connect(&self, room: &str, player: &str) -> Player {
        Player::connect(&self.play, &raw::join_path(room, player), &[])
    }

    pub(crate) fn instances(&self) -> Vec<Value> {
        self.admin.get("/v1/instances").json()["instances"].as_array().unwrap().clone()
    }

    /// This edge's process, and those of the instances that it has launched.
    pub(crate) fn pids(&self) -> Vec<u32> {
        let launched = self.instances().into_iter().filter_map(|one| one["pid"].as_u64());
        launched.map(|pid| pid as u32).chain([self.pid()]).collect()
    }

    /// Kills this edge, and the instances that it has launched.
    pub(crate) fn kill_all(&mut self) {
        for pid in self.pids() {
            // An instance that has just died may still be listed.
            let _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), Signal::SIGKILL);
        }
        self.wait();
    }

    /// Waits until exactly this many instances are listed, all ready.
    #[track_caller]
    pub(crate) fn await_ready(&self, count: usize) -> Vec<Value> {
        eventually("ready instances", || {
            Some(self.instances())
                .filter(|all| all.len() == count && all.iter().all(|one| one["state"] == "ready"))
        })
    }

    pub(crate) fn room(&self, room: &str) -> Value {
        self.admin.get(&format!("/v1/rooms/{room}")).json()
    }

    #[track_caller]
    pub(crate) fn await_sleep(&self, room: &str) {
        until("the room to unload", || self.room(room)["state"] == "unloaded");
    }

    pub(crate) fn state(&self, room: &str) -> Value {
        self.admin.get(&format!("/v1/rooms/{room}/state")).json()["state"].take()
    }

    /// The newest first.
    pub(crate) fn checkpoints(&self, room: &str) -> Vec<Value> {
        let answer = self.admin.get(&format!("/v1/rooms/{room}/checkpoints")).json();
        answer["checkpoints"].as_array().unwrap().clone()
    }

    /// One entry of `/v1/versions`.
    pub(crate) fn version(&self, version: &str) -> Value {
        let all = self.admin.get("/v1/versions").json();
        let mut all = all["versions"].as_array().unwrap().iter();
        all.find(|one| one["gameVersion"] == version).cloned().unwrap_or_default()
    }

    pub(crate) fn player(&self, player: &str) -> Value {
        self.admin.get(&format!("/v1/players/{player}")).json()
    }

    pub(crate) fn inspect(&self, room: &str) -> Value {
        self.admin.get(&format!("/v1/rooms/{room}/inspect")).json()
    }

    /// The listed instance that runs a room.
    #[track_caller]
    pub(crate) fn owner(&self, room: &str) -> Value {
        eventually("an owner", || {
            let id = self.room(room)["instanceId"].clone();
            self.instances()
                .into_iter()
                .find(|instance| instance["instanceId"] == id && instance["state"] == "ready")
        })
    }

    pub(crate) fn owner_admin(&self, room: &str) -> Http {
        url_in(&self.owner(room), "adminUrl")
    }

    /// Signals the owner of a room, which this edge has launched.
    pub(crate) fn signal_owner(&self, room: &str, signal: Signal) -> Value {
        let owner = self.owner(room);
        super::kill(owner["pid"].as_u64().unwrap() as u32, signal);
        owner
    }

    pub(crate) fn room_fault(&self, room: &str, fault: &str) {
        self.admin.order(&format!("/v1/rooms/{room}/faults"), json!({"fault": fault}));
    }

    /// The lines of one event in a room's own log.
    pub(crate) fn room_log(&self, room: &str, event: &str) -> Vec<Value> {
        let logs = self.admin.get(&format!("/v1/rooms/{room}/logs")).json();
        logs["logs"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|line| line["event"] == event)
            .cloned()
            .collect()
    }
}
