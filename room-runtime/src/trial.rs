//! Plays a game briefly in a room that is never stored, to find what breaks before it is deployed.

use std::sync::Arc;
use std::time::Duration;

use protocol::link::Join;
use protocol::save::{Claim, Orders, Records};
use protocol::wire::Encoding;
use protocol::worker::{Conn, Inbound, LinkId};
use protocol::{ConnId, RoomId};
use telemetry::metrics::InstanceMetrics;
use telemetry::{Log, Sink};

use crate::{Activity, Config, Game, Host, JobRunner, RoomData, StoreReply};

const TICKS: u32 = 30;

/// Creates a room, builds its terrain, seats a player and ticks. Gives the message of each error.
pub fn try_out(game: Game, config: Config) -> Vec<String> {
    let (Ok(room), Ok(player), Ok(data)) =
        ("check".parse::<RoomId>(), "check".parse(), RoomData::restore(Records::new()))
    else {
        unreachable!("the ids are valid, and an empty room has nothing to misread")
    };
    let (log, tick) = (Log::new(Sink::memory(), "", ""), Duration::from_secs_f64(game.place.dt()));
    let (mut jobs, metrics) =
        (JobRunner::new(config.script), Arc::new(InstanceMetrics::new(log.registry())));
    let mut host = Host::new(Arc::new(game), config, log.clone(), metrics, Activity::default());

    let join = Join {
        room: room.clone(),
        player,
        encoding: Encoding::Json,
        claims: serde_json::json!({}),
        ticket: None,
    };
    host.handle_inbound(
        Inbound::Attach(Conn { link: LinkId(1), id: ConnId(1) }, Box::new(join)),
        Duration::ZERO,
    );
    let claim = Claim {
        epoch: 1,
        save_seq: 0,
        incarnation: "check".into(),
        options: "{}".into(),
        orders: Orders::default(),
    };
    host.handle_store(
        StoreReply::Loaded { room: room.clone(), claim, data: Box::new(data) },
        Duration::ZERO,
    );
    for now in (1..=TICKS).map(|count| tick * count) {
        for job in std::mem::take(host.poll_outputs(now)).jobs {
            host.handle_job(jobs.run(job), now);
        }
        host.tick(&room, now);
    }

    let mut lines = log.sink().take_lines();
    lines.retain(|line| {
        matches!(
            line["event"].as_str(),
            Some("script_error" | "chunk_build_failed" | "room_declined")
        )
    });
    lines.dedup_by_key(|line| (line["event"].clone(), line["hook"].clone()));
    lines.iter().filter_map(|line| Some(line["message"].as_str()?.to_owned())).collect()
}
