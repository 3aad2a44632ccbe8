//! An instance without threads: its real state machines, stepped by hand on virtual time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use net_worker::{Egress, LinkReader};
use protocol::InstanceId;
use protocol::clock::{Time, millis};
use protocol::worker::{Inbound, LinkId, Outbound, RoomOutput};
use room_runtime::{
    Activity, Config, Game, Host, Job, JobRunner, RescueConfig, ResimConfig, ScriptLimits,
    StoreReply,
};
use room_store::{Registration, Status, Store, StoreError};
use supervisor::{Pump, PumpOutput};
use telemetry::Log;
use telemetry::metrics::InstanceMetrics;

const RENEWAL_INTERVAL: Duration = Duration::from_millis(250);

/// The defaults, with a clock for scripts that never runs out.
pub(crate) fn config() -> Config {
    let seconds = Duration::from_secs;
    Config {
        capacity: 256,
        max_players: 64,
        save_interval: Duration::from_millis(500),
        idle: seconds(30),
        rejoin: seconds(30),
        rescue: RescueConfig {
            cooldown: seconds(10),
            warn_interval: seconds(60),
            self_heal: seconds(600),
        },
        resim: ResimConfig {
            window: seconds(60),
            recording_interval: seconds(600),
            report_min_interval: seconds(5),
        },
        script: ScriptLimits {
            time: seconds(1),
            memory_bytes: 32 << 20,
            state_bytes: 1 << 20,
            cpu_clock: || Duration::ZERO,
        },
    }
}

pub(crate) fn game(source: &str) -> Arc<Game> {
    let source = format!("export const apiVersion = 1; {source}");
    Arc::new(Game::load([("game.js".into(), source.into())].into(), config().script).unwrap())
}

/// A safeguard to take out, to show that the checks would miss it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sabotage {
    NoGate,
    NoFencing,
}

pub(crate) struct Machine {
    pub(crate) id: InstanceId,
    pub(crate) host: Host,
    pub(crate) metrics: Arc<InstanceMetrics>,
    pub(crate) sabotage: Option<Sabotage>,
    /// It has found its lease revoked, and would exit.
    pub(crate) is_fenced: bool,
    /// While it is present, jobs wait here instead of running.
    pub(crate) held_jobs: Option<Vec<Job>>,
    store: Store,
    log: Log,
    egress: Egress,
    pump: Pump,
    jobs: JobRunner,
    links: BTreeMap<LinkId, (LinkReader, BytesMut)>,
    next_renewal: Time,
}

impl Machine {
    pub(crate) fn start(
        name: &str,
        store: Store,
        game: Arc<Game>,
        config: Config,
        log: Log,
    ) -> Result<Self, StoreError> {
        let id: InstanceId = name.parse().unwrap();
        store.register(
            &id,
            &Registration { capacity: config.capacity, ..Registration::default() },
            &Status::default(),
        )?;
        let metrics = Arc::new(InstanceMetrics::new(log.registry()));
        Ok(Self {
            jobs: JobRunner::new(config.script),
            host: Host::new(game, config, log.clone(), metrics.clone(), Activity::default()),
            pump: Pump::new(store.clone(), id.clone(), log.clone()),
            egress: Egress::default(),
            links: BTreeMap::new(),
            next_renewal: Time::ZERO,
            sabotage: None,
            is_fenced: false,
            held_jobs: None,
            id,
            metrics,
            store,
            log,
        })
    }

    pub(crate) fn receive(&mut self, link: LinkId, bytes: &[u8], now: Time) {
        let (reader, buffer) =
            self.links.entry(link).or_insert_with(|| (LinkReader::new(link), BytesMut::new()));
        buffer.extend_from_slice(bytes);
        let read = reader.handle_bytes(buffer).unwrap();
        read.for_sim.into_iter().for_each(|message| self.host.handle_inbound(message, now));
        read.for_egress.into_iter().for_each(|message| self.egress.handle(message).unwrap());
    }

    pub(crate) fn lose_link(&mut self, link: LinkId, now: Time) {
        self.links.remove(&link);
        self.host.handle_inbound(Inbound::LinkDown(link), now);
    }

    /// Ticks the rooms that are due, and passes on what they have to say.
    pub(crate) fn run_rooms(&mut self, now: Time) {
        self.host.due_rooms(now).iter().for_each(|room| self.host.tick(room, now));
        let outputs = std::mem::take(self.host.poll_outputs(now));
        outputs.store.into_iter().for_each(|request| self.pump.handle_request(request));
        match &mut self.held_jobs {
            Some(held) => held.extend(outputs.jobs),
            None => outputs.jobs.into_iter().for_each(|job| self.run_job(job, now)),
        }
        for mut message in outputs.egress {
            if let (Outbound::Room(_, RoomOutput::Gated { save_seq, .. }), Some(Sabotage::NoGate)) =
                (&mut message, self.sabotage)
            {
                *save_seq = 0;
            }
            self.egress.handle(message).unwrap();
        }
    }

    pub(crate) fn run_job(&mut self, job: Job, now: Time) {
        self.host.handle_job(self.jobs.run(job), now);
    }

    /// One round of the store's thread. `true` if a save became durable.
    pub(crate) fn run_store(&mut self, now: Time) -> bool {
        let mut replies = Vec::new();
        if self.write_round(&mut replies, now).is_err() {
            replies.push(StoreReply::Away);
        }
        let has_saved = replies.iter().any(|reply| matches!(reply, StoreReply::Saved { .. }));
        for reply in replies {
            match (reply, self.sabotage) {
                (StoreReply::Fenced { room, epoch }, Some(Sabotage::NoFencing)) => {
                    self.host.handle_store(StoreReply::Saved { room, epoch }, now)
                }
                (reply, _) => self.host.handle_store(reply, now),
            }
        }
        has_saved
    }

    fn write_round(&mut self, replies: &mut Vec<StoreReply>, now: Time) -> Result<(), StoreError> {
        replies.extend(self.pump.write_saves(millis(now))?);
        replies.extend(self.pump.write_claims(millis(now))?.into_iter().map(
            |output| match output {
                PumpOutput::Reply(reply) => reply,
                PumpOutput::Load(load) => load.run(&self.store, &self.log),
            },
        ));
        if now >= self.next_renewal {
            let status = Status { rooms: self.host.rooms().len(), ..Status::default() };
            let renewal = self.store.renew(&self.id, &status, true, millis(now))?;
            self.next_renewal = now + RENEWAL_INTERVAL;
            self.is_fenced = renewal.is_none() && self.sabotage != Some(Sabotage::NoFencing);
            replies.extend(renewal.map(|renewal| StoreReply::Pins(renewal.pins)));
        }
        self.pump.fold_one();
        Ok(())
    }

    pub(crate) fn drain_frames(&mut self, mut write: impl FnMut(LinkId, &[u8])) {
        self.egress.poll_frames().drain(|link, frames| {
            write(link, frames);
            true
        });
    }
}
