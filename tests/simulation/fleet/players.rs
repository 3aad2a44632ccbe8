//! The simulation's players. Each has two devices, and uses one at a time.

use std::collections::BTreeMap;

use fastrand::Rng;
use fleet::SocketId;
use link::Join;
use room_client::{Close, Controls, Tile};
use serde_json::json;
use wire::PlayerId;
use wire::Protocol;
use wire::RoomId;
use wire::clock::Time;
use wire::limits::PENDING_ACTIONS;

use super::device::{Device, History};
use super::edge::Edge;
use super::{EDGES, Promise, Violation};

/// The room whose row or saves a lasting fault may break.
pub(super) const DAMAGED_ROOM: &str = "c";
/// The room of each player.
const SEATS: [&str; 6] = ["a", "a", "a", "b", "b", DAMAGED_ROOM];

/// An edge, and a socket on it.
type Socket = (usize, SocketId);

struct Player {
    join: Join,
    device: Device,
    idle_device: Device,
    socket: Option<Socket>,
    /// It tries the edges in turn, as behind a balancer.
    next_edge: usize,
    actions: u64,
}

pub(crate) struct Players {
    all: Vec<Player>,
    /// The chance that one player acts in one step.
    pub(crate) zeal: f64,
    /// While it is, that room's player is not waited for.
    pub(super) is_room_damaged: bool,
    last_note: u64,
    histories: Histories,
    sent: Vec<(Socket, Vec<u8>)>,
    violation: Option<Violation>,
}

/// Where actions are private, each player has a count of commits of their own.
struct Histories {
    are_private: bool,
    all: BTreeMap<(RoomId, Option<PlayerId>), History>,
}

impl Histories {
    fn of(&mut self, join: &Join) -> &mut History {
        self.all
            .entry((join.room.clone(), self.are_private.then(|| join.player.clone())))
            .or_default()
    }
}

impl Player {
    fn new(room: &str, number: usize) -> Self {
        let protocol = Protocol::ALL[number / 2 % Protocol::ALL.len()];
        let encoding = protocol.encoding();
        let join =
            Join::anonymous(room.parse().unwrap(), format!("p{number}").parse().unwrap(), protocol);
        Self {
            // One player in three has a client that cannot resume.
            join: Join { resumes: number % 3 != 1, ..join },
            device: Device::new(encoding),
            idle_device: Device::new(encoding),
            socket: None,
            next_edge: number % EDGES,
            actions: 0,
        }
    }

    /// The edge is not told, so an old socket stays there.
    fn disconnect(&mut self) {
        self.device.disconnect();
        self.socket = None;
    }

    fn change_device(&mut self) {
        self.disconnect();
        std::mem::swap(&mut self.device, &mut self.idle_device);
    }

    fn act(&mut self, last_note: &mut u64, rng: &mut Rng) {
        // A room keeps this many answers of a player, so an idle device never misses its own.
        if self.actions < PENDING_ACTIONS {
            self.actions += 1;
            *last_note += 1;
            self.device.act(*last_note, rng);
        }
    }

    fn connect(&mut self, edges: &mut [Edge], now: Time) -> Socket {
        let index = self.next_edge;
        self.next_edge = (index + 1) % EDGES;
        let join = Join { opened_at_micros: Some(now.as_micros() as u64), ..self.join.clone() };
        *self.socket.insert((index, edges[index].join(join, now)))
    }
}

impl Players {
    pub(super) fn new(are_private: bool) -> Self {
        Self {
            all: SEATS
                .into_iter()
                .zip(0..)
                .map(|(room, number)| Player::new(room, number))
                .collect(),
            zeal: 0.0,
            is_room_damaged: false,
            last_note: 0,
            histories: Histories { are_private, all: BTreeMap::new() },
            sent: Vec::new(),
            violation: None,
        }
    }

    pub(crate) fn answers(&self) -> usize {
        self.all.iter().map(|player| player.device.answers + player.idle_device.answers).sum()
    }

    /// A player sends an action into a network that has gone black, and connects again.
    pub(super) fn black_out(&mut self, changes_device: bool, rng: &mut Rng, now: Time) {
        let player = rng.choice(&mut self.all).unwrap();
        player.act(&mut self.last_note, rng);
        while player.device.session.poll_message(now).is_some() {}
        let history = self.histories.of(&player.join);
        self.violation = self.violation.take().or(player.device.read_events(history, now).err());
        if changes_device { player.change_device() } else { player.disconnect() }
    }

    /// Brings back each idle device that waits for an answer, and adds to each room a witness who
    /// has seen nothing so far. Everyone stands still.
    pub(super) fn call_everyone(&mut self) {
        for player in &mut self.all {
            if player.idle_device.session.pending_actions() > 0 {
                player.change_device();
            }
            player.device.controls = Controls::default();
        }
        let mut rooms = SEATS.to_vec();
        rooms.dedup();
        self.all.extend(
            rooms.into_iter().zip(SEATS.len()..).map(|(room, number)| Player::new(room, number)),
        );
    }

    pub(super) fn handle_edge_death(&mut self, edge: usize) {
        for player in
            self.all.iter_mut().filter(|player| player.socket.is_some_and(|(at, _)| at == edge))
        {
            player.disconnect();
        }
        self.take_sent(edge);
    }

    pub(super) fn handle_close(&mut self, socket: Socket, close: &Close) {
        let Some(player) = self.all.iter_mut().find(|player| player.socket == Some(socket)) else {
            return;
        };
        let detail = || format!("{} was {close}", player.join.player);
        let verdict = Promise::NewestSocketWins.require(!close.is_final(), detail);
        self.violation = self.violation.take().or(verdict.err());
        player.disconnect();
    }

    pub(super) fn handle_message(&mut self, socket: Socket, message: &[u8], now: Time) {
        let Some(player) = self.all.iter_mut().find(|player| player.socket == Some(socket)) else {
            return;
        };
        player.device.session.handle_message(message, now).unwrap();
        let history = self.histories.of(&player.join);
        self.violation = self.violation.take().or(player.device.read_events(history, now).err());
    }

    pub(super) fn take_sent(&mut self, edge: usize) -> Vec<(SocketId, Vec<u8>)> {
        let taken = self.sent.extract_if(.., |((at, _), _)| *at == edge);
        taken.map(|((_, socket), message)| (socket, message)).collect()
    }

    pub(super) fn step(
        &mut self,
        edges: &mut [Edge],
        rng: &mut Rng,
        now: Time,
    ) -> Result<(), Violation> {
        for player in &mut self.all {
            let history = self.histories.of(&player.join);
            player.device.read_events(history, now)?;
            if rng.f64() < self.zeal {
                player.act(&mut self.last_note, rng);
            }
            let socket = player.socket.unwrap_or_else(|| player.connect(edges, now));
            while let Some(message) = player.device.session.poll_message(now) {
                self.sent.push((socket, message));
            }
        }
        self.violation.take().map_or(Ok(()), Err)
    }

    /// Describes a player who does not play, or has an action unanswered.
    pub(super) fn first_unsettled(&self) -> Option<String> {
        let is_excused =
            |player: &Player| self.is_room_damaged && player.join.room.as_str() == DAMAGED_ROOM;
        let is_settled =
            |device: &Device| device.is_playing && device.session.pending_actions() == 0;
        let Player { join, socket, device, .. } =
            self.all.iter().find(|player| !is_excused(player) && !is_settled(&player.device))?;
        let pending = device.session.pending_actions();
        Some(format!(
            "{} in {} waits on {socket:?}, with {pending} actions",
            join.player, join.room
        ))
    }

    /// Call it once the witnesses have settled.
    pub(super) fn check(&self) -> Result<(), Violation> {
        for Player { join, device, idle_device, .. } in &self.all {
            let mut acknowledged =
                [&device.notes_acknowledged[..], &idle_device.notes_acknowledged].concat();
            let mut in_room: Vec<u64> =
                serde_json::from_value(device.view.clone()).unwrap_or_default();
            // Two devices' actions may interleave, but one device's are applied in its order.
            let own = in_room.iter().filter(|note| device.notes_acknowledged.contains(note));
            let is_in_order = own.eq(&device.notes_acknowledged);
            acknowledged.sort_unstable();
            in_room.sort_unstable();
            Promise::ExactlyOnce.require(is_in_order && acknowledged == in_room, || {
                format!(
                    "{} was promised {}, and the room has {}",
                    join.player,
                    json!(acknowledged),
                    device.view
                )
            })?;

            let witness = self.all.iter().rfind(|witness| witness.join.room == join.room).unwrap();
            let (own, true_world) = (world_of(device), world_of(&witness.device));
            Promise::OneWorld.require(own == true_world, || {
                format!("{} sees {own:?}, not {true_world:?}", join.player)
            })?;
        }
        Ok(())
    }
}

type TileWithState<'a> = (Tile, Option<&'a str>);

/// The board with its tiles' states, and where each entity is.
fn world_of(device: &Device) -> (Vec<TileWithState<'_>>, BTreeMap<String, [f64; 3]>) {
    let positions =
        device.session.entities().iter().map(|(id, entity)| (id.to_string(), entity.metres()));
    let with_state = |tile: Tile| (tile.clone(), device.session.tile_state(tile.id));
    (device.session.tiles().map(with_state).collect(), positions.collect())
}
