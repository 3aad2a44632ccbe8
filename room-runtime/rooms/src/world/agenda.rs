//! What a room has yet to do on its own clock: timers, and sounds that are playing.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use wire::EntityId;

use super::{Effect, World};

const TIMERS_MAX: usize = 1024;
/// The oldest sound gives way, because a clip whose length no one reports would stay for ever.
const SOUNDS_MAX: usize = 256;
const CLIPS_MAX: usize = 1024;

#[derive(Debug, Clone, Default)]
pub(crate) struct Agenda {
    pub(crate) timers: BTreeMap<String, Timer>,
    pub(crate) sounds: BTreeMap<u64, Sound>,
    /// As the first client to report each clip measured it.
    pub(crate) clip_ms: BTreeMap<String, f64>,
}

#[derive(Debug, Clone)]
pub(crate) struct Timer {
    pub(crate) due_ms: f64,
    pub(crate) every_ms: Option<f64>,
    /// JSON.
    pub(crate) data: Arc<str>,
}

#[derive(Debug, Clone)]
pub(crate) struct Sound {
    pub(crate) clip: String,
    pub(crate) pitch: f64,
    pub(crate) volume: f64,
    pub(crate) looping: bool,
    pub(crate) object: Option<EntityId>,
    pub(crate) started_ms: f64,
}

impl Sound {
    /// The data of its `engine.sound` event.
    pub(crate) fn describe(&self, id: u64) -> Value {
        let Self { clip, pitch, volume, looping, object, .. } = self;
        json!({"id": id, "clip": clip, "pitch": pitch, "volume": volume, "loop": looping, "object": object})
    }
}

impl World {
    fn agenda_mut(&mut self) -> &mut Agenda {
        Arc::make_mut(&mut self.agenda)
    }

    pub(crate) fn set_timer(&mut self, name: String, timer: Timer) -> Result<(), String> {
        if self.agenda.timers.len() >= TIMERS_MAX && !self.agenda.timers.contains_key(&name) {
            return Err(format!("a room holds at most {TIMERS_MAX} timers"));
        }
        self.agenda_mut().timers.insert(name, timer);
        Ok(())
    }

    pub(crate) fn clear_timer(&mut self, name: &str) {
        self.agenda_mut().timers.remove(name);
    }

    /// The names of the timers that are due, the earliest first.
    pub(crate) fn due_timers(&self) -> Vec<String> {
        let mut due: Vec<_> =
            self.agenda.timers.iter().filter(|(_, timer)| self.is_due(timer)).collect();
        due.sort_by(|a, b| a.1.due_ms.total_cmp(&b.1.due_ms));
        due.into_iter().map(|(name, _)| name.clone()).collect()
    }

    fn is_due(&self, timer: &Timer) -> bool {
        timer.due_ms <= self.scalars.time_ms
    }

    /// Removes or rewinds a timer and gives its data, unless a hook has changed it meanwhile.
    pub(crate) fn fire_timer(&mut self, name: &str) -> Option<Arc<str>> {
        let timer = self.agenda.timers.get(name).filter(|timer| self.is_due(timer))?.clone();
        let timers = &mut self.agenda_mut().timers;
        match timer.every_ms {
            Some(every_ms) => timers.get_mut(name)?.due_ms += every_ms,
            None => _ = timers.remove(name),
        }
        Some(timer.data)
    }

    pub(crate) fn play_sound(&mut self, sound: Sound) -> Result<u64, String> {
        self.scalars.last_sound += 1;
        let id = self.scalars.last_sound;
        self.announce("engine.sound", sound.describe(id))?;
        if sound.looping || self.hears_sounds {
            let sounds = &mut self.agenda_mut().sounds;
            if sounds.len() >= SOUNDS_MAX {
                let oldest =
                    sounds.iter().min_by_key(|(_, sound)| sound.looping).map(|(id, _)| *id);
                oldest.map(|id| sounds.remove(&id));
            }
            sounds.insert(id, sound);
        }
        Ok(id)
    }

    pub(crate) fn stop_sound(&mut self, id: u64) -> Result<(), String> {
        self.agenda_mut().sounds.remove(&id);
        self.announce("engine.soundStop", json!({"id": id}))
    }

    fn announce(&mut self, name: &str, data: Value) -> Result<(), String> {
        self.add_effect(Effect::Event { to: None, name: name.into(), data, cosmetic: true })
    }

    /// The first report of a clip wins.
    pub(crate) fn learn_clip_length(&mut self, clip: String, ms: f64) {
        let known = &self.agenda.clip_ms;
        // When the table is full of clips that no one plays, one that is playing still gets in.
        let room = if self.agenda.sounds.values().any(|sound| sound.clip == clip) { 2 } else { 1 };
        if !known.contains_key(&clip) && known.len() < CLIPS_MAX * room {
            self.agenda_mut().clip_ms.insert(clip, ms);
        }
    }

    /// Removes one sound that has played to its end.
    pub(crate) fn take_ended_sound(&mut self) -> Option<(u64, Sound)> {
        let has_ended = |sound: &Sound| {
            let length = self.agenda.clip_ms.get(&sound.clip).filter(|_| !sound.looping);
            length.is_some_and(|ms| sound.started_ms + ms / sound.pitch <= self.scalars.time_ms)
        };
        let id = *self.agenda.sounds.iter().find(|(_, sound)| has_ended(sound))?.0;
        self.agenda_mut().sounds.remove_entry(&id)
    }
}
