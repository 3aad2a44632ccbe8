//! What the kernel says of one thread, which tells a thread that hangs from one that gets no processor.

use std::path::PathBuf;
use std::time::Duration;

/// Linux counts processor time in hundredths of a second on every architecture that roomd builds for.
const CLOCK_TICK: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunState {
    /// It is on a processor, or waits for one.
    Runnable,
    /// It waits for the disk, as when its code has been paged out.
    InDiskWait,
    Asleep,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ThreadSample {
    pub state: RunState,
    /// Since the thread started.
    pub cpu_time: Duration,
}

/// One thread's `stat` file.
pub(crate) struct ThreadStat(PathBuf);

impl ThreadStat {
    /// There is none without `/proc`.
    pub(crate) fn of_this_thread() -> Option<Self> {
        std::fs::canonicalize("/proc/thread-self/stat").ok().map(Self)
    }

    pub(crate) fn sample(&self) -> Option<ThreadSample> {
        parse(&std::fs::read_to_string(&self.0).ok()?)
    }
}

/// The format is in `proc_pid_stat(5)`.
fn parse(stat: &str) -> Option<ThreadSample> {
    // The thread's name comes in parentheses, and may hold anything.
    let (_, rest) = stat.rsplit_once(") ")?;
    let fields: Vec<_> = rest.split(' ').collect();
    let state = match *fields.first()? {
        "R" => RunState::Runnable,
        "D" => RunState::InDiskWait,
        _ => RunState::Asleep,
    };
    let user: u32 = fields.get(11)?.parse().ok()?;
    let system: u32 = fields.get(12)?.parse().ok()?;
    Some(ThreadSample { state, cpu_time: CLOCK_TICK * user + CLOCK_TICK * system })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_finds_itself_runnable() {
        let sample = ThreadStat::of_this_thread().unwrap().sample().unwrap();
        assert_eq!(sample.state, RunState::Runnable);
    }

    #[test]
    fn processor_time_is_the_sum_of_user_and_system_time() {
        let sample = parse("7 (a) b) S 1 7 7 0 -1 4194304 90 0 0 0 30 12 0 0 20 0 1").unwrap();
        let cpu_time = Duration::from_millis(420);
        assert_eq!(sample, ThreadSample { state: RunState::Asleep, cpu_time });
    }
}
