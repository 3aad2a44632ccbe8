//! Keeps a room's timers, alarms and sounds. Timers and alarms share their names and their limit.

use std::sync::Arc;

use crate::agenda::{Agenda, FailedTimer, Sound, Timer};
use crate::alarms::{AlarmClock, Alarms};

/// Each tick looks at every timer, and all of them are saved as one record.
const TIMERS_MAX: usize = 1024;
/// The oldest sound gives way, because a clip whose length no one reports would stay for ever.
const SOUNDS_MAX: usize = 256;
/// Clients name the clips, so the table needs a bound.
const CLIPS_MAX: usize = 1024;

/// The agenda is copied on write, so a clone of this is a cheap checkpoint, and a
/// comparison of pointers tells whether it has changed since it was saved.
#[derive(Clone)]
pub struct Scheduler {
    agenda: Arc<Agenda>,
    saved: Arc<Agenda>,
    alarm_clock: AlarmClock,
    last_sound: u64,
    /// Whether the game wants to know when a sound ends. If not, only loops are kept.
    tracks_sound_ends: bool,
}

impl Scheduler {
    pub(crate) fn new(agenda: Agenda, alarms: Alarms, last_sound: u64) -> Self {
        let agenda = Arc::new(agenda);
        Self {
            saved: agenda.clone(),
            agenda,
            alarm_clock: AlarmClock::new(alarms),
            last_sound,
            tracks_sound_ends: false,
        }
    }

    pub(crate) fn agenda(&self) -> &Agenda {
        &self.agenda
    }

    pub(crate) fn last_sound(&self) -> u64 {
        self.last_sound
    }

    pub(crate) fn set_timer(&mut self, name: String, timer: Timer) -> Result<(), String> {
        self.check_space(&name)?;
        self.alarm_clock.clear(&name);
        self.insert_timer(name, timer);
        Ok(())
    }

    pub(crate) fn set_alarm(&mut self, name: String, alarm: Timer) -> Result<(), String> {
        self.check_space(&name)?;
        self.remove_timer(&name);
        self.alarm_clock.set(name, alarm);
        Ok(())
    }

    /// Clears the timer or the alarm of this name.
    pub(crate) fn clear(&mut self, name: &str) {
        self.remove_timer(name);
        self.alarm_clock.clear(name);
    }

    /// When the next alarm is due, in Unix milliseconds.
    pub fn next_alarm(&self) -> Option<u64> {
        self.alarm_clock.next().map(|(_, alarm)| alarm.due_ms.ceil() as u64)
    }

    pub(crate) fn fire_alarm(&mut self, unix_ms: u64) -> Option<(String, Arc<str>)> {
        self.alarm_clock.fire(unix_ms as f64)
    }

    /// Keeps a timer or an alarm that has fired, and whose hook failed, for another version of the game.
    /// One that repeats, or that the hook has set again, will fire anyway.
    pub fn keep_failed(&mut self, name: &str, failed: FailedTimer) {
        if !self.is_set(name) && self.agenda.failed_timers.len() < TIMERS_MAX {
            self.edit().failed_timers.insert(name.into(), failed);
        }
    }

    /// Makes the timers that have failed under other versions of the game due, before any other.
    pub fn retry_failed(&mut self, game_version: &str) {
        for (name, failed) in self.agenda.failed_timers.clone() {
            if failed.game_version != game_version {
                self.insert_timer(name, Timer { due_ms: 0.0, every_ms: None, data: failed.data });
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
            None => self.remove_timer(name),
        }
        Some(timer.data)
    }

    /// Keeps each sound until it ends, for a game that wants to know when it does.
    pub fn track_sound_ends(&mut self) {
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

    /// Takes a client's measure of a clip. The first report of a clip wins.
    pub fn learn_clip_length(&mut self, clip: String, ms: f64) {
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
        !Arc::ptr_eq(&self.saved, &self.agenda)
            || !self.agenda.timers.is_empty()
            || self.alarm_clock.has_unsaved()
    }

    /// The agenda, if it has changed since the last call.
    pub(crate) fn take_unsaved_agenda(&mut self) -> Option<&Agenda> {
        if Arc::ptr_eq(&self.saved, &self.agenda) {
            return None;
        }
        self.saved = self.agenda.clone();
        Some(&self.agenda)
    }

    /// The alarms, if they have changed since the last call.
    pub(crate) fn take_unsaved_alarms(&mut self) -> Option<&Alarms> {
        self.alarm_clock.take_unsaved()
    }

    fn is_set(&self, name: &str) -> bool {
        self.agenda.timers.contains_key(name) || self.alarm_clock.alarms().contains_key(name)
    }

    fn check_space(&self, name: &str) -> Result<(), String> {
        let count = self.agenda.timers.len() + self.alarm_clock.alarms().len();
        if !self.is_set(name) && count >= TIMERS_MAX {
            return Err(format!("a room holds at most {TIMERS_MAX} timers"));
        }
        Ok(())
    }

    fn insert_timer(&mut self, name: String, timer: Timer) {
        self.edit().failed_timers.remove(&name);
        self.edit().timers.insert(name, timer);
    }

    fn remove_timer(&mut self, name: &str) {
        self.edit().failed_timers.remove(name);
        self.edit().timers.remove(name);
    }

    fn has_ended(&self, sound: &Sound, now_ms: f64) -> bool {
        let Some(length_ms) = self.agenda.clip_ms.get(&sound.clip) else { return false };
        !sound.looping && sound.started_ms + length_ms / sound.pitch <= now_ms
    }

    fn edit(&mut self) -> &mut Agenda {
        Arc::make_mut(&mut self.agenda)
    }
}
