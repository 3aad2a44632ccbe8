//! What a room has yet to do on its own clock: timers, and sounds that are playing.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use wire::EntityId;

/// Each tick looks at every timer, and all of them are saved as one record.
pub(crate) const TIMERS_MAX: usize = 1024;
/// The oldest sound gives way, because a clip whose length no one reports would stay for ever.
const SOUNDS_MAX: usize = 256;
/// Clients name the clips, so the table needs a bound.
const CLIPS_MAX: usize = 1024;

/// The timers and the sounds, as they are saved.
#[derive(Debug, Clone, Default)]
pub struct Agenda {
    pub timers: BTreeMap<String, Timer>,
    /// By name, which no timer has meanwhile.
    pub failed_timers: BTreeMap<String, FailedTimer>,
    pub sounds: BTreeMap<u64, Sound>,
    /// The length of each clip, as the first client to report it measured it.
    pub clip_ms: BTreeMap<String, f64>,
}

/// A timer on the room's clock, or an alarm on the wall clock.
#[derive(Debug, Clone)]
pub struct Timer {
    pub due_ms: f64,
    pub every_ms: Option<f64>,
    /// JSON.
    pub data: Arc<str>,
}

/// A timer whose hook failed. It waits for another version of the game.
#[derive(Debug, Clone)]
pub struct FailedTimer {
    /// JSON.
    pub data: Arc<str>,
    pub game_version: String,
}

/// A sound that is playing.
#[derive(Debug, Clone)]
pub struct Sound {
    pub clip: String,
    pub pitch: f64,
    pub volume: f64,
    pub looping: bool,
    pub object: Option<EntityId>,
    pub started_ms: f64,
}

impl Sound {
    /// The name of the event that starts a sound.
    pub const EVENT: &str = "engine.sound";

    /// The data of that event.
    pub fn event_data(&self, id: u64) -> Value {
        json!({
            "id": id,
            "clip": self.clip,
            "pitch": self.pitch,
            "volume": self.volume,
            "loop": self.looping,
            "object": self.object,
        })
    }
}

/// Keeps the agenda. The agenda is copied on write, so a clone of this is a cheap checkpoint, and a
/// comparison of pointers tells whether it has changed since it was saved.
#[derive(Clone)]
pub(crate) struct Scheduler {
    agenda: Arc<Agenda>,
    saved: Arc<Agenda>,
    last_sound: u64,
    /// Whether the game wants to know when a sound ends. If not, only loops are kept.
    tracks_sound_ends: bool,
}

impl Scheduler {
    pub(crate) fn new(agenda: Agenda, last_sound: u64) -> Self {
        let agenda = Arc::new(agenda);
        Self { saved: agenda.clone(), agenda, last_sound, tracks_sound_ends: false }
    }

    pub(crate) fn agenda(&self) -> &Agenda {
        &self.agenda
    }

    pub(crate) fn last_sound(&self) -> u64 {
        self.last_sound
    }

    pub(crate) fn set_timer(&mut self, name: String, timer: Timer) {
        self.edit().failed_timers.remove(&name);
        self.edit().timers.insert(name, timer);
    }

    pub(crate) fn clear_timer(&mut self, name: &str) {
        self.edit().failed_timers.remove(name);
        self.edit().timers.remove(name);
    }

    pub(crate) fn keep_failed(&mut self, name: &str, failed: FailedTimer) {
        if self.agenda.failed_timers.len() < TIMERS_MAX {
            self.edit().failed_timers.insert(name.into(), failed);
        }
    }

    pub(crate) fn retry_failed(&mut self, game_version: &str) {
        for (name, failed) in self.agenda.failed_timers.clone() {
            if failed.game_version != game_version {
                self.set_timer(name, Timer { due_ms: 0.0, every_ms: None, data: failed.data });
            }
        }
    }

    pub(crate) fn due_timers(&self, now_ms: f64) -> Vec<String> {
        let timers = self.agenda.timers.iter();
        let mut due: Vec<_> = timers.filter(|(_, timer)| timer.due_ms <= now_ms).collect();
        due.sort_by(|(_, a), (_, b)| a.due_ms.total_cmp(&b.due_ms));
        due.into_iter().map(|(name, _)| name.clone()).collect()
    }

    pub(crate) fn fire_timer(&mut self, name: &str, now_ms: f64) -> Option<Arc<str>> {
        let timer = self.agenda.timers.get(name).filter(|timer| timer.due_ms <= now_ms)?.clone();
        match timer.every_ms {
            Some(every_ms) => self.edit().timers.get_mut(name)?.due_ms += every_ms,
            None => self.clear_timer(name),
        }
        Some(timer.data)
    }

    pub(crate) fn track_sound_ends(&mut self) {
        self.tracks_sound_ends = true;
    }

    pub(crate) fn next_sound_id(&mut self) -> u64 {
        self.last_sound += 1;
        self.last_sound
    }

    pub(crate) fn start_sound(&mut self, id: u64, sound: Sound) {
        if !sound.looping && !self.tracks_sound_ends {
            return;
        }
        let sounds = &mut self.edit().sounds;
        // A loop gives way only when all of the sounds are loops.
        if sounds.len() >= SOUNDS_MAX
            && let Some((&oldest, _)) = sounds.iter().min_by_key(|(_, sound)| sound.looping)
        {
            sounds.remove(&oldest);
        }
        sounds.insert(id, sound);
    }

    pub(crate) fn stop_sound(&mut self, id: u64) {
        self.edit().sounds.remove(&id);
    }

    pub(crate) fn learn_clip_length(&mut self, clip: String, ms: f64) {
        if !self.tracks_sound_ends || self.agenda.clip_ms.contains_key(&clip) {
            return;
        }
        // When the table is full of clips that no one plays, one that is playing still gets in.
        let is_playing = self.agenda.sounds.values().any(|sound| sound.clip == clip);
        let clips_max = if is_playing { 2 * CLIPS_MAX } else { CLIPS_MAX };
        if self.agenda.clip_ms.len() < clips_max {
            self.edit().clip_ms.insert(clip, ms);
        }
    }

    pub(crate) fn take_ended_sound(&mut self, now_ms: f64) -> Option<(u64, Sound)> {
        let (&id, _) =
            self.agenda.sounds.iter().find(|(_, sound)| self.has_ended(sound, now_ms))?;
        self.edit().sounds.remove_entry(&id)
    }

    /// While a timer runs, the room's clock is part of it, so there is always something to save.
    pub(crate) fn has_unsaved(&self) -> bool {
        !Arc::ptr_eq(&self.saved, &self.agenda) || !self.agenda.timers.is_empty()
    }

    /// The agenda, if it has changed since the last call.
    pub(crate) fn take_unsaved(&mut self) -> Option<&Agenda> {
        if Arc::ptr_eq(&self.saved, &self.agenda) {
            return None;
        }
        self.saved = self.agenda.clone();
        Some(&self.agenda)
    }

    fn has_ended(&self, sound: &Sound, now_ms: f64) -> bool {
        let Some(length_ms) = self.agenda.clip_ms.get(&sound.clip) else { return false };
        !sound.looping && sound.started_ms + length_ms / sound.pitch <= now_ms
    }

    fn edit(&mut self) -> &mut Agenda {
        Arc::make_mut(&mut self.agenda)
    }
}
