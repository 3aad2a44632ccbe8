//! Notices that the process may be about to be killed for its memory.
//!
//! Such a kill leaves no last words, and looks like an operator's. So the instance warns beforehand, in
//! its status, and edges then look among its rooms for the cause.

use std::collections::VecDeque;
use std::time::Duration;

use wire::clock::Time;

const MIB: u64 = 1 << 20;
/// Growth by this much within [`WINDOW`] is a surge.
const SURGE_BYTES: u64 = 64 * MIB;
const WINDOW: Duration = Duration::from_secs(2);
/// Each room accounts for this much, so that taking many rooms at once is no surge.
const ROOM_BYTES: u64 = MIB;
/// The share of the limit at which memory is short.
const SHORT_PCT: u64 = 80;
/// Where a container's limit is, under cgroup v2 and v1.
const LIMIT_FILES: [&str; 2] =
    ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];

/// The memory of the process that is not backed by files.
pub(crate) fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// The limit of the container that the process runs in.
pub(crate) fn limit_bytes() -> Option<u64> {
    LIMIT_FILES.iter().find_map(|path| std::fs::read_to_string(path).ok()?.trim().parse().ok())
}

pub(crate) struct MemoryWatch {
    limit_bytes: Option<u64>,
    /// What the rooms did not account for, at each sample within [`WINDOW`].
    samples: VecDeque<(Time, u64)>,
}

impl MemoryWatch {
    pub(crate) fn new(limit_bytes: Option<u64>) -> Self {
        Self { limit_bytes, samples: VecDeque::new() }
    }

    /// Says whether memory is short.
    pub(crate) fn handle_sample(&mut self, bytes: u64, rooms: usize, now: Time) -> bool {
        let unaccounted = bytes.saturating_sub(rooms as u64 * ROOM_BYTES);
        self.samples.retain(|(at, _)| now < *at + WINDOW);
        self.samples.push_back((now, unaccounted));
        let least = self.samples.iter().map(|(_, bytes)| *bytes).min().unwrap_or(unaccounted);
        let is_near_limit = self.limit_bytes.is_some_and(|limit| bytes >= limit / 100 * SHORT_PCT);
        is_near_limit || unaccounted >= least + SURGE_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each sample is MiB and rooms, a second after the last.
    fn verdicts(samples: &[(u64, usize)]) -> Vec<bool> {
        let mut watch = MemoryWatch::new(Some(1000 * MIB));
        let times = (0..).map(Duration::from_secs);
        let judge = |(&(mib, rooms), now)| watch.handle_sample(mib * MIB, rooms, now);
        samples.iter().zip(times).map(judge).collect()
    }

    #[test]
    fn memory_is_short_during_a_surge_and_near_the_limit() {
        assert_eq!(verdicts(&[(20, 1), (200, 1), (200, 1)]), [false, true, false]);
        assert_eq!(verdicts(&[(790, 1), (810, 1)]), [false, true]);
    }

    #[test]
    fn taking_many_rooms_at_once_is_no_surge() {
        assert_eq!(verdicts(&[(20, 0), (160, 200)]), [false, false]);
    }
}
