//! Sends the sounds and events that come from an entity only to those who are sent that entity.
//!
//! They wait for the end of the tick, because only then is it known who that is.

use std::collections::{BTreeSet, VecDeque};

use link::worker::Conn;
use rustc_hash::FxHashMap;
use serde_json::json;
use wire::{EntityId, ServerMessage};
use world::Sound;

use super::vantages::{Vantages, is_witness};
use crate::context::Context;

/// Beyond this many in one tick, further ones are dropped.
const WAITING_MAX: usize = 16 * 1024;
/// A connection is told of the stop of its latest sounds, and of any loop.
const HEARD_MAX: usize = 256;

/// Something that not every connection may get.
pub(crate) enum Sign {
    Sound(u64, Sound),
    SoundStop(u64),
    Event { from: EntityId, event: ServerMessage, is_cosmetic: bool },
}

pub(super) fn sound_event(id: u64, sound: &Sound) -> ServerMessage {
    ServerMessage::Event { name: Sound::EVENT.into(), data: sound.event_data(id) }
}

fn stop_event(id: u64) -> ServerMessage {
    ServerMessage::Event { name: "engine.soundStop".into(), data: json!({"id": id}) }
}

impl Sign {
    /// For a room that hides nothing.
    pub(super) fn send_to_all(self, cx: &mut Context<'_>) {
        match self {
            Self::Sound(id, sound) => cx.send_event(None, sound_event(id, &sound), true),
            Self::SoundStop(id) => cx.send_event(None, stop_event(id), true),
            Self::Event { event, is_cosmetic, .. } => cx.send_event(None, event, is_cosmetic),
        }
    }
}

/// The sounds on objects that one connection has been sent.
#[derive(Default)]
struct Ears {
    loops: BTreeSet<u64>,
    latest: VecDeque<u64>,
    /// It was welcomed while the room hid nothing, and so has every loop that was sent to all.
    has_open_loops: bool,
}

#[derive(Default)]
pub(super) struct Witnesses {
    waiting: Vec<Sign>,
    ears: FxHashMap<Conn, Ears>,
    /// The latest sounds that have gone through here. The stop of any other goes to everyone.
    withheld: VecDeque<u64>,
}

fn remember(latest: &mut VecDeque<u64>, id: u64) {
    if latest.len() == HEARD_MAX {
        latest.pop_front();
    }
    latest.push_back(id);
}

impl Witnesses {
    pub(super) fn add(&mut self, sign: Sign) {
        if self.waiting.len() < WAITING_MAX {
            self.waiting.push(sign);
        }
    }

    /// The connection has been welcomed, with all loops, by a room that hides nothing yet.
    pub(super) fn handle_open_welcome(&mut self, conn: Conn) {
        self.ears.entry(conn).or_default().has_open_loops = true;
    }

    /// The connection has ended, or starts afresh.
    pub(super) fn forget(&mut self, conn: Conn) {
        self.ears.remove(&conn);
    }

    /// Call it once sight is up to date.
    pub(super) fn handle_tick(&mut self, cx: &mut Context<'_>, vantages: &Vantages) {
        // A loop plays for as long as its object is seen.
        let sounds = cx.world.agenda().sounds.iter().filter(|(_, sound)| sound.looping);
        let loops: Vec<_> = sounds.filter_map(|(id, sound)| Some((*id, sound.object?))).collect();
        for sign in std::mem::take(&mut self.waiting) {
            self.send(cx, vantages, sign);
        }
        for (conn, vantage) in vantages.iter() {
            let ears = self.ears.entry(conn).or_default();
            if std::mem::take(&mut ears.has_open_loops) {
                ears.loops = loops
                    .iter()
                    .map(|(id, _)| *id)
                    .filter(|id| !self.withheld.contains(id))
                    .collect();
            }
            let heard = loops.iter().filter(|(_, object)| is_witness(vantage, *object, cx.world));
            let before = std::mem::replace(&mut ears.loops, heard.map(|(id, _)| *id).collect());
            for id in before.difference(&ears.loops) {
                cx.send_event(Some(conn), stop_event(*id), true);
            }
            for id in ears.loops.difference(&before) {
                let event = sound_event(*id, &cx.world.agenda().sounds[id]);
                cx.send_event(Some(conn), event, true);
            }
        }
        for (id, _) in loops {
            if !self.withheld.contains(&id) {
                remember(&mut self.withheld, id);
            }
        }
    }

    fn send(&mut self, cx: &mut Context<'_>, vantages: &Vantages, sign: Sign) {
        let witnesses_of = |entity, cx: &Context<'_>| -> Vec<Conn> {
            let witnesses =
                vantages.iter().filter(|(_, vantage)| is_witness(vantage, entity, cx.world));
            witnesses.map(|(conn, _)| conn).collect()
        };
        match sign {
            Sign::Sound(id, ref sound @ Sound { object: Some(object), .. }) => {
                remember(&mut self.withheld, id);
                for conn in witnesses_of(object, cx).into_iter().filter(|_| !sound.looping) {
                    remember(&mut self.ears.entry(conn).or_default().latest, id);
                    cx.send_event(Some(conn), sound_event(id, sound), true);
                }
            }
            Sign::SoundStop(id) if self.withheld.contains(&id) => {
                for (conn, _) in vantages.iter() {
                    if self.ears.get(&conn).is_some_and(|ears| ears.latest.contains(&id)) {
                        cx.send_event(Some(conn), stop_event(id), true);
                    }
                }
            }
            Sign::Event { from, event, is_cosmetic } => {
                for conn in witnesses_of(from, cx) {
                    cx.send_event(Some(conn), event.clone(), is_cosmetic);
                }
            }
            Sign::Sound(..) | Sign::SoundStop(_) => sign.send_to_all(cx),
        }
    }
}
