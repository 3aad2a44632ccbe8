//! One player's view of one room, across any number of sockets and moves.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use rules::{Character, DraftBoard, Edit, Ground, Place};
use serde::Deserialize;
use serde_json::Value;
use wire::clock::Time;
use wire::close::{self, Close};
use wire::{
    ClientMessage, Command, Commit, Encoding, Entities, EntityId, Input, Received, ServerMessage,
    SessionSpan, StateHeader, Tile, Welcome, health,
};

use crate::actions::{self, ActionError, ActionId, Actions, SendError};
use crate::interpolation::Tracks;
use crate::pacing::Pacing;
use crate::prediction::{Controls, Misprediction, PredictionStats, Predictor, Stage};

/// Chunks this far from the newest one are dropped. A room counts on a client having those within
/// 5 of its character, and sends those within 4.
const CHUNKS_KEPT: u32 = 10;
const HEALTH_INTERVAL: Duration = Duration::from_secs(15);

/// Something that the game may want to act on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The world starts afresh: on joining, and after each move.
    Welcome(Box<Welcome>),
    /// The whole board has arrived.
    BoardReady,
    /// Entities have been brought up to date.
    State(StateHeader),
    /// It is time for one call of `input`.
    InputDue,
    /// Anyone's action is durable.
    Commit(Commit),
    /// One of this player's actions has ended. Each ends once, in order.
    Answer {
        /// What `act` gave.
        id: ActionId,
        /// The game's result, or `null`.
        outcome: Result<Value, ActionError>,
    },
    /// What the game shows this player alone.
    View(Value),
    /// An event of the game.
    Game {
        /// Its name.
        name: String,
        /// Its data.
        data: Value,
    },
    /// The room did not process a message.
    Error {
        /// For programs.
        code: String,
        /// For people.
        message: String,
    },
    /// The socket was lost, and the client is connecting again.
    Disconnected(Close),
}

/// The protocol, with no I/O. Times are since any fixed start.
pub struct Session {
    encoding: Encoding,
    welcome: Option<Box<Welcome>>,
    /// A state has come since the last welcome.
    is_live: bool,
    last_commit: u64,
    last_input: u64,
    entities: Entities,
    ground: Ground,
    board: DraftBoard,
    tracks: Tracks,
    pacing: Pacing,
    predictor: Predictor,
    actions: Actions,
    health_interval: Duration,
    stopwatch: Box<dyn Fn() -> Time + Send + Sync>,
    outgoing: VecDeque<ClientMessage>,
    events: VecDeque<Event>,
}

impl Session {
    /// `stopwatch` is any rising clock. It only measures how long replays take.
    pub fn new(
        encoding: Encoding,
        stopwatch: impl Fn() -> Duration + Send + Sync + 'static,
    ) -> Self {
        Self {
            encoding,
            welcome: Default::default(),
            is_live: Default::default(),
            last_commit: Default::default(),
            last_input: Default::default(),
            entities: Default::default(),
            tracks: Default::default(),
            predictor: Default::default(),
            actions: Actions::new(),
            outgoing: Default::default(),
            events: Default::default(),
            ground: Ground::new(Arc::default()),
            board: DraftBoard::new(Arc::default()),
            pacing: Pacing::new(1),
            health_interval: HEALTH_INTERVAL,
            stopwatch: Box::new(stopwatch),
        }
    }

    /// Predicts wrongly on purpose.
    pub fn mispredict(&mut self, how: Option<Misprediction>) {
        self.predictor.misprediction = how;
    }

    /// Reports health at another pace than every 15 s. A room drops reports that come too fast.
    pub fn set_health_interval(&mut self, interval: Duration) {
        self.health_interval = interval;
    }

    /// The latest welcome.
    pub fn welcome(&self) -> Option<&Welcome> {
        self.welcome.as_deref()
    }

    /// The entities in view, as the server last sent them.
    pub fn entities(&self) -> &Entities {
        &self.entities
    }

    /// Where to draw an entity: the player's own character as predicted, others interpolated.
    pub fn position(&self, id: EntityId, now: Duration) -> Option<[f64; 3]> {
        if self.welcome()?.entity == Some(id) {
            self.predictor.position()
        } else {
            self.tracks.position(id, self.pacing.server_tick(now))
        }
    }

    /// The board, with this player's unanswered edits laid over it.
    pub fn tiles(&self) -> impl Iterator<Item = Tile> + use<> {
        self.board.board().snapshot()
    }

    /// What prediction has cost so far.
    pub fn prediction(&self) -> PredictionStats {
        self.predictor.stats
    }

    /// Actions that have not been answered.
    pub fn pending_actions(&self) -> usize {
        self.actions.len()
    }

    /// Queues a durable action, which ends in one [`Event::Answer`]. A board edit shows at once.
    pub fn act(&mut self, name: &str, args: Value) -> Result<ActionId, SendError> {
        let id = self.actions.push(name, &args)?;
        if let Some(Ok(edit)) = Edit::is_named(name).then(|| Edit::parse(name, &args.to_string())) {
            self.board.propose(id.0, edit);
        }
        Ok(id)
    }

    /// Sends a command. It is not answered, and is lost if the room is moving.
    pub fn command(&mut self, name: &str, args: Value) -> Result<(), SendError> {
        let message = ClientMessage::Command(Command {
            name: name.into(),
            args: serde_json::value::to_raw_value(&args).ok(),
        });
        actions::check(&message, self.outgoing.len())?;
        self.outgoing.extend(self.is_live.then_some(message));
        Ok(())
    }

    /// Sends one tick of movement, and predicts it.
    pub fn input(&mut self, Controls { movement, yaw, jump, data }: Controls) {
        if !self.is_live {
            return;
        }
        // The binary encoding carries `f32`, and the prediction must run on what the room will get.
        let as_sent = |number: f64| {
            Some(f64::from(number as f32)).filter(|number| number.is_finite()).unwrap_or(0.0)
        };
        self.last_input += 1;
        let data = data.and_then(|data| serde_json::value::to_raw_value(&data).ok());
        let input = Input {
            seq: self.last_input,
            movement: movement.map(as_sent),
            yaw: yaw.map(as_sent),
            jump,
            data,
        };
        self.predictor.handle_input(
            &input,
            &Stage { ground: &self.ground, board: self.board.board(), stopwatch: &self.stopwatch },
        );
        self.outgoing.push_back(ClientMessage::Input(input));
    }

    /// Takes one message from the socket. After an error, close the socket and connect again.
    pub fn handle_message(&mut self, message: &[u8], now: Duration) -> Result<(), Close> {
        match Received::decode(self.encoding, message, &mut self.entities)? {
            Received::State(header) => self.handle_state(header, now),
            Received::Chunk(chunk) => {
                let [x, z] = chunk.key();
                self.ground.retain(|key| key[0].abs_diff(x).max(key[1].abs_diff(z)) <= CHUNKS_KEPT);
                self.ground.insert(Arc::new(chunk), true);
            }
            Received::Other(message) => self.handle_other(message)?,
        }
        Ok(())
    }

    /// The socket has closed.
    pub fn handle_disconnect(&mut self) {
        self.actions.handle_disconnect();
        self.outgoing.clear();
        self.is_live = false;
    }

    /// The next message for the socket.
    pub fn poll_message(&mut self, now: Duration) -> Option<Vec<u8>> {
        if let Some(report) = self
            .is_live
            .then(|| self.predictor.health.poll_report(self.health_interval, now))
            .flatten()
        {
            let _ = self.command(health::COMMAND, serde_json::to_value(report).unwrap_or_default());
        }
        let message = self
            .outgoing
            .pop_front()
            .or_else(|| self.actions.poll_send(now).map(ClientMessage::Action))?;
        let mut bytes = Vec::with_capacity(32);
        message.encode(self.encoding, &mut bytes);
        Some(bytes)
    }

    /// The next event.
    pub fn poll_event(&mut self, now: Duration) -> Option<Event> {
        self.events
            .pop_front()
            .or_else(|| (self.is_live && self.pacing.poll_input(now)).then_some(Event::InputDue))
    }

    /// When there will be a message or an event even if nothing arrives.
    pub fn poll_deadline(&self) -> Option<Duration> {
        self.pacing
            .poll_deadline()
            .filter(|_| self.is_live)
            .into_iter()
            .chain(self.actions.poll_deadline())
            .min()
    }

    fn handle_state(&mut self, header: StateHeader, now: Time) {
        self.is_live = true;
        self.pacing.handle_state(header.tick, self.last_input, now);
        self.tracks.handle_state(header.tick, &self.entities);
        if let Some(server) =
            self.welcome().and_then(|welcome| Character::of(self.entities.get(&welcome.entity?)?))
        {
            let stage = Stage {
                ground: &self.ground,
                board: self.board.board(),
                stopwatch: &self.stopwatch,
            };
            self.predictor.handle_state(header.ack, self.last_input, server, &stage);
        }
        self.events.push_back(Event::State(header));
    }

    fn handle_welcome(
        &mut self,
        welcome: Box<Welcome>,
        sessions: &[SessionSpan],
    ) -> Result<(), Close> {
        let place = Place::deserialize(&*welcome.place)
            .map_err(|error| error.to_string())
            .and_then(|place| place.check().map(|()| place));
        let place = Arc::new(place.map_err(|cause| {
            Close::new(close::MALFORMED, format!("the room's place is not understood: {cause}"))
        })?);
        self.handle_disconnect();
        let answers = self.actions.handle_welcome(&welcome, sessions);
        self.board.handle_welcome(place.clone(), self.actions.first_unanswered().0);
        self.predictor.handle_welcome();
        (self.entities, self.tracks) = Default::default();
        (self.ground, self.pacing, self.last_commit) =
            (Ground::new(place), Pacing::new(welcome.tick_rate), welcome.commit);
        self.events.push_back(Event::Welcome(welcome.clone()));
        self.events.extend(answers.into_iter().map(|(id, outcome)| Event::Answer { id, outcome }));
        self.welcome = Some(welcome);
        Ok(())
    }

    fn handle_commit(&mut self, commit: Commit) -> Result<(), Close> {
        if commit.seq != self.last_commit + 1 {
            return Err(Close::new(
                close::MALFORMED,
                format!("commit {} follows commit {}", commit.seq, self.last_commit),
            ));
        }
        self.last_commit = commit.seq;
        let is_own = self.welcome().is_some_and(|welcome| welcome.player_id == commit.player_id);
        let own = is_own.then(|| self.actions.handle_answer(commit.id)).flatten();
        self.board.handle_commit(&commit, own.map(|id| id.0));
        let answer = own
            .map(|id| Event::Answer { id, outcome: Ok(commit.result.clone().unwrap_or_default()) });
        self.events.extend([Event::Commit(commit)].into_iter().chain(answer));
        Ok(())
    }

    fn handle_other(&mut self, message: ServerMessage) -> Result<(), Close> {
        match message {
            ServerMessage::Welcome { welcome, sessions } => {
                self.handle_welcome(welcome, &sessions)?
            }
            ServerMessage::Commit(commit) => self.handle_commit(commit)?,
            ServerMessage::Board { tiles, last } => {
                self.board.handle_page(tiles);
                self.events.extend(last.then_some(Event::BoardReady));
            }
            ServerMessage::Rejected { id, code, message } => {
                if let Some(id) = self.actions.handle_answer(id) {
                    self.board.handle_rejected(id.0);
                    self.events.push_back(Event::Answer {
                        id,
                        outcome: Err(ActionError::Rejected { code, message }),
                    });
                }
            }
            ServerMessage::View { data } => self.events.push_back(Event::View(data)),
            ServerMessage::Event { name, data } => {
                self.events.push_back(Event::Game { name, data })
            }
            // An action that crossed a move on its way. All of them go again after the welcome.
            ServerMessage::Error { code, .. } if code == "action_gap" => {}
            ServerMessage::Error { code, message } => {
                self.events.push_back(Event::Error { code, message })
            }
            ServerMessage::Unknown => {}
        }
        Ok(())
    }
}
