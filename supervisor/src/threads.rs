//! The threads of an instance: their names, and what a thread that runs scripts needs.

use std::fmt;
use std::time::Duration;

use nix::time::ClockId;

/// The stack of every thread that runs scripts. A script may use 1 MiB of it.
pub const SCRIPT_STACK_BYTES: usize = 8 * 1024 * 1024;

/// The processor time of the calling thread, for scripts' budgets.
pub fn thread_cpu_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Into::into).unwrap_or_default()
}

/// The processor time of all threads of the process.
pub(crate) fn process_cpu_time() -> Duration {
    ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(Into::into).unwrap_or_default()
}

/// A thread that the supervisor starts and watches. An instance has one of each kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WorkerKind {
    Sim,
    Network,
    Egress,
    Store,
    Jobs,
}

impl WorkerKind {
    /// Every kind, in the order of their discriminants.
    pub(crate) const ALL: [Self; 5] =
        [Self::Sim, Self::Network, Self::Egress, Self::Store, Self::Jobs];

    /// The name of its thread, which events, metrics and routes use too.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Sim => "sim",
            Self::Network => "network",
            Self::Egress => "egress",
            Self::Store => "store",
            Self::Jobs => "jobs",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

impl fmt::Display for WorkerKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Any thread, as a death report names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Thread {
    Supervisor,
    Worker(WorkerKind),
    /// A thread that no watchdog watches, such as the log's writer.
    Other(String),
}

impl Thread {
    /// The calling thread. A worker's own threads carry its name, and so count as that worker.
    pub(crate) fn current() -> Self {
        match std::thread::current().name() {
            None | Some("main" | "supervisor") => Self::Supervisor,
            Some(name) => match WorkerKind::named(name) {
                Some(kind) => Self::Worker(kind),
                None => Self::Other(name.into()),
            },
        }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Supervisor => "supervisor",
            Self::Worker(kind) => kind.name(),
            Self::Other(name) => name,
        }
    }
}

impl From<WorkerKind> for Thread {
    fn from(kind: WorkerKind) -> Self {
        Self::Worker(kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_found_by_its_name_and_by_its_discriminant() {
        for kind in WorkerKind::ALL {
            assert_eq!(WorkerKind::named(kind.name()), Some(kind));
            assert_eq!(WorkerKind::ALL[kind as usize], kind);
        }
    }
}
