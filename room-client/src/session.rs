//! One player's view of one room, across any number of sockets and moves.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use rules::{Character, DraftBoard, Edit, Ground, MovingTile, MovingTiles, Place};
use serde::Deserialize;
use serde_json::Value;
use wire::clock::Time;
use wire::close::{self, Close};
use wire::resume::{self, BoardChanges, Kept};
use wire::{
    ClientMessage, Command, Commit, Encoding, Entities, EntityId, Input, Received, ServerMessage,
    SessionSpan, StateHeader, Tile, TileId, TileState, Welcome, health,
};

use crate::actions::{self, ActionError, ActionId, Actions, Answer, SendError};
use crate::event::Event;
use crate::interpolation::Tracks;
use crate::pacing::Pacing;
use crate::prediction::{Controls, Misprediction, PredictionStats, Predictor, Surroundings};

/// Chunks this far from the newest one are dropped. A room counts on a client having those within
/// 5 of its character, and sends those within 4.
const CHUNKS_KEPT: u32 = 10;
/// Reports come seldom, because a room drops those that come too fast.
const HEALTH_INTERVAL: Duration = Duration::from_secs(15);

/// The protocol, with no I/O. Times are since any fixed start.
///
/// Feed it with [`Self::handle_message`] and [`Self::handle_disconnect`], and with the player's
/// [`Self::act`], [`Self::command`] and [`Self::input`]. After any of those, call
/// [`Self::poll_event`] and [`Self::poll_message`] until both are empty. Call them again at
/// [`Self::poll_deadline`].
pub struct Session {
    encoding: Encoding,
    welcome: Option<Box<Welcome>>,
    /// A state has come since the last welcome.
    is_live: bool,
    /// The board is whole, as of `last_commit`.
    has_board: bool,
    /// The last welcome could not be used, so the world stands still until the next.
    awaits_welcome: bool,
    /// A commit is then never this client's, even if its player holds a seat from another.
    is_spectator: bool,
    last_commit: u64,
    last_input: u64,
    /// Only a client that adds data to its inputs can be shooting with them.
    has_sent_data: bool,
    entities: Entities,
    ground: Ground,
    board: DraftBoard,
    moving: MovingTiles,
    /// The tick of the last state.
    newest_tick: u64,
    /// The time of the last state, or of the last poll for an event.
    polled_at: Time,
    tracks: Tracks,
    pacing: Pacing,
    predictor: Predictor,
    actions: Actions,
    health_interval: Duration,
    stopwatch: Box<dyn Fn() -> Time + Send + Sync>,
    outgoing: VecDeque<ClientMessage>,
    events: VecDeque<Event>,
}

/// It borrows only the fields that it needs, so that the predictor can be written meanwhile.
macro_rules! surroundings {
    ($session:ident) => {
        Surroundings {
            ground: &$session.ground,
            board: $session.board.board(),
            moving: &$session.moving,
            stopwatch: &$session.stopwatch,
        }
    };
}

/// The binary encoding carries `f32`, and the prediction must run on what the room will get.
fn as_sent(number: f64) -> f64 {
    let narrowed = number as f32;
    if narrowed.is_finite() { narrowed.into() } else { 0.0 }
}

fn read_place(welcome: &Welcome) -> Result<Place, Close> {
    let refuse = |cause: String| {
        Close::new(close::MALFORMED, format!("the room's place is not understood: {cause}"))
    };
    let place = Place::deserialize(&*welcome.place).map_err(|error| refuse(error.to_string()))?;
    place.check().map_err(refuse)?;
    Ok(place)
}

impl Session {
    /// `stopwatch` is any rising clock. It only measures how long replays take.
    pub fn new(
        encoding: Encoding,
        stopwatch: impl Fn() -> Duration + Send + Sync + 'static,
    ) -> Self {
        Self {
            encoding,
            welcome: None,
            is_live: false,
            has_board: false,
            awaits_welcome: false,
            is_spectator: false,
            last_commit: 0,
            last_input: 0,
            has_sent_data: false,
            entities: Entities::new(),
            tracks: Tracks::default(),
            predictor: Predictor::default(),
            actions: Actions::new(),
            outgoing: VecDeque::new(),
            events: VecDeque::new(),
            ground: Ground::new(Arc::default()),
            board: DraftBoard::new(Arc::default()),
            moving: MovingTiles::new(),
            newest_tick: 0,
            polled_at: Time::ZERO,
            pacing: Pacing::new(1),
            health_interval: HEALTH_INTERVAL,
            stopwatch: Box::new(stopwatch),
        }
    }

    /// Says whether the socket was opened with `spectate=1`.
    pub fn set_spectator(&mut self, is_spectator: bool) {
        self.is_spectator = is_spectator;
    }

    /// Predicts wrongly on purpose.
    pub fn mispredict(&mut self, how: Option<Misprediction>) {
        self.predictor.mispredict(how);
    }

    /// Reports health at another pace than every 15 s. A room drops reports that come too fast.
    pub fn set_health_interval(&mut self, interval: Duration) {
        self.health_interval = interval;
    }

    /// Whether the room has welcomed this connection, and has sent its first state.
    pub(crate) fn is_live(&self) -> bool {
        self.is_live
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
    /// A game's own `move` cannot run here, so with one the player's character is interpolated too.
    pub fn position(&self, id: EntityId, now: Duration) -> Option<[f64; 3]> {
        if self.predicted_entity() == Some(id) {
            self.predictor.position()
        } else {
            self.tracks.position(id, self.pacing.draw_tick(now))
        }
    }

    /// The board, with this player's unanswered edits laid over it.
    pub fn tiles(&self) -> impl Iterator<Item = Tile> + use<> {
        self.board.board().snapshot()
    }

    /// The state that a tile has been given, such as `open`.
    pub fn tile_state(&self, id: TileId) -> Option<&str> {
        self.moving.get(&id)?.state()
    }

    /// Where to draw a tile that has a state: its offset from rest along its own axes, and its turn about its
    /// asset's pivot, in degrees. Tiles keep pace with the player's own character.
    pub fn tile_shift(&self, id: TileId) -> Option<([f64; 3], f64)> {
        let tick = self.pacing.step_tick(self.last_input, self.newest_tick);
        let [x, y, z, degrees] = self.moving.get(&id)?.shift_at(tick as f64);
        Some(([x, y, z], degrees))
    }

    /// The tick at which [`Self::position`] shows other entities. Each input carries it.
    pub fn seen_tick(&self, now: Duration) -> f64 {
        self.pacing.draw_tick(now).clamp(0.0, self.newest_tick as f64)
    }

    /// What prediction has cost so far.
    pub fn prediction(&self) -> PredictionStats {
        self.predictor.stats()
    }

    /// Actions that have not been answered.
    pub fn pending_actions(&self) -> usize {
        self.actions.len()
    }

    /// Queues a durable action, which ends in one [`Event::Answer`]. A board edit shows at once.
    pub fn act(&mut self, name: &str, args: Value) -> Result<ActionId, SendError> {
        let id = self.actions.push(name, &args)?;
        // An edit that cannot be read is still sent, and the room's answer says what is wrong.
        if Edit::is_named(name)
            && let Ok(edit) = Edit::parse(name, &args.to_string())
        {
            self.board.propose(id.number(), edit);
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
        if self.is_live {
            self.outgoing.push_back(message);
        }
        Ok(())
    }

    /// Sends one tick of movement, and predicts it.
    pub fn input(&mut self, Controls { movement, yaw, jump, data }: Controls) {
        if !self.is_live {
            return;
        }
        self.last_input += 1;
        self.has_sent_data |= data.is_some();
        let data = data.and_then(|data| serde_json::value::to_raw_value(&data).ok());
        // A room of an older release takes no ticks, and has no `rewindMs`.
        let takes_ticks =
            self.welcome().is_some_and(|welcome| welcome.place["rewindMs"].is_number());
        let step_tick = self.pacing.step_tick(self.last_input, self.newest_tick);
        let has_states =
            self.board.board().place().assets.values().any(|asset| asset.states.is_some());
        let input = Input {
            seq: self.last_input,
            movement: movement.map(as_sent),
            yaw: yaw.map(as_sent),
            jump,
            data,
            seen_tick: takes_ticks.then(|| self.seen_tick(self.polled_at)),
            step_tick: has_states.then_some(step_tick),
        };
        self.predictor.handle_input(&input, &surroundings!(self));
        self.outgoing.push_back(ClientMessage::Input(input));
    }

    /// Takes one message from the socket. After an error, close the socket and connect again.
    pub fn handle_message(&mut self, message: &[u8], now: Duration) -> Result<(), Close> {
        match Received::decode(self.encoding, message, &mut self.entities)? {
            Received::Other(ServerMessage::Welcome { welcome, sessions, resume }) => {
                self.handle_welcome(welcome, &sessions, resume)?;
            }
            // The next welcome makes up for all else, but not for an event.
            Received::Other(event @ ServerMessage::Event { .. }) => self.handle_other(event)?,
            _ if self.awaits_welcome => {}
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
        if self.is_live
            && let Some(report) = self.predictor.poll_health_report(self.health_interval, now)
        {
            let _ = self.command(health::COMMAND, serde_json::to_value(report).unwrap_or_default());
        }
        let message = match self.outgoing.pop_front() {
            Some(message) => message,
            None => ClientMessage::Action(self.actions.poll_send(now)?),
        };
        let mut bytes = Vec::with_capacity(32);
        message.encode(self.encoding, &mut bytes);
        Some(bytes)
    }

    /// The next event.
    pub fn poll_event(&mut self, now: Duration) -> Option<Event> {
        self.polled_at = now;
        if let Some(event) = self.events.pop_front() {
            return Some(event);
        }
        let is_input_due = self.is_live && self.pacing.poll_input(now);
        is_input_due.then_some(Event::InputDue)
    }

    /// When there will be a message or an event even if nothing arrives.
    pub fn poll_deadline(&self) -> Option<Duration> {
        let input = if self.is_live { self.pacing.poll_deadline() } else { None };
        [input, self.actions.poll_deadline()].into_iter().flatten().min()
    }

    /// The player's character, unless the game moves it with a `move` of its own.
    fn predicted_entity(&self) -> Option<EntityId> {
        self.welcome().filter(|welcome| welcome.place[wire::OWN_MOVE] != true)?.entity
    }

    /// That character, as the server last sent it.
    fn own_character(&self) -> Option<Character> {
        Character::of(self.entities.get(&self.predicted_entity()?)?)
    }

    fn handle_tile_states(&mut self, states: Vec<TileState>, removed: &[TileId]) {
        self.moving.retain(|id, _| !removed.contains(id));
        for state in states {
            let id = state.tile.id;
            self.moving.insert(id, MovingTile::new(state, self.board.board().place()));
            self.predictor.handle_tile_state(&self.moving[&id], &surroundings!(self));
        }
    }

    fn handle_state(&mut self, header: StateHeader, now: Time) {
        self.is_live = true;
        self.newest_tick = header.tick;
        self.polled_at = now;
        self.pacing.handle_ack(header.tick, header.ack);
        let rewind_ticks = self.board.board().place().rewind_ticks();
        if self.has_sent_data && rewind_ticks > 0.0 && header.ack > 0 {
            self.pacing.fit_rewind(rewind_ticks, self.last_input.saturating_sub(header.ack));
        }
        self.pacing.handle_state(header.tick, self.last_input, now);
        self.tracks.handle_state(header.tick, &self.entities);
        if let Some(server) = self.own_character() {
            self.predictor.handle_state(header.ack, self.last_input, server, &surroundings!(self));
        }
        self.events.push_back(Event::State(header));
    }

    fn handle_welcome(
        &mut self,
        welcome: Box<Welcome>,
        sessions: &[SessionSpan],
        changes: Option<BoardChanges>,
    ) -> Result<(), Close> {
        let place = Arc::new(read_place(&welcome)?);
        self.handle_disconnect();
        self.entities.clear();
        self.awaits_welcome =
            changes.as_ref().is_some_and(|changes| !self.can_resume(&welcome, changes));
        if self.awaits_welcome {
            self.answer_resume(&Kept::default());
            return Ok(());
        }

        let answers = self.actions.handle_welcome(&welcome, sessions);
        let first_unanswered = self.actions.first_unanswered().number();
        if let Some(changes) = changes {
            self.board.handle_resume(changes, first_unanswered);
            self.answer_resume(&Kept { board: true, chunks: self.ground.keys().collect() });
        } else {
            self.board.handle_welcome(place.clone(), first_unanswered);
            self.has_board = false;
            self.ground = Ground::new(place);
        }
        self.predictor.handle_welcome();
        self.moving.clear();
        self.tracks = Tracks::default();
        self.pacing = Pacing::new(welcome.tick_rate);
        self.last_commit = welcome.commit;
        self.events.push_back(Event::Welcome(welcome.clone()));
        for Answer { id, outcome } in answers {
            self.events.push_back(Event::Answer { id, outcome });
        }
        self.welcome = Some(welcome);
        Ok(())
    }

    fn can_resume(&self, welcome: &Welcome, changes: &BoardChanges) -> bool {
        let is_same_world = self.welcome().is_some_and(|last| {
            last.incarnation == welcome.incarnation && last.game_version == welcome.game_version
        });
        let is_covered = (changes.since..=welcome.commit).contains(&self.last_commit);
        self.has_board && is_same_world && is_covered
    }

    fn answer_resume(&mut self, kept: &Kept) {
        let args = serde_json::value::to_raw_value(kept).ok();
        self.outgoing
            .push_back(ClientMessage::Command(Command { name: resume::COMMAND.into(), args }));
    }

    fn handle_commit(&mut self, commit: Commit) -> Result<(), Close> {
        if commit.seq != self.last_commit + 1 {
            return Err(Close::new(
                close::MALFORMED,
                format!("commit {} follows commit {}", commit.seq, self.last_commit),
            ));
        }
        self.last_commit = commit.seq;
        let is_own = !self.is_spectator
            && self.welcome().is_some_and(|welcome| welcome.player_id == commit.player_id);
        let own = if is_own { self.actions.handle_answer(commit.id) } else { None };
        self.board.handle_commit(&commit, own.map(ActionId::number));
        let answer = own
            .map(|id| Event::Answer { id, outcome: Ok(commit.result.clone().unwrap_or_default()) });
        self.events.push_back(Event::Commit(commit));
        if let Some(answer) = answer {
            self.events.push_back(answer);
        }
        Ok(())
    }

    fn handle_other(&mut self, message: ServerMessage) -> Result<(), Close> {
        match message {
            ServerMessage::Commit(commit) => self.handle_commit(commit)?,
            ServerMessage::Board { tiles, last } => {
                self.board.handle_page(tiles);
                // Under fog, further pages bring what has been explored since.
                if last && !self.is_live {
                    self.has_board = true;
                    self.events.push_back(Event::BoardReady);
                }
            }
            ServerMessage::TileStates { states, removed } => {
                self.handle_tile_states(states, &removed)
            }
            ServerMessage::Rejected { id, code, message } => {
                if let Some(id) = self.actions.handle_answer(id) {
                    self.board.handle_rejected(id.number());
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
            // A gap is an action that crossed a move on its way. All go again after the welcome.
            ServerMessage::Error { code, .. } if code == "action_gap" => {}
            ServerMessage::Error { code, message } => {
                self.events.push_back(Event::Error { code, message })
            }
            ServerMessage::Welcome { .. } | ServerMessage::Unknown => {}
        }
        Ok(())
    }
}
