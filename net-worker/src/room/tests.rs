//! What clients end up with, as they decode a room's states.

use bytes::BytesMut;
use link::Frame;
use link::interest::{Audience, Keeper, Team, Vantage};
use wire::{Entities, EntityId, EntitySnapshot, Received, Visible};

use super::*;
use crate::interest::{Point, is_within};
use crate::replica::SWEEP_STEP;

const LINK: LinkId = LinkId(1);
const VIEW_METRES: f64 = 20.0;
const RED: &str = "red";
const BLUE: &str = "blue";

struct Client {
    protocol: Protocol,
    entities: Entities,
    last_state: Vec<u8>,
}

/// A room whose n-th client has the connection n.
struct Bench {
    room: RoomEgress,
    scratch: Scratch,
    links: LinkBuffers,
    clients: Vec<Client>,
    tick: u64,
}

fn conn(client: usize) -> Conn {
    Conn { link: LINK, id: ConnId(client as u64) }
}

fn at(position: Point) -> EntitySnapshot {
    EntitySnapshot { position, ..EntitySnapshot::default() }
}

fn only<const N: usize>(teams: [&str; N]) -> Audience {
    Audience::Only(teams.map(Team::named).into())
}

fn of_team(name: &str) -> Vantage {
    Vantage { team: Some(Team::named(name)), ..Vantage::default() }
}

impl Bench {
    fn new() -> Self {
        Self::with_secrets(Vec::new())
    }

    fn with_secrets(private_components: Vec<(String, Visible)>) -> Self {
        let tick_rate = QUIET_STATES_PER_SECOND;
        Self {
            room: RoomEgress::new(
                1,
                0,
                Replication { tick_rate, view_distance: VIEW_METRES, private_components },
            ),
            scratch: Scratch::default(),
            links: LinkBuffers::default(),
            clients: Vec::new(),
            tick: 0,
        }
    }

    fn join(&mut self, protocol: Protocol, character: Option<EntityId>) -> Conn {
        let conn = conn(self.clients.len());
        let mut viewer = Viewer::new(conn, protocol, character);
        let empty_board = BoardReader::empty();
        viewer.handle_welcome(b"", empty_board, &mut LinkBuffers::default());
        self.room.viewers.insert(conn, viewer);
        self.clients.push(Client { protocol, entities: Entities::new(), last_state: Vec::new() });
        conn
    }

    fn run(&mut self, mut output: TickOutput) {
        self.tick += 1;
        output.tick = self.tick;
        self.room.handle_output(RoomOutput::Tick(output), &mut self.scratch, &mut self.links);

        let mut frames = BytesMut::from(&std::mem::take(self.links.buffer(LINK))[..]);
        while let Some(frame) = link::read_frame::<ToEdge>(&mut frames, usize::MAX).unwrap() {
            let Frame::Data { conns, payload, .. } = frame else { panic!("it is no message") };
            for id in conns {
                let client = &mut self.clients[id.0 as usize];
                Received::decode(client.protocol.encoding(), &payload, &mut client.entities)
                    .unwrap();
                client.last_state = payload.to_vec();
            }
        }
    }

    fn run_interest(&mut self, interest: Interest) {
        self.run(TickOutput { interest, ..TickOutput::default() });
    }

    fn ids_of(&self, client: usize) -> Vec<u64> {
        self.clients[client].entities.keys().map(|id| id.0).collect()
    }
}

/// Client 0 is red and client 1 is blue. Entity 1 is for everyone, and entity 2 is for red.
fn two_teams() -> Bench {
    let mut bench = Bench::new();
    let red = bench.join(Protocol::Json, None);
    let blue = bench.join(Protocol::Json, None);
    bench.run(TickOutput {
        changed: vec![(EntityId(1), at([1000, 0, 0])), (EntityId(2), at([2000, 0, 0]))],
        interest: Interest {
            vantages: vec![(red, of_team(RED)), (blue, of_team(BLUE))],
            audiences: vec![(EntityId(2), only([RED]))],
            keepers: Vec::new(),
        },
        ..TickOutput::default()
    });
    bench
}

#[test]
fn no_byte_about_a_concealed_entity_reaches_another_team() {
    let mut bench = two_teams();
    let blue_hears_of_it =
        |bench: &Bench| String::from_utf8_lossy(&bench.clients[1].last_state).contains(r#""2""#);
    assert_eq!(bench.ids_of(0), [1, 2]);
    assert!(!blue_hears_of_it(&bench));

    let moves = vec![(EntityId(1), at([0, 0, 5])), (EntityId(2), at([0, 0, 5]))];
    bench.run(TickOutput { changed: moves, ..TickOutput::default() });
    assert!(!blue_hears_of_it(&bench));

    bench.run(TickOutput { removed: vec![EntityId(2)], ..TickOutput::default() });
    assert!(!blue_hears_of_it(&bench));
}

#[test]
fn an_entity_at_rest_is_sent_whole_to_its_new_audience_and_removed_from_its_old_one() {
    let mut bench = two_teams();
    let audiences = vec![(EntityId(2), only([BLUE]))];

    bench.run_interest(Interest { audiences, ..Interest::default() });

    assert_eq!(bench.ids_of(0), [1]);
    assert_eq!(bench.clients[1].entities[&EntityId(2)].position, [2000, 0, 0]);
}

#[test]
fn a_viewer_who_changes_teams_gets_what_the_new_team_sees() {
    let mut bench = two_teams();
    let vantages = vec![(conn(0), of_team(BLUE)), (conn(1), of_team(RED))];

    bench.run_interest(Interest { vantages, ..Interest::default() });

    assert_eq!(bench.ids_of(0), [1]);
    assert_eq!(bench.ids_of(1), [1, 2]);
}

#[test]
fn a_viewer_has_what_is_in_view_as_the_world_spreads_out_and_draws_together() {
    const EYE: EntityId = EntityId(0);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut truth = Entities::new();
    let mut bench = Bench::new();
    bench.join(Protocol::V2, Some(EYE));
    let mut ticks_with_all = 0;
    for tick in 1..4000 {
        let reach = if tick % 400 < 300 { 5000 } else { 30_000 };
        let moved = at([0; 3].map(|_| rng.i64(-reach..reach)));
        let id = if tick == 1 { EYE } else { EntityId(rng.u64(..8)) };
        let gone = EntityId(rng.u64(1..40));
        let removed = if gone == id { Vec::new() } else { vec![gone] };
        truth.retain(|id, _| !removed.contains(id));
        truth.insert(id, (&moved).into());

        bench.run(TickOutput { changed: vec![(id, moved)], removed, ..TickOutput::default() });

        let replica = &bench.clients[0].entities;
        let within = |distance| {
            let mut near = truth.clone();
            near.retain(|_, one| is_within(truth[&EYE].position, one.position, distance));
            near
        };
        let must = within(VIEW_METRES * 1000.0 - 2.0 * SWEEP_STEP);
        let may = within(VIEW_METRES * 1000.0 + 2.0 * SWEEP_STEP);
        assert!(must.keys().all(|id| replica.contains_key(id)), "tick {tick}");
        assert!(replica.iter().all(|(id, state)| may.get(id) == Some(state)), "tick {tick}");
        ticks_with_all += usize::from(*replica == truth);
    }
    assert!((2000..3500).contains(&ticks_with_all), "{ticks_with_all}");
}

/// What the sim knows, kept in the plainest way. Client n has the character n, if it has one.
#[derive(Default)]
struct Model {
    entities: Entities,
    audiences: BTreeMap<EntityId, Audience>,
    keepers: BTreeMap<EntityId, Keeper>,
    vantages: BTreeMap<Conn, Vantage>,
    secrets: Vec<(String, Visible)>,
}

impl Model {
    const CHARACTERS: u64 = 4;
    const ENTITIES: u64 = 12;
    const TEAMS: [&str; 3] = [RED, BLUE, "green"];

    /// Most ticks only move things, so that viewers often share their entries.
    fn random_tick(&mut self, rng: &mut fastrand::Rng, reach: i64, clients: usize) -> TickOutput {
        let mut output = TickOutput::default();
        for id in (0..Self::ENTITIES).map(EntityId) {
            let is_character = id.0 < Self::CHARACTERS;
            let exists = self.entities.contains_key(&id);
            if !is_character && rng.u8(..100) == 0 {
                output.removed.push(id);
                self.entities.remove(&id);
            } else if (is_character && !exists) || rng.u8(..4) == 0 {
                let mut state = at([0; 3].map(|_| rng.i64(-reach..reach)));
                if let Some(old) = self.entities.get(&id).filter(|_| rng.bool()) {
                    state.position = old.position;
                }
                state
                    .components
                    .set(["hp", "mana", "ammo", "plan"][rng.usize(..4)], rng.u8(..3).into());
                self.entities.insert(id, (&state).into());
                output.changed.push((id, state));
            }
            if rng.u8(..40) == 0 {
                let teams =
                    Self::TEAMS.into_iter().map(Team::named).filter(|_| rng.bool()).collect();
                let audience = if rng.bool() { Audience::Only(teams) } else { Audience::Everyone };
                output.interest.audiences.push((id, audience.clone()));
                self.audiences.insert(id, audience);
            }
            if rng.u8(..80) == 0 {
                let Vantage { team, player: owner, .. } = Self::random_vantage(rng);
                output
                    .interest
                    .keepers
                    .push((id, Keeper { team: team.clone(), owner: owner.clone() }));
                self.keepers.insert(id, Keeper { team, owner });
            }
        }
        self.audiences.retain(|id, _| self.entities.contains_key(id));
        self.keepers.retain(|id, _| self.entities.contains_key(id));
        if rng.u8(..10) == 0 {
            let conn = conn(rng.usize(..clients));
            let vantage = Self::random_vantage(rng);
            output.interest.vantages.push((conn, vantage.clone()));
            self.vantages.insert(conn, vantage);
        }
        output
    }

    fn random_vantage(rng: &mut fastrand::Rng) -> Vantage {
        Vantage {
            team: Self::TEAMS.get(rng.usize(..4)).copied().map(Team::named),
            player: ["ada", "bo", "cy"].get(rng.usize(..4)).map(|id| id.parse().unwrap()),
            sees_all: rng.u8(..8) == 0,
        }
    }

    fn character_of(client: usize) -> Option<EntityId> {
        let id = client as u64;
        (id < Self::CHARACTERS).then_some(EntityId(id))
    }

    fn seen_by(&self, client: usize, millimetres: f64) -> Entities {
        let vantage = self.vantages.get(&conn(client)).cloned().unwrap_or_default();
        let character = Self::character_of(client);
        let mut seen = self.entities.clone();
        seen.retain(|id, entity| {
            let keeper = self.keepers.get(id).cloned().unwrap_or_default();
            let is_admitted =
                vantage.may_see(self.audiences.get(id).unwrap_or(&Audience::Everyone), &keeper);
            for (name, _) in
                self.secrets.iter().filter(|(_, needed)| *needed > vantage.access_to(&keeper))
            {
                std::sync::Arc::make_mut(&mut entity.components).remove(name);
            }
            let is_near = vantage.sees_all
                || character.is_none_or(|character| {
                    is_within(self.entities[&character].position, entity.position, millimetres)
                });
            character == Some(*id) || (is_admitted && is_near)
        });
        seen
    }
}

#[test]
fn every_client_has_what_it_may_see_and_nothing_else_through_any_run_of_changes() {
    const CLIENTS: usize = 7;
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let secrets =
            [("mana", Visible::Team), ("ammo", Visible::Owner), ("plan", Visible::Nobody)];
        let secrets = secrets
            .into_iter()
            .filter(|_| seed % 4 < 2)
            .map(|(name, visible)| (name.into(), visible));
        let mut model = Model { secrets: secrets.collect(), ..Model::default() };
        let mut bench = Bench::with_secrets(model.secrets.clone());
        // With the shorter reach nothing is out of range, so the check is exact.
        let reach = if seed % 2 == 0 { 3000 } else { 15_000 };
        for tick in 0..300 {
            let joined = bench.clients.len();
            if joined < CLIENTS && tick % 10 == 0 {
                bench.join(rng.choice(Protocol::ALL).unwrap(), Model::character_of(joined));
            }

            let output = model.random_tick(&mut rng, reach, bench.clients.len());
            bench.run(output);

            for (number, client) in bench.clients.iter().enumerate() {
                let must = model.seen_by(number, VIEW_METRES * 1000.0 - 2.0 * SWEEP_STEP);
                let may = model.seen_by(number, VIEW_METRES * 1000.0 + 2.0 * SWEEP_STEP);
                let place = format!("seed {seed}, tick {tick}, client {number}");
                for id in must.keys() {
                    assert!(client.entities.contains_key(id), "{id} is missing: {place}");
                }
                for (id, state) in &client.entities {
                    assert_eq!(may.get(id), Some(state), "{id} is wrong: {place}");
                }
            }
        }
    }
}
