//! The simulation's clients, and the promises that they hold the fleet to.

use std::collections::BTreeMap;
use std::time::Duration;

use edge_probe::decide::SocketId;
use protocol::clock::Time;
use protocol::link::Join;
use room_client::{ActionError, ActionId, Close, Commit, Encoding, Event, Session, Tile};
use serde_json::{Value, json};

use crate::fleet::Edge;

const ROOMS: usize = 2;
const PLAYERS: usize = 3;

/// Each `note` goes on a list, and each player is shown its own. One in five is refused after the write.
pub(crate) const GAME: &str = "
    export const place = { editBoard: 'anyone' };
    export function onAction(player, name, number, room) {
        (room.state[player.id] ??= []).push(number);
        if (number % 5 === 0) room.reject('unlucky');
        return number;
    }
    export const view = (player, room) => room.state[player.id] ?? [];";

struct Player {
    join: Join,
    session: Session,
    socket: Option<(usize, SocketId)>,
    notes_sent: BTreeMap<ActionId, u64>,
    notes_acknowledged: Vec<u64>,
    view: Value,
    has_state: bool,
}

pub(crate) struct Players {
    all: Vec<Player>,
    /// The chance that one player acts in one step.
    pub(crate) zeal: f64,
    pub(crate) answers: usize,
    last_note: u64,
    /// Each commit that anyone has seen, by room and number.
    history: BTreeMap<(String, u64), Commit>,
    sent: Vec<((usize, SocketId), Vec<u8>)>,
}

impl Player {
    fn new(room: usize, name: &str, encoding: Encoding) -> Self {
        let join = Join {
            room: format!("room{room}").parse().unwrap(),
            player: name.parse().unwrap(),
            encoding,
            claims: json!({}),
            ticket: None,
        };
        Self {
            join,
            session: Session::new(encoding, || Duration::ZERO),
            socket: Default::default(),
            notes_sent: Default::default(),
            notes_acknowledged: Default::default(),
            view: Default::default(),
            has_state: Default::default(),
        }
    }

    fn disconnect(&mut self) {
        self.session.handle_disconnect();
        (self.socket, self.has_state) = (None, false);
    }

    fn act(&mut self, rng: &mut fastrand::Rng, note: u64) {
        let tiles: Vec<_> = self.session.tiles().map(|tile| tile.id).collect();
        let tile =
            |rng: &mut fastrand::Rng| json!({"asset": "a", "position": [note, rng.u8(..), 0]});
        let (name, args) = match rng.u8(..8) {
            0 | 1 => ("engine.place", json!({"tiles": [tile(rng), tile(rng)]})),
            2 => ("engine.delete", json!({"ids": rng.choose_multiple(&tiles, 2)})),
            3 => ("engine.undo", Value::Null),
            4 => ("engine.redo", Value::Null),
            _ => ("note", json!(note)),
        };
        let id = self.session.act(name, args).unwrap();
        self.notes_sent.extend((name == "note").then_some((id, note)));
    }
}

impl Players {
    pub(crate) fn new() -> Self {
        let all = (0..ROOMS * PLAYERS)
            .map(|number| {
                Player::new(number % ROOMS, &format!("p{number}"), Encoding::ALL[number / 3])
            })
            .collect();
        Self {
            all,
            zeal: 0.0,
            answers: 0,
            last_note: 0,
            history: BTreeMap::new(),
            sent: Vec::new(),
        }
    }

    /// Adds to each room a player who has seen nothing so far.
    pub(crate) fn add_witnesses(&mut self) {
        self.all.extend((0..ROOMS).map(|room| Player::new(room, "witness", Encoding::Json)));
    }

    /// A player's network goes black. Its old socket stays on the edge, which does not know.
    pub(crate) fn black_out(&mut self, rng: &mut fastrand::Rng) {
        // A socket that has not been welcomed has no number yet, so it could not be told from the new one.
        rng.choice(&mut self.all).filter(|player| player.has_state).map(Player::disconnect);
    }

    pub(crate) fn handle_edge_death(&mut self, edge: usize) {
        self.all
            .iter_mut()
            .filter(|player| player.socket.is_some_and(|(at, _)| at == edge))
            .for_each(Player::disconnect);
        self.take_sent(edge);
    }

    fn at(&mut self, edge: usize, socket: SocketId) -> Option<&mut Player> {
        self.all.iter_mut().find(|player| player.socket == Some((edge, socket)))
    }

    pub(crate) fn handle_close(&mut self, edge: usize, socket: SocketId, close: &Close) {
        let Some(player) = self.at(edge, socket) else { return };
        assert!(!close.is_final(), "{} was {close}", player.join.player);
        player.disconnect();
    }

    pub(crate) fn handle_message(
        &mut self,
        edge: usize,
        socket: SocketId,
        message: &[u8],
        now: Time,
    ) {
        self.at(edge, socket)
            .into_iter()
            .for_each(|player| player.session.handle_message(message, now).unwrap());
    }

    pub(crate) fn take_sent(&mut self, edge: usize) -> Vec<(SocketId, Vec<u8>)> {
        self.sent
            .extract_if(.., |((at, _), _)| *at == edge)
            .map(|((_, socket), message)| (socket, message))
            .collect()
    }

    pub(crate) fn step(&mut self, edges: &mut [Edge], rng: &mut fastrand::Rng, now: Time) {
        for player in &mut self.all {
            while let Some(event) = player.session.poll_event(now) {
                match event {
                    Event::Welcome(_) => player.has_state = false,
                    Event::State(_) => player.has_state = player.socket.is_some(),
                    Event::View(view) => player.view = view,
                    Event::Commit(commit) => {
                        let commit = Commit { result: None, ..commit };
                        let first = self
                            .history
                            .entry((player.join.room.to_string(), commit.seq))
                            .or_insert(commit.clone());
                        assert_eq!(*first, commit, "the room has two histories");
                    }
                    Event::Answer { id, outcome } => {
                        self.answers += 1;
                        assert_ne!(
                            outcome,
                            Err(ActionError::Dropped),
                            "an acknowledged action was lost"
                        );
                        if let (Some(note), Ok(result)) = (player.notes_sent.remove(&id), outcome) {
                            assert_eq!(result, note, "an answer is another action's");
                            player.notes_acknowledged.push(note);
                        }
                    }
                    Event::Error { code, message } => panic!("{code}: {message}"),
                    _ => {}
                }
            }
            if rng.f64() < self.zeal {
                self.last_note += 1;
                player.act(rng, self.last_note);
            }
            let socket = *player.socket.get_or_insert_with(|| {
                let at = rng.usize(..edges.len());
                (at, edges[at].router.handle_join(player.join.clone(), edges[at].clock.read(now)))
            });
            self.sent.extend(
                std::iter::from_fn(|| player.session.poll_message(now))
                    .map(|message| (socket, message)),
            );
        }
    }

    /// Describes each player who does not play, or has an action unanswered.
    pub(crate) fn unsettled(&self) -> Vec<String> {
        let describe = |Player { join, socket, has_state, session, .. }: &Player| {
            let (pending, epoch) =
                (session.pending_actions(), session.welcome().map(|welcome| welcome.epoch));
            let text = format!(
                "{} in {} at {epoch:?} on {socket:?}: playing {has_state}, {pending} pending",
                join.player, join.room
            );
            (!has_state || pending > 0).then_some(text)
        };
        self.all.iter().filter_map(describe).collect()
    }

    /// Call it once the witnesses have settled.
    pub(crate) fn check(&self) {
        let board = |player: &Player| player.session.tiles().collect::<Vec<Tile>>();
        for (player, witness) in self.all.iter().zip(self.all[ROOMS * PLAYERS..].iter().cycle()) {
            assert_eq!(
                player.view,
                json!(player.notes_acknowledged),
                "an acknowledged action was lost or doubled"
            );
            assert_eq!(
                board(player),
                board(witness),
                "{}'s board is not the room's",
                player.join.player
            );
        }
    }
}
