//! An instance without threads: its real state machines, stepped by hand on virtual time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use link::worker::{Inbound, LinkId, Outbound};
use net_worker::{Egress, LinkReader};
use rooms::{Activity, Config, Game, Host, Job, JobRunner, StoreReply};
use store::{Registration, Status, Store};
use supervisor::{Call, Caller, Completion, Persister};
use telemetry::Log;
use telemetry::metrics::InstanceMetrics;
use wire::InstanceId;
use wire::clock::{Time, millis};

pub(crate) const LEASE_TTL: Duration = Duration::from_secs(2);

pub(crate) fn game(source: &str) -> Arc<Game> {
    game_of_version(1, source)
}

pub(crate) fn game_of_version(api_version: u32, source: &str) -> Arc<Game> {
    let source = format!("export const apiVersion = {api_version}; {source}");
    Arc::new(
        Game::load([("game.js".into(), source.into())].into(), Config::for_tests().script).unwrap(),
    )
}

pub(crate) struct Machine {
    pub(crate) id: InstanceId,
    pub(crate) host: Host,
    pub(crate) persister: Persister,
    pub(crate) metrics: Arc<InstanceMetrics>,
    /// What it tells the store of itself.
    pub(crate) status: Status,
    /// False while a worker is stalled.
    pub(crate) is_progressing: bool,
    /// A room has saved mail, and no edge has been told.
    pub(crate) has_new_mail: bool,
    /// While it is present, jobs wait here instead of running.
    pub(crate) held_jobs: Option<Vec<Job>>,
    /// Sees each message on its way to the egress thread, and may change it.
    pub(crate) tamper: fn(&mut Outbound),
    registration: Registration,
    egress: Egress,
    jobs: JobRunner,
    links: BTreeMap<LinkId, (LinkReader, BytesMut)>,
}

impl Machine {
    pub(crate) fn start(name: &str, game: Arc<Game>, log: Log) -> Self {
        Self::with_config(name, game, log, Config::for_tests())
    }

    pub(crate) fn with_config(name: &str, game: Arc<Game>, log: Log, config: Config) -> Self {
        let metrics = Arc::new(InstanceMetrics::new(log.registry()));
        let status = Status { game_version: game.version().into(), ..Status::default() };
        Self {
            id: name.parse().unwrap(),
            registration: Registration { capacity: config.capacity, ..Registration::default() },
            jobs: JobRunner::new(config.script),
            host: Host::new(game, config, log.clone(), metrics.clone(), Activity::default()),
            persister: Persister::new(LEASE_TTL, false, log, metrics.clone()),
            metrics,
            status,
            is_progressing: true,
            has_new_mail: false,
            held_jobs: None,
            tamper: |_| {},
            egress: Egress::default(),
            links: BTreeMap::new(),
        }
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
        self.host.handle_batch_end(now);
        let outputs = self.host.poll_outputs();
        self.has_new_mail |= outputs.has_mail;
        outputs.receipts.into_iter().for_each(|(receipt, done)| receipt(done));
        outputs.store.into_iter().for_each(|request| self.persister.handle_request(request, now));
        match &mut self.held_jobs {
            Some(held) => held.extend(outputs.jobs),
            None => outputs.jobs.into_iter().for_each(|job| self.run_job(job, now)),
        }
        for mut message in outputs.egress {
            (self.tamper)(&mut message);
            self.egress.handle(message).unwrap();
        }
    }

    pub(crate) fn run_job(&mut self, job: Job, now: Time) {
        self.host.handle_job(self.jobs.run(job), now);
    }

    /// Makes one of the persister's calls.
    pub(crate) fn make_call(&self, call: Call, store: &Store, now: Time) -> Completion {
        let caller = Caller {
            id: &self.id,
            registration: &self.registration,
            status: Status { rooms: self.host.rooms().len(), ..self.status.clone() },
            is_progressing: self.is_progressing,
            unix_millis: millis(now),
        };
        call.run(store, &caller)
    }

    /// Makes every call that is due, with no delay. `true` if a save became durable.
    pub(crate) fn run_store(&mut self, store: &Store, now: Time) -> bool {
        while let Some(call) = self.persister.poll_call(now) {
            let completion = self.make_call(call, store, now);
            self.persister.handle_completion(completion, now);
        }
        let mut has_saved = false;
        while let Some(reply) = self.persister.poll_reply() {
            has_saved |= matches!(reply, StoreReply::Saved { .. });
            self.host.handle_store(reply, now);
        }
        has_saved
    }

    pub(crate) fn drain_frames(&mut self, mut write: impl FnMut(LinkId, &[u8])) {
        self.egress.poll_frames().drain(|link, frames| {
            write(link, frames);
            true
        });
    }
}
