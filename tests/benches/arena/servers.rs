//! The servers under test, each with all of its processes on one core.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::harness::{Signal, Site, TIMEOUT, kill, raw};
use crate::wire::Wire;

const SERVER_CORE: &str = "0";
const DRIVER_CORE: &str = "1";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Server {
    Roomd,
    Colyseus,
    ColyseusBytes,
    Floor,
    FloorHaproxy,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Engine {
    QuickJs,
    Node,
}

impl Engine {
    pub(crate) const ALL: [Self; 2] = [Self::QuickJs, Self::Node];

    pub(crate) fn name(self) -> &'static str {
        ["quickjs", "node"][self as usize]
    }
}

/// It is stopped when dropped.
pub(crate) struct Running {
    pub(crate) wire: Wire,
    pub(crate) address: String,
    children: Vec<Child>,
    site: Site,
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/benches/arena").join(name)
}

fn colyseus_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("colyseus")
}

fn require(command: &mut Command, otherwise: &str) {
    if !command.stdout(Stdio::null()).status().is_ok_and(|status| status.success()) {
        eprintln!("error: {otherwise}");
        std::process::exit(1);
    }
}

pub(crate) fn pin_driver() {
    let (mut taskset, pid) = (Command::new("taskset"), std::process::id().to_string());
    require(taskset.args(["-acp", DRIVER_CORE, &pid]), "this needs Linux, taskset and two cores");
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Server {
    pub(crate) const ALL: [Self; 5] =
        [Self::Roomd, Self::Colyseus, Self::ColyseusBytes, Self::Floor, Self::FloorHaproxy];

    pub(crate) fn name(self) -> &'static str {
        ["roomd", "colyseus", "colyseus-bytes", "floor", "floor-haproxy"][self as usize]
    }

    /// Fetches what the server needs, or exits with what is missing.
    pub(crate) fn prepare(self) {
        match self {
            Self::Roomd | Self::Floor => {}
            Self::FloorHaproxy => require(Command::new("haproxy").arg("-v"), "haproxy is missing"),
            Self::Colyseus | Self::ColyseusBytes => {
                let is_recent = "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)";
                require(Command::new("node").args(["-e", is_recent]), "Colyseus needs Node 22");
                std::fs::create_dir_all(colyseus_folder()).unwrap();
                for file in source("colyseus").read_dir().unwrap().flatten() {
                    std::fs::copy(file.path(), colyseus_folder().join(file.file_name())).unwrap();
                }
                std::fs::copy(source("swarm/steering.js"), colyseus_folder().join("steering.js"))
                    .unwrap();
                let mut npm = Command::new("npm");
                npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund"]);
                require(npm.current_dir(colyseus_folder()), "npm cannot install Colyseus");
            }
        }
    }

    /// Returns as soon as the server listens.
    pub(crate) fn start(self) -> Running {
        let wire = [Wire::Roomd, Wire::Colyseus, Wire::ColyseusBytes, Wire::Floor, Wire::Floor];
        let (mut running, port) = (Running::new(wire[self as usize], Site::new()), free_port());
        let this_program = std::env::current_exe().unwrap();
        match self {
            Self::Roomd => return Running::roomd(Site::new(), "arena"),
            Self::Colyseus | Self::ColyseusBytes => running.spawn_colyseus("arena", port),
            Self::Floor | Self::FloorHaproxy => {
                running.spawn(running.pinned(this_program).arg(format!("--floor={port}")), port);
            }
        }
        if self == Self::FloorHaproxy {
            let (mut proxy, outer) = (running.pinned("haproxy"), free_port());
            proxy.env("EDGE_PORT", outer.to_string()).env("FLOOR_PORT", port.to_string());
            running.spawn(proxy.args(["-db", "-q", "-f"]).arg(source("haproxy.cfg")), outer);
        }
        running
    }
}

impl Running {
    fn new(wire: Wire, site: Site) -> Self {
        Self { wire, address: String::new(), children: Vec::new(), site }
    }

    /// `roomd up`, with default settings and a new store on disk.
    pub(crate) fn roomd(site: Site, game: &str) -> Self {
        let (mut running, port) = (Self::new(Wire::Roomd, site), free_port());
        let mut up = running.pinned(&running.site.program);
        up.args(["up", game, "--admin-listen=0", &format!("--listen={port}")]);
        running.spawn(&mut up, port);
        running
    }

    /// Admission is off, so that it takes as many rooms as Colyseus does.
    pub(crate) fn roomd_swarm(engine: Engine) -> Self {
        let site = Site::new().set("script.engine", engine.name()).set("balance.max_load_pct", 0);
        Self::roomd(site, source("swarm").to_str().unwrap())
    }

    pub(crate) fn colyseus_swarm() -> Self {
        let mut running = Self::new(Wire::Colyseus, Site::new());
        running.spawn_colyseus("swarm", free_port());
        running
    }

    fn spawn_colyseus(&mut self, workload: &str, port: u16) {
        let mut node = self.pinned("node");
        node.arg(colyseus_folder().join("server.js")).args([&port.to_string(), workload]);
        self.spawn(node.env("NODE_ENV", "production"), port);
    }

    pub(crate) fn pids(&self) -> Vec<u32> {
        self.children.iter().map(Child::id).collect()
    }

    fn pinned(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.site.command_of("taskset", &format!("-c {SERVER_CORE}"));
        command.arg(program.as_ref()).stdin(Stdio::null()).stdout(Stdio::null());
        command
    }

    fn spawn(&mut self, command: &mut Command, port: u16) {
        self.children.push(command.spawn().unwrap());
        self.address = format!("127.0.0.1:{port}");
        let deadline = Instant::now() + TIMEOUT;
        while raw::connect(&self.address).is_err() {
            assert!(Instant::now() < deadline, "{command:?} does not listen");
            std::thread::sleep(Duration::from_micros(500));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        for child in &mut self.children {
            // roomd waits for its instances, so that none runs into the next measurement.
            let signal = if self.wire == Wire::Roomd { Signal::SIGTERM } else { Signal::SIGKILL };
            kill(child.id(), signal);
            let _ = child.wait();
        }
    }
}
