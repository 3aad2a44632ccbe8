//! Edges, instances, clients and a store, joined by a network that a seed controls.

mod backend;
mod device;
mod edge;
mod faults;
mod instance;
mod ledger;
mod mail;
mod network;
mod operator;
mod players;
mod store_line;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use fastrand::Rng;
use fleet::FailoverConfig;
use rooms::{Config, Game};
use store::Store;
use telemetry::{Log, Sink};
use wire::InstanceId;
use wire::clock::Time;

pub(crate) use instance::SaveStep;

use crate::machine::{LEASE_TTL, game_of_version};
use edge::{Edge, Surroundings};
use instance::Instance;
use mail::Mail;
use network::{Network, Way};
use operator::Kept;
use players::Players;

const STEP: Duration = Duration::from_millis(50);
const PROBE_INTERVAL: Duration = Duration::from_millis(250);
/// Shorter than the default, so that fewer steps pass before a player tries the other edge.
const HOLD: Duration = Duration::from_secs(10);
const INSTANCES: usize = 3;
const EDGES: usize = 2;

/// Each `note` goes on a list, and each player is shown its own. One in five is refused after the write.
const HOOKS: &str = "
    export function onAction(player, name, number, room) {
        (room.state[player.id] ??= []).push(number);
        if (TRADES) trade(room, number);
        if (number % 5 === 0) room.reject('unlucky');
        return number;
    }
    export const view = (player, room) => room.state[player.id] ?? [];";
/// The same in `apiVersion` 2, whose actions are private. The story makes room for some patches.
const TAGGED_HOOKS: &str = "
    export const onCreate = (room) => void (room.state = { notes: new Map(), story: 'x'.repeat(700) });
    export function onAction(player, name, number, { state: { notes }, reject }) {
        if (!notes.has(player.id)) notes.set(player.id, new Set());
        // A note that ran twice must show twice.
        notes.get(player.id).add({ number: BigInt(number) });
        if (number % 5 === 0) reject('unlucky');
        return number;
    }
    export const view = (player, room) => Array.from(room.state.notes.get(player.id) ?? [], (note) => Number(note.number));";
/// Under fog, with a step of its own. Each note takes its player to where tiles are being built, and works a door.
const FOG_HOOKS: &str = "
    export const onJoin = ({ character }) => character.set({ sight: { team: 'all', range: 4 }, concealed: true });
    export function move(body, input, world, dt) {
        body.motion.metres = (body.motion.metres ?? 0) + Math.abs(input.move[0]);
        world.walk(body, input.move, dt);
    }
    const TRADES = true;
    function trade(room, number) {
        room.players[0].character.position = [20 + number, 0, 0];
        const door = room.boardTile(String(1 + (number % 20)));
        if (door) room.setTileState(door.id, number % 3 ? 'open' : 'shut');
    }";
const FOG_PLACE: &str =
    "terrain: { kind: 'tilemap', size: [900, 8] }, viewDistance: 1000, fog: true,
    assets: { a: { states: { open: { rotation: 90 }, shut: {} } } }";
const WITH_MAIL: usize = 2;
const TAGGED: usize = 3;
const FOGGED: usize = 4;
/// A plain game; one with ground, which gives players characters to walk; one that sends mail; one of
/// `apiVersion` 2; and one under fog. Each has two versions.
static GAMES: LazyLock<[[Arc<Game>; 2]; 5]> = LazyLock::new(|| {
    let ground = "terrain: { kind: 'tilemap', size: [16, 16] }";
    let no_mail = "const TRADES = false;";
    let games = [
        (1, "", no_mail, HOOKS),
        (1, ground, no_mail, HOOKS),
        (1, "", ledger::HOOKS, HOOKS),
        (2, "", "", TAGGED_HOOKS),
        (1, FOG_PLACE, FOG_HOOKS, HOOKS),
    ];
    games.map(|(api_version, terrain, mail, hooks)| {
        let place = format!("{{ editBoard: 'anyone', tickRate: 10, {terrain} }}");
        [1, 2].map(|version| {
            game_of_version(
                api_version,
                &format!("export const place = {place}; {mail} {hooks} // {version}"),
            )
        })
    })
});
/// In a run with mail, rooms without players sleep this soon, so that calls and alarms have to wake them.
const IDLE_WITH_MAIL: Duration = Duration::from_millis(300);

/// A safeguard to take out, to show that the checks notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sabotage {
    /// Answers do not wait for their save.
    Gate,
    /// A refused save counts as durable.
    Fencing,
    /// An instance that answers probes lives on, however long it is without the store.
    StoreLost,
    /// A welcome does not tell which session each answer belongs to.
    Sessions,
    /// A batch that fails is tried again whole, for ever, and nothing else is written meanwhile.
    RoomOutcomes,
    /// The store forgets which calls a room has run.
    Inbox,
    /// A room takes any edge's word that a call is new.
    Seen,
}

/// A promise that the simulation holds the fleet to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Promise {
    /// Each acknowledged action is in the room, once.
    ExactlyOnce,
    /// No two clients see different commits under one number.
    OneHistory,
    /// An answer goes to the session that asked.
    OwnAnswer,
    /// A player's newest socket is never closed for good.
    NewestSocketWins,
    /// States never go back, and in the end all see the same board and the same positions.
    OneWorld,
    /// Once a healthy instance and the store can talk, every action is answered in bounded time.
    Liveness,
    /// An instance to which nothing was done is never declared dead.
    NoFalseDeath,
    /// A rewind gives exactly what the room held at the checkpoint, whoever has saved it since.
    TrueCheckpoint,
    /// The backend gets exactly the messages that were saved, in order, with one body for each id.
    TrueMail,
    /// Each call, reply and alarm runs once, so no coin is made or lost.
    MailOnce,
}

/// A broken promise.
#[derive(Debug, PartialEq)]
pub(crate) struct Violation {
    pub(crate) promise: Promise,
    pub(crate) detail: String,
}

pub(crate) struct Fleet {
    pub(crate) rng: Rng,
    pub(crate) now: Time,
    pub(crate) instances: BTreeMap<InstanceId, Instance>,
    pub(crate) players: Players,
    pub(crate) deaths: usize,
    /// Each fault so far, for a person who reads about a failed seed.
    pub(crate) story: Vec<String>,
    edges: Vec<Edge>,
    network: Network,
    /// Present if the game sends any.
    mail: Option<Mail>,
    /// Instances that an edge may rightly declare dead.
    troubled: BTreeSet<InstanceId>,
    store: Store,
    /// An outage also meets the processes that start during it.
    outage_until: Time,
    /// The versions that new instances run, in turn.
    games: Vec<Arc<Game>>,
    kept: Vec<Kept>,
    rules: FailoverConfig,
    sabotage: Option<Sabotage>,
    instances_started: usize,
}

fn quiet_log() -> Log {
    Log::new(Sink::memory(), "simulation", "")
}

impl Promise {
    fn require(self, holds: bool, detail: impl FnOnce() -> String) -> Result<(), Violation> {
        if holds { Ok(()) } else { Err(Violation { promise: self, detail: detail() }) }
    }
}

impl Fleet {
    pub(crate) fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let store = Store::in_memory("simulation").unwrap();
        let mut rules = FailoverConfig::new(PROBE_INTERVAL, LEASE_TTL, HOLD);
        if sabotage == Some(Sabotage::StoreLost) {
            rules.cut_off = Duration::MAX;
        }
        let mut rng = Rng::with_seed(seed);
        let game = [1, WITH_MAIL, 0, TAGGED, FOGGED][rng.usize(..5)];
        let versions = if rng.u8(..3) == 0 { 2 } else { 1 };
        Self {
            mail: (game == WITH_MAIL).then(|| Mail::new(&mut rng)),
            rng,
            now: Time::ZERO,
            instances: BTreeMap::new(),
            players: Players::new(game == TAGGED),
            deaths: 0,
            story: Vec::new(),
            edges: (0..EDGES).map(|index| Edge::start(index, rules, &store)).collect(),
            network: Network::default(),
            troubled: BTreeSet::new(),
            store,
            outage_until: Time::ZERO,
            games: GAMES[game][..versions].to_vec(),
            kept: Vec::new(),
            rules,
            sabotage,
            instances_started: 0,
        }
    }

    pub(crate) fn run_for(&mut self, time: Duration) -> Result<(), Violation> {
        (0..time.div_duration_f64(STEP) as u64).try_for_each(|_| self.step())
    }

    /// Runs until every player that is waited for plays, and has every answer.
    pub(crate) fn settle(&mut self, patience: Duration) -> Result<(), Violation> {
        let deadline = self.now + patience;
        while let Some(unsettled) = self.players.first_unsettled() {
            Promise::Liveness
                .require(self.now < deadline, || format!("after {patience:?}, {unsettled}"))?;
            self.run_for(4 * STEP)?;
        }
        Ok(())
    }

    /// Lets each player's idle device hear its answers too, and checks what everyone has seen.
    pub(crate) fn check(&mut self, patience: Duration) -> Result<(), Violation> {
        self.players.zeal = 0.0;
        self.settle(patience)?;
        self.players.call_everyone();
        self.settle(patience)?;
        // The last commits, views and states may still be on their way to the other players.
        let deadline = self.now + patience;
        loop {
            self.run_for(6 * STEP)?;
            match self.players.check() {
                Err(_) if self.now < deadline => {}
                result => return result,
            }
        }
    }

    fn step(&mut self) -> Result<(), Violation> {
        self.now += STEP;
        self.replace_the_dead();
        for instance in self.instances.values_mut() {
            instance.step(&mut self.network, &mut self.rng, self.now);
        }
        self.players.step(&mut self.edges, &mut self.rng, self.now)?;

        let mut deaths = Vec::new();
        let mut around = Surroundings {
            instances: &mut self.instances,
            network: &mut self.network,
            players: &mut self.players,
            rng: &mut self.rng,
            deaths: &mut deaths,
            now: self.now,
        };
        self.edges.iter_mut().for_each(|edge| edge.step(&mut around));
        self.step_mail()?;
        for death in deaths {
            self.story
                .push(format!("{:?}: {} is dead: {}", self.now, death.instance_id, death.detail));
            Promise::NoFalseDeath
                .require(self.troubled.contains(&death.instance_id), || format!("{death:?}"))?;
        }
        Ok(())
    }

    fn replace_the_dead(&mut self) {
        for (id, instance) in self.instances.extract_if(.., |_, instance| instance.is_dead) {
            self.deaths += 1;
            for link in self.network.links_of(&id) {
                // What was on its way when an instance died may still arrive, or may not.
                if !instance.has_retired && self.rng.bool() {
                    self.network.reset(link, self.now);
                }
                self.network.close(link, Way::ToInstance, self.now);
            }
            if !instance.has_retired {
                self.troubled.insert(id);
            }
        }
        if self.instances.len() < INSTANCES {
            self.instances_started += 1;
            let name = format!("i{}", self.instances_started);
            let game = self.games[self.instances_started % self.games.len()].clone();
            let mut config = Config::for_tests();
            if self.mail.is_some() {
                config.idle = IDLE_WITH_MAIL;
            }
            let mut instance = Instance::start(&name, &self.store, game, config, self.sabotage);
            instance.line.cut_until = self.outage_until;
            self.instances.insert(instance.machine.id.clone(), instance);
        }
    }
}
