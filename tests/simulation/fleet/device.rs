//! One client of one player: a real session, and what it has been told.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use room_client::{ActionError, ActionId, Commit, Controls, Encoding, Event, Session};
use serde_json::{Value, json};
use wire::clock::Time;

use super::{Promise, Violation};

/// Each commit of a room that anyone has seen, by its number.
pub(super) type History = BTreeMap<u64, Commit>;

pub(super) struct Device {
    pub(super) session: Session,
    pub(super) notes_acknowledged: Vec<u64>,
    pub(super) answers: usize,
    pub(super) view: Value,
    /// It is connected, and has had a state since its welcome.
    pub(super) is_playing: bool,
    pub(super) controls: Controls,
    notes_sent: BTreeMap<ActionId, u64>,
    /// The epoch and the tick of the last state on its socket.
    last_state: (u64, u64),
}

impl Device {
    pub(super) fn new(encoding: Encoding) -> Self {
        Self {
            session: Session::new(encoding, || Duration::ZERO),
            notes_acknowledged: Vec::new(),
            answers: 0,
            view: Value::Null,
            is_playing: false,
            controls: Controls::default(),
            notes_sent: BTreeMap::new(),
            last_state: (0, 0),
        }
    }

    pub(super) fn disconnect(&mut self) {
        self.session.handle_disconnect();
        self.is_playing = false;
        self.last_state = (0, 0);
    }

    /// `note` is a number that no other action has.
    pub(super) fn act(&mut self, note: u64, rng: &mut Rng) {
        let tile = |rng: &mut Rng| json!({"asset": "a", "position": [20 + note, rng.u8(..), 0]});
        let (name, args) = match rng.u8(..8) {
            0 | 1 => ("engine.place", json!({"tiles": [tile(rng), tile(rng)]})),
            2 => {
                let ids = rng.choose_multiple(self.session.tiles().map(|tile| tile.id), 2);
                ("engine.delete", json!({"ids": ids}))
            }
            3 => ("engine.undo", Value::Null),
            4 => ("engine.redo", Value::Null),
            _ => ("note", json!(note)),
        };
        let id = self.session.act(name, args).unwrap();
        self.notes_sent.extend((name == "note").then_some((id, note)));
        self.controls.movement = [rng.f64() - 0.5, rng.f64() - 0.5];
    }

    pub(super) fn read_events(
        &mut self,
        history: &mut History,
        now: Time,
    ) -> Result<(), Violation> {
        while let Some(event) = self.session.poll_event(now) {
            match event {
                Event::Welcome(_) => self.is_playing = false,
                Event::State(header) => {
                    let (last, next) = (self.last_state, (header.epoch, header.tick));
                    Promise::OneWorld
                        .require(next >= last, || format!("state {next:?} follows {last:?}"))?;
                    self.last_state = next;
                    self.is_playing = true;
                }
                Event::InputDue
                    if self.session.welcome().is_some_and(|own| own.entity.is_some()) =>
                {
                    self.session.input(self.controls.clone());
                }
                Event::View(view) => self.view = view,
                Event::Commit(commit) => {
                    let commit = Commit { result: None, ..commit };
                    let first = history.entry(commit.seq).or_insert_with(|| commit.clone());
                    Promise::OneHistory
                        .require(*first == commit, || format!("{first:?} or {commit:?}"))?;
                }
                Event::Answer { id, outcome } => self.handle_answer(id, outcome)?,
                Event::Error { code, message } => panic!("{code}: {message}"),
                _ => {}
            }
        }
        Ok(())
    }

    fn handle_answer(
        &mut self,
        id: ActionId,
        outcome: Result<Value, ActionError>,
    ) -> Result<(), Violation> {
        self.answers += 1;
        let is_dropped = outcome == Err(ActionError::Dropped);
        Promise::ExactlyOnce.require(!is_dropped, || "the room has forgotten an action".into())?;
        let Some(note) = self.notes_sent.remove(&id) else { return Ok(()) };
        let is_own = match &outcome {
            Ok(result) => *result == note,
            Err(error) => {
                note % 5 == 0
                    && matches!(error, ActionError::Rejected { code, .. } if code == "unlucky")
            }
        };
        self.notes_acknowledged.extend(outcome.is_ok().then_some(note));
        Promise::OwnAnswer.require(is_own, || format!("note {note} was answered with {outcome:?}"))
    }
}
