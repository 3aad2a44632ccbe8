//! Processor time and memory, from `/proc`.

use std::time::Instant;

/// Linux counts in hundredths of a second.
const CLOCK_TICKS: f64 = 100.0;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Cpu {
    pub(crate) user: f64,
    pub(crate) kernel: f64,
}

impl Cpu {
    pub(crate) fn total(self) -> f64 {
        self.user + self.kernel
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        Self { user: self.user * factor, kernel: self.kernel * factor }
    }
}

impl std::ops::Sub for Cpu {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self { user: self.user - earlier.user, kernel: self.kernel - earlier.kernel }
    }
}

/// The whole machine at one moment.
pub(crate) struct Reading {
    pub(crate) at: Instant,
    /// In seconds: the server's, the driver's, and that of everything else.
    pub(crate) cpu: [Cpu; 3],
    /// The server's without its children, which for roomd is the edge's.
    pub(crate) front_cpu: f64,
    pub(crate) resident_mib: f64,
    pub(crate) proportional_mib: f64,
}

impl Reading {
    /// The server is these processes and all that descend from them.
    pub(crate) fn take(server: &[u32]) -> Self {
        let (at, cpu) = (Instant::now(), Default::default());
        let mut reading =
            Self { at, cpu, front_cpu: 0.0, resident_mib: 0.0, proportional_mib: 0.0 };
        let entries = std::fs::read_dir("/proc").unwrap().flatten();
        for pid in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            reading.add(pid, server);
        }
        reading
    }

    fn add(&mut self, pid: u32, server: &[u32]) -> Option<()> {
        let read = |file| std::fs::read_to_string(format!("/proc/{pid}/{file}")).ok();
        let stat = read("stat")?;
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let is_server = descends_from(pid, server);
        let whose = if is_server { 0 } else { 2 - usize::from(pid == std::process::id()) };
        let seconds = |at: usize| fields[at].parse().unwrap_or(0.0) / CLOCK_TICKS;
        // With the children that it has reaped, so that an instance that ends stays counted.
        self.cpu[whose].user += seconds(11) + seconds(13);
        self.cpu[whose].kernel += seconds(12) + seconds(14);
        if server.contains(&pid) {
            self.front_cpu += seconds(11) + seconds(12);
        }

        let memory = is_server.then(|| read("smaps_rollup")).flatten()?;
        let mib = |key| {
            let line = memory.lines().find_map(|line| line.strip_prefix(key))?;
            Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
        };
        self.resident_mib += mib("Rss:")?;
        self.proportional_mib += mib("Pss:")?;
        Some(())
    }
}

fn descends_from(pid: u32, ancestors: &[u32]) -> bool {
    let parent_of = |pid: &u32| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
    };
    std::iter::successors(Some(pid), parent_of).any(|pid| ancestors.contains(&pid))
}

/// Of a process and all that descend from it.
pub(crate) fn cpu_seconds(pid: u32) -> f64 {
    Reading::take(&[pid]).cpu[0].total()
}

/// The CPU time of each of a process's threads whose name starts with `prefix`.
pub(crate) fn thread_seconds(pid: u32, prefix: &str) -> Vec<f64> {
    let mut seconds = Vec::new();
    for thread in std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten() {
        let read = |file| std::fs::read_to_string(thread.path().join(file)).unwrap_or_default();
        if read("comm").starts_with(prefix) {
            let nanos: f64 = read("schedstat").split(' ').next().unwrap().parse().unwrap();
            seconds.push(nanos / 1e9);
        }
    }
    seconds
}
