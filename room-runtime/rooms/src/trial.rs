//! Plays a game briefly in a room that is never stored, to find what breaks before it is deployed.

use std::sync::Arc;
use std::time::Duration;

use link::Join;
use link::save::{Claim, FORMAT, Orders, Records};
use link::worker::{Conn, Inbound, LinkId};
use telemetry::metrics::InstanceMetrics;
use telemetry::{Log, Sink};
use wire::{ConnId, Encoding, RoomId};

use crate::{Activity, Config, Game, Host, JobRunner, RoomData, StoreReply, StoreRequest};

const TICKS: u32 = 30;
const CONN: Conn = Conn { link: LinkId(1), id: ConnId(1) };
const PROBLEMS: [&str; 3] = ["script_error", "chunk_build_failed", "room_declined"];

/// Creates a room, builds its terrain, seats a player and ticks. Then restores the room from its
/// saves, and has the player leave. Gives the message of each different error.
pub fn try_out(game: Game, mut config: Config) -> Vec<String> {
    (config.save_interval, config.rejoin) = (Duration::ZERO, Duration::ZERO);
    let (game, mut records) = (Arc::new(game), Records::new());
    let (mut sources, mut problems) = (Vec::new(), Vec::new());
    for epoch in [1, 2] {
        let log = Log::new(Sink::memory(), "", "");
        play(&game, &config, epoch, &mut records, &log);
        for line in log.sink().take_lines() {
            let source = (line["event"].clone(), line["hook"].clone());
            if PROBLEMS.iter().any(|event| line["event"] == *event) && !sources.contains(&source) {
                sources.push(source);
                problems.extend(line["message"].as_str().map(str::to_owned));
            }
        }
    }
    problems
}

fn play(game: &Arc<Game>, config: &Config, epoch: u64, records: &mut Records, log: &Log) {
    let (Ok(room), Ok(player), Ok(data)) =
        ("check".parse::<RoomId>(), "check".parse(), RoomData::restore(FORMAT, records.clone()))
    else {
        unreachable!("the ids are valid, and this build wrote the records")
    };
    let metrics = Arc::new(InstanceMetrics::new(log.registry()));
    let mut host =
        Host::new(game.clone(), config.clone(), log.clone(), metrics, Activity::default());
    let mut jobs = JobRunner::new(config.script);

    let join = Join::anonymous(room.clone(), player, Encoding::Json);
    host.handle_inbound(Inbound::Attach(CONN, Box::new(join)), Duration::ZERO);
    let claim = Claim {
        epoch,
        save_seq: 0,
        format: FORMAT,
        incarnation: "check".into(),
        options: "{}".into(),
        orders: Orders::default(),
    };
    let loaded = StoreReply::Loaded { room: room.clone(), claim, data: Box::new(data) };
    host.handle_store(loaded, Duration::ZERO);

    for tick in 1..=TICKS {
        let now = Duration::from_secs_f64(game.place.dt()) * tick;
        let outputs = std::mem::take(host.poll_outputs(now));
        outputs.jobs.into_iter().for_each(|job| host.handle_job(jobs.run(job), now));
        for request in outputs.store {
            let StoreRequest::Save(save) = request else { continue };
            save.apply_to(records);
            host.handle_store(StoreReply::Saved { room: room.clone(), epoch }, now);
        }
        if (epoch, tick) == (2, TICKS / 2) {
            host.handle_inbound(Inbound::Detach(CONN), now);
        }
        host.tick(&room, now);
    }
}
