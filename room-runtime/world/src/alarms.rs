//! Timers on the wall clock. Unlike those of the agenda, they come due while the room sleeps.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::agenda::Timer;

/// By name. Each is due at a time in Unix milliseconds.
pub type Alarms = BTreeMap<String, Timer>;

/// Keeps the alarms. They are copied on write, as the agenda is.
#[derive(Clone)]
pub(crate) struct AlarmClock {
    alarms: Arc<Alarms>,
    saved: Arc<Alarms>,
}

impl AlarmClock {
    pub(crate) fn new(alarms: Alarms) -> Self {
        let alarms = Arc::new(alarms);
        Self { saved: alarms.clone(), alarms }
    }

    pub(crate) fn alarms(&self) -> &Alarms {
        &self.alarms
    }

    pub(crate) fn set(&mut self, name: String, alarm: Timer) {
        Arc::make_mut(&mut self.alarms).insert(name, alarm);
    }

    /// A room that has never had an alarm saves no record of them, and so keeps its older format.
    pub(crate) fn clear(&mut self, name: &str) {
        if self.alarms.contains_key(name) {
            Arc::make_mut(&mut self.alarms).remove(name);
        }
    }

    /// The alarm that is due first, with its name.
    pub(crate) fn next(&self) -> Option<(&String, &Timer)> {
        self.alarms.iter().min_by(|(_, a), (_, b)| a.due_ms.total_cmp(&b.due_ms))
    }

    /// Removes or rewinds the first alarm that is due, and gives its name and its data.
    pub(crate) fn fire(&mut self, unix_ms: f64) -> Option<(String, Arc<str>)> {
        let (name, alarm) = self.next().filter(|(_, alarm)| alarm.due_ms <= unix_ms)?;
        let name = name.clone();
        let mut alarm = alarm.clone();
        let data = alarm.data.clone();
        match alarm.every_ms {
            // However many turns have been missed, it fires once, and keeps to its schedule.
            Some(every_ms) => {
                let turns = ((unix_ms - alarm.due_ms) / every_ms).floor() + 1.0;
                alarm.due_ms = (alarm.due_ms + turns * every_ms).max(unix_ms + 1.0);
                self.set(name.clone(), alarm);
            }
            None => self.clear(&name),
        }
        Some((name, data))
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        !Arc::ptr_eq(&self.saved, &self.alarms)
    }

    /// The alarms, if they have changed since the last call.
    pub(crate) fn take_unsaved(&mut self) -> Option<&Alarms> {
        if !self.has_unsaved() {
            return None;
        }
        self.saved = self.alarms.clone();
        Some(&self.alarms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeating_alarm_that_has_missed_turns_fires_once_and_keeps_its_schedule() {
        let alarm = Timer { due_ms: 100.0, every_ms: Some(100.0), data: "null".into() };
        let mut clock = AlarmClock::new([("daily".into(), alarm)].into());
        assert!(clock.fire(99.0).is_none());
        assert!(clock.fire(750.0).is_some());
        assert!(clock.fire(750.0).is_none());
        assert_eq!(clock.next().unwrap().1.due_ms, 800.0);
    }
}
