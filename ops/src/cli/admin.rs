//! The commands that call an edge's admin API.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::SettingSources;

#[derive(Args)]
pub(crate) struct Admin {
    /// The edge's adminUrl
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7701")]
    pub admin: String,
    /// Print the API's JSON
    #[arg(long)]
    pub json: bool,
    /// auth.admin_token is sent if it is set
    #[command(flatten)]
    pub settings: SettingSources,
}

#[derive(Args)]
pub(crate) struct OneRoom {
    /// The room's id
    pub room: wire::RoomId,
    #[command(flatten)]
    pub admin: Admin,
}

#[derive(Args)]
pub(crate) struct OneInstance {
    /// The instance's id, or its name
    pub instance: String,
    #[command(flatten)]
    pub admin: Admin,
}

#[derive(Args)]
pub(crate) struct OnePlayer {
    /// The player's id
    pub player: wire::PlayerId,
    #[command(flatten)]
    pub admin: Admin,
}

#[derive(Args)]
pub(crate) struct Consent {
    /// Do not ask first
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub(crate) struct VersionChange {
    /// The gameVersion, which `roomd check --json` prints
    pub game_version: String,
    /// Give it this percentage of the rooms, and lift its block; 100 promotes it
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u32).range(0..=100))]
    pub share: Option<u32>,
    /// Give it no rooms, and move its rooms to other versions
    #[arg(long)]
    pub block: bool,
    /// Lift its block
    #[arg(long, conflicts_with = "block")]
    pub unblock: bool,
    /// Have roomd block it if it does clearly worse than the others
    #[arg(long)]
    pub guard: bool,
    /// Turn its guard off
    #[arg(long, conflicts_with = "guard")]
    pub no_guard: bool,
    /// Remove its share, its block and its guard
    #[arg(long, conflicts_with_all = ["share", "block", "unblock", "guard", "no_guard"])]
    pub forget: bool,
    /// List the rooms that it has saved, each with the checkpoint from before
    #[arg(long, conflicts_with_all = ["share", "block", "unblock", "guard", "no_guard", "forget"])]
    pub rooms: bool,
    #[command(flatten)]
    pub admin: Admin,
}

#[derive(Subcommand)]
pub(crate) enum DataCommand {
    /// List a room's checkpoints
    Checkpoints(OneRoom),
    /// Keep a room as it is now, to rewind to later
    Checkpoint(OneRoom),
    /// Put a room back as it was at a checkpoint, or all rooms as they were before a version
    Rewind {
        /// The room's id
        #[arg(required_unless_present = "before_version", requires = "checkpoint")]
        room: Option<wire::RoomId>,
        /// The checkpoint's id, from `roomd checkpoints`
        checkpoint: Option<u64>,
        /// Rewind every room that this version has changed, to just before it did
        #[arg(long, value_name = "VERSION", conflicts_with = "room")]
        before_version: Option<String>,
        #[command(flatten)]
        consent: Consent,
        #[command(flatten)]
        admin: Admin,
    },
    /// Print a room's room.state, or replace it
    State {
        #[command(flatten)]
        room: OneRoom,
        /// Replace it with the JSON in this file
        #[arg(long, value_name = "FILE")]
        write: Option<PathBuf>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Delete a room's data
    Delete {
        #[command(flatten)]
        room: OneRoom,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Subcommand)]
pub(crate) enum PlayerCommand {
    /// Find recent players by a part of their id
    Players {
        #[arg(default_value = "")]
        part: String,
        #[command(flatten)]
        admin: Admin,
    },
    /// Show a player's sessions, on every edge and in every room
    Player(OnePlayer),
    /// Close a player's sockets, and free their seats
    Kick {
        #[command(flatten)]
        player: OnePlayer,
        /// What their client is told
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Kick a player, and keep them out
    Ban {
        #[command(flatten)]
        player: OnePlayer,
        /// For how long [default: until `unban`]
        #[arg(long, value_name = "N")]
        seconds: Option<u32>,
    },
    /// Lift a ban
    Unban(OnePlayer),
    /// Remove a player from every room and from the store, for good
    Erase {
        #[command(flatten)]
        player: OnePlayer,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Args)]
pub(crate) struct CallArgs {
    /// The call's name
    pub name: String,
    /// Its arguments, as JSON
    pub args: Option<String>,
    /// An Idempotency-Key: a repeat with it gives the first answer, and runs nothing
    #[arg(long, value_name = "TEXT")]
    pub key: Option<String>,
    #[command(flatten)]
    pub admin: Admin,
}

#[derive(Subcommand)]
pub(crate) enum MailCommand {
    /// Make a room, with options that its onCreate can trust
    Create {
        #[command(flatten)]
        room: OneRoom,
        /// A JSON object
        options: Option<String>,
    },
    /// Run a room's onCall, and print its result
    Call {
        /// The room's id
        room: wire::RoomId,
        #[command(flatten)]
        call: CallArgs,
    },
    /// Run onCall in every running room
    CallAll(CallArgs),
    /// Show the mail that waits, and the messages that have been given up
    Mail(Admin),
    /// Send a message that has been given up again, or all of them
    RetryMail {
        /// The message's id, from `roomd mail`
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Every failed message but calls between rooms; those that are still being tried go at once too
        #[arg(long, conflicts_with = "id")]
        all: bool,
        #[command(flatten)]
        admin: Admin,
    },
    /// Delete a message that has been given up
    DiscardMail {
        /// The message's id, from `roomd mail`
        id: String,
        #[command(flatten)]
        admin: Admin,
    },
}

#[derive(Subcommand)]
pub(crate) enum AdminCommand {
    /// Show the instances and the rooms that are in use
    Status(Admin),
    /// Show the busiest instances and the costliest rooms, afresh each second on a terminal
    Top {
        /// How many rooms to show
        #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
        limit: usize,
        /// Print once, even on a terminal
        #[arg(long)]
        once: bool,
        #[command(flatten)]
        admin: Admin,
    },
    /// List rooms
    Rooms {
        /// Only rooms to which this player is connected
        #[arg(long)]
        player: Option<String>,
        #[command(flatten)]
        admin: Admin,
    },
    /// Look inside a running room
    Inspect(OneRoom),
    /// Print a room's own log
    Logs {
        #[command(flatten)]
        room: OneRoom,
        /// Keep printing new lines
        #[arg(long, short)]
        follow: bool,
        /// Only lines from this time on, such as 10m or 2027-01-31T12:00:00Z
        #[arg(long, value_name = "AGE|TIME")]
        since: Option<String>,
    },
    /// List recent deaths of instances
    Deaths(Admin),
    /// Move an instance's rooms away, after which it exits
    Drain(OneInstance),
    /// Keep further rooms off an instance, which keeps those that it has
    Cordon(OneInstance),
    /// Let a cordoned instance take rooms again
    Uncordon(OneInstance),
    /// Replace every instance of `roomd up`, moving each room once
    Rollout(Admin),
    /// Reload a room on another instance
    Move {
        #[command(flatten)]
        room: OneRoom,
        /// The instance that is to take it [default: the edge chooses]
        #[arg(long, value_name = "INSTANCE")]
        to: Option<String>,
    },
    /// Stop a room until `release`, and keep its data
    Suspend(OneRoom),
    /// Lift a room's quarantine or suspension
    Release(OneRoom),
    /// Close one edge's sockets at an even pace, after which it exits
    DrainEdge {
        /// The time that it takes
        #[arg(long, value_name = "N", default_value_t = 60)]
        seconds: u32,
        #[command(flatten)]
        admin: Admin,
    },
    /// Have one edge read its secrets and its certificate again, as SIGHUP does
    ReloadSecrets(Admin),
    /// List the game's versions, and how each does
    Versions(Admin),
    /// Give a version of the game a share of the rooms, promote it, block it or guard it
    Version(VersionChange),
    #[command(flatten)]
    Data(DataCommand),
    #[command(flatten)]
    Player(PlayerCommand),
    #[command(flatten)]
    Mail(MailCommand),
    /// Break something on purpose (the servers need --allow-faults)
    #[command(
        override_usage = "roomd fault [OPTIONS] <INSTANCE> <WORKER> <FAULT>\n       roomd fault [OPTIONS] <ROOM> <FAULT>"
    )]
    #[command(after_help = "Workers: sim, network, egress, store, jobs\n\
        Their faults: panic, error, exit, hang, bad_message, close_inbox, fail_respawn\n\
        A room's faults: lose_colliders, fail_builds, remove_job_pool, poison, slow_ticks, clear")]
    Fault {
        /// An instance, a worker and a fault; or a room and a fault
        #[arg(num_args = 2..=3, required = true, value_name = "WORDS")]
        words: Vec<String>,
        #[command(flatten)]
        admin: Admin,
    },
}
