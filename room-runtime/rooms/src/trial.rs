//! Plays a game briefly in a room that is never stored, to find what breaks before it is deployed.

use std::sync::Arc;
use std::time::Duration;

use link::Join;
use link::save::{Claim, FORMAT, Records};
use link::worker::{Conn, Inbound, LinkId};
use telemetry::metrics::InstanceMetrics;
use telemetry::{Log, Sink};
use wire::{ConnId, Encoding, RoomId};

use crate::activity::Activity;
use crate::config::Config;
use crate::format::RoomData;
use crate::game::Game;
use crate::host::Host;
use crate::jobs::JobRunner;
use crate::messages::{StoreReply, StoreRequest};

/// About a second, which is enough to build the spawn area and to seat a player.
const TICKS: u32 = 30;
const CONN: Conn = Conn { link: LinkId(1), id: ConnId(1) };
/// The events that mean that the game is broken.
const PROBLEMS: [&str; 3] = ["script_error", "chunk_build_failed", "room_declined"];
const FIRST_EPOCH: u64 = 1;
const RESTORED_EPOCH: u64 = 2;

/// For each kind of room: creates one, builds its terrain, seats a player and ticks. Then restores the
/// room from its saves, and has the player leave. Returns the message of each different error.
pub fn try_out(game: Game, mut config: Config) -> Vec<String> {
    config.save_interval = Duration::ZERO;
    config.rejoin = Duration::ZERO;
    let game = Arc::new(game);
    let of_kinds = game.kinds().keys().map(|kind| format!("{kind}.check"));
    let rooms = ["check".to_owned()].into_iter().chain(of_kinds);
    rooms
        .flat_map(|room| try_room(&game, &config, &room.parse().expect("this id is valid")))
        .collect()
}

fn try_room(game: &Arc<Game>, config: &Config, room: &RoomId) -> Vec<String> {
    let mut records = Records::new();
    let mut sources = Vec::new();
    let mut problems = Vec::new();
    for epoch in [FIRST_EPOCH, RESTORED_EPOCH] {
        let log = Log::new(Sink::memory(), "", "");
        play(game, config, room, epoch, &mut records, &log);
        for line in log.sink().take_lines() {
            let source = (line["event"].clone(), line["hook"].clone());
            let is_problem = PROBLEMS.iter().any(|event| line["event"] == *event);
            if is_problem && !sources.contains(&source) {
                sources.push(source);
                let message = line["message"].as_str().unwrap_or_default();
                problems.push(match room.kind() {
                    "" => message.into(),
                    kind => format!("in kinds.{kind}: {message}"),
                });
            }
        }
    }
    problems
}

fn play(
    game: &Arc<Game>,
    config: &Config,
    room: &RoomId,
    epoch: u64,
    records: &mut Records,
    log: &Log,
) {
    let player = "check".parse().expect("this id is valid");
    let data = RoomData::restore(FORMAT, records.clone()).expect("this build wrote the records");
    let metrics = Arc::new(InstanceMetrics::new(log.registry()));
    let mut host =
        Host::new(game.clone(), config.clone(), log.clone(), metrics, Activity::default());
    let mut jobs = JobRunner::new(config.script);

    let join = Join::anonymous(room.clone(), player, Encoding::Json);
    host.handle_inbound(Inbound::Attach(CONN, Box::new(join)), Duration::ZERO);
    // A game may refuse a room that its backend has not made, and would then show none of its faults.
    let claim = Claim {
        epoch,
        format: FORMAT,
        incarnation: "check".into(),
        options: "{}".into(),
        is_trusted: true,
        ..Claim::default()
    };
    let loaded = StoreReply::Loaded { room: room.clone(), claim, data: Box::new(data) };
    host.handle_store(loaded, Duration::ZERO);

    for tick in 1..=TICKS {
        let now = Duration::from_secs_f64(game.place().dt()) * tick;
        host.handle_batch_end(now);
        let outputs = host.poll_outputs();
        for job in outputs.jobs {
            host.handle_job(jobs.run(job), now);
        }
        for request in outputs.store {
            let StoreRequest::Save(save) = request else { continue };
            save.apply_to(records);
            host.handle_store(StoreReply::Saved { room: room.clone(), epoch }, now);
        }
        if epoch == RESTORED_EPOCH && tick == TICKS / 2 {
            host.handle_inbound(Inbound::Detach(CONN), now);
        }
        host.tick(room, now);
    }
}
