//! The command line.

mod admin;

use std::path::PathBuf;

use clap::builder::ArgPredicate;
use clap::{Args, Parser, Subcommand, ValueEnum};

pub(crate) use self::admin::{
    Admin, AdminCommand, CallArgs, Consent, DataCommand, MailCommand, OneInstance, OnePlayer,
    OneRoom, PlayerCommand, VersionChange,
};

/// Hosts multiplayer game rooms that outlive their process.
#[derive(Parser)]
#[command(name = "roomd", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run an edge, a pool of instances and the embedded store
    Up(Up),
    /// Run one edge, for an engine that runs the containers (needs app.id)
    Edge(Server),
    /// Run one instance, for an engine that runs the containers
    Supervise(Supervise),
    /// Check a game and the settings
    Check(Check),
    /// Run a game's *.test.js and *.test.ts against real rooms, on virtual time
    Test(Test),
    /// Write a game, bundled if need be, as a folder that needs no tools
    Build(Build),
    /// Start a new game in a folder
    Init(Init),
    /// Sign a join token
    Token(Token),
    /// Write the store's rooms to one file, while servers run (only app.id's, if it is set)
    Backup(Backup),
    /// Put a backup's rooms into the store (only app.id's, if it is set)
    Restore(Restore),
    /// Load-test an edge with real clients
    Bots(Bots),
    /// Check liveness once, and exit with 0 or 1
    Probe {
        /// An admin listener, or one of its routes
        url: String,
    },
    /// Wait for stdin to close, and then remove what is left of one edge's containers
    #[command(hide = true)]
    Sweep { edge: String, grace_ms: u64 },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(flatten)]
    Admin(AdminCommand),
}

#[derive(Args, Clone, Default)]
pub(crate) struct SettingSources {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// One setting, such as room.max_players=16 (repeatable)
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// A SQLite file or a postgres:// URL [default: roomd-data/roomd.db]
    #[arg(long, value_name = "PATH|URL")]
    pub store: Option<String>,
}

#[derive(Args)]
pub(crate) struct Server {
    /// For players on an edge (127.0.0.1:7700), for links on an instance (127.0.0.1:7710); port 0 picks one
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
    /// For admins (127.0.0.1:7701 on an edge, 127.0.0.1:7711 on an instance)
    #[arg(long, value_name = "ADDR")]
    pub admin_listen: Option<String>,
    /// [default: pretty on a terminal, else json]
    #[arg(long)]
    pub log_format: Option<LogFormat>,
    /// Open the routes that break things on purpose
    #[arg(long)]
    pub allow_faults: bool,
    #[command(flatten)]
    pub settings: SettingSources,
}

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LogFormat {
    Json,
    Pretty,
}

#[derive(Args)]
pub(crate) struct GameName {
    /// A folder with a game.js or a game.ts, or a built-in: sandbox (the default), arena, tiles
    pub game: Option<String>,
}

#[derive(Args)]
pub(crate) struct Up {
    #[command(flatten)]
    pub game: GameName,
    /// Run the instances as containers of this image, which holds the game
    #[arg(long)]
    pub image: Option<String>,
    /// Instances that take rooms, at the least. With --inspect the default is 1
    #[arg(
        long,
        value_name = "N",
        default_value_t = 2,
        default_value_if("inspect", ArgPredicate::IsPresent, "1")
    )]
    pub instances: usize,
    /// Empty instances kept ready for a failover
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub spares: usize,
    /// Run the game on Node, and let a debugger attach at this port on loopback
    #[arg(long, value_name = "PORT", num_args = 0..=1, require_equals = true, default_missing_value = "9229")]
    pub inspect: Option<u16>,
    #[command(flatten)]
    pub server: Server,
}

#[derive(Args)]
pub(crate) struct Supervise {
    #[command(flatten)]
    pub game: GameName,
    /// The id that a launcher has chosen. The instance drains when its stdin closes
    #[arg(long, hide = true)]
    pub launched_as: Option<wire::InstanceId>,
    /// The game as the launcher has last loaded it
    #[arg(long, hide = true)]
    pub snapshot: Option<PathBuf>,
    #[command(flatten)]
    pub server: Server,
}

#[derive(Args)]
pub(crate) struct Check {
    #[command(flatten)]
    pub game: GameName,
    /// Print the settings as JSON, with secrets hidden
    #[arg(long)]
    pub print: bool,
    /// Print the game's name and its gameVersion as JSON
    #[arg(long, conflicts_with = "print")]
    pub json: bool,
    #[command(flatten)]
    pub settings: SettingSources,
}

#[derive(Args)]
pub(crate) struct Test {
    /// A folder with a game.js or a game.ts [default: .]
    pub game: Option<String>,
    /// Run each test again with a restore after every step, and name the first difference
    #[arg(long)]
    pub crash_everywhere: bool,
    /// Only the tests whose name has this text
    #[arg(long, value_name = "TEXT")]
    pub name: Option<String>,
    /// For room.random()
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    #[command(flatten)]
    pub settings: SettingSources,
}

#[derive(Args)]
pub(crate) struct Build {
    /// A folder with a game.js or a game.ts
    #[arg(default_value = ".")]
    pub game: String,
    /// A new or empty folder, or that of an earlier build
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    #[command(flatten)]
    pub settings: SettingSources,
}

#[derive(Args)]
pub(crate) struct Init {
    /// A new or empty folder
    pub dir: PathBuf,
    /// In TypeScript, with npm packages, a Vite page and a Dockerfile
    #[arg(long)]
    pub typescript: bool,
}

#[derive(Args)]
pub(crate) struct Token {
    /// The player's id
    #[arg(long, visible_alias = "sub")]
    pub player: wire::PlayerId,
    /// Good for this room only
    #[arg(long)]
    pub room: Option<wire::RoomId>,
    /// Until it expires
    #[arg(long, visible_alias = "ttl", value_name = "N", default_value_t = 3600)]
    pub seconds: u32,
    /// A JSON object of further claims, which the game sees as player.claims
    #[arg(long, value_name = "JSON", default_value = "{}")]
    pub claims: String,
    #[command(flatten)]
    pub settings: SettingSources,
}

#[derive(Args)]
pub(crate) struct Backup {
    /// The file to write, or - for stdout
    pub file: PathBuf,
    #[command(flatten)]
    pub settings: SettingSources,
}

#[derive(Args)]
pub(crate) struct Restore {
    /// A file from `roomd backup`, or - for stdin
    pub file: PathBuf,
    /// Delete the rooms that the backup's games have now
    #[arg(long)]
    pub replace: bool,
    /// Only check the file, and say what it holds
    #[arg(long, conflicts_with = "replace")]
    pub check: bool,
    /// Restore only this room, and keep what it has now as a checkpoint
    #[arg(long, conflicts_with_all = ["check", "replace"])]
    pub room: Option<wire::RoomId>,
    #[command(flatten)]
    pub consent: Consent,
    #[command(flatten)]
    pub settings: SettingSources,
}

#[derive(Args)]
pub(crate) struct Bots {
    /// The edge's playUrl
    #[arg(long, default_value = "http://127.0.0.1:7700")]
    pub url: String,
    /// How many rooms
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub rooms: u16,
    /// Bots in each room
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    pub players: u16,
    /// How long to measure, once the bots have joined
    #[arg(long, value_name = "N", default_value_t = 30)]
    pub seconds: u32,
    /// Rooms are named with this and a number from 0
    #[arg(long, value_name = "TEXT", default_value = "bots-")]
    pub room_prefix: String,
    /// Tiles that each bot places a second, where the game lets anyone build
    #[arg(long, value_name = "N", default_value_t = 0.2)]
    pub actions: f64,
    /// Added to each round trip
    #[arg(long, visible_alias = "latency", value_name = "MS", default_value_t = 0)]
    pub latency_ms: u16,
    /// Each round trip varies by up to this much more
    #[arg(long, visible_alias = "jitter", value_name = "MS", default_value_t = 0)]
    pub jitter_ms: u16,
    /// Predict wrongly on purpose
    #[arg(long, value_name = "HOW", num_args = 0..=1, default_missing_value = "position")]
    pub mispredict: Option<Mispredict>,
    /// Between health reports
    #[arg(long, value_name = "MS", default_value_t = 15_000)]
    pub report_ms: u32,
    /// Speak roomd.v1.json instead of the binary protocol
    #[arg(long)]
    pub text: bool,
    /// Print one JSON summary, and no progress
    #[arg(long)]
    pub json: bool,
    /// With auth.join_secret, bots sign their own tokens
    #[command(flatten)]
    pub settings: SettingSources,
}

#[derive(ValueEnum, Clone, Copy)]
pub(crate) enum Mispredict {
    /// Drift in transform/position
    Position,
    /// Drift in transform/rotation
    Rotation,
    /// Skew in transform/position
    Skew,
    /// Negate every rotation, which must count as no mismatch
    NegatedRotation,
}
