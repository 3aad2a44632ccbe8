//! Kills, freezes and drains a pool's instances at random, also while the last fault is not over.

use std::collections::BTreeMap;

use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::{Edge, Signal, eventually, json, sleep_ms};

const FAULTS: [&str; 6] = ["kill", "freeze", "drain", "kill", "freeze and wake", "drain"];

pub(crate) struct Chaos {
    rng: fastrand::Rng,
    /// How often each kind of fault has hit.
    pub(crate) hits: BTreeMap<&'static str, usize>,
}

impl Chaos {
    pub(crate) fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), hits: BTreeMap::new() }
    }

    pub(crate) fn faults(&self) -> usize {
        self.hits.values().sum()
    }

    /// Hits one instance that has players, and then waits for up to `calm_ms`.
    pub(crate) fn strike(&mut self, edge: &Edge, calm_ms: u64) {
        let victim = eventually("an instance with players", || {
            let mut instances = edge.instances();
            instances.retain(|one| one["state"] == "ready" && one["players"] != 0);
            self.rng.choice(instances)
        });
        let pid = Pid::from_raw(victim["pid"].as_i64().unwrap() as i32);
        let fault = FAULTS[self.faults() % FAULTS.len()];
        // The list lags, so the victim may be gone already.
        let has_hit = match fault {
            "kill" => kill(pid, Signal::SIGKILL).is_ok(),
            "freeze" => kill(pid, Signal::SIGSTOP).is_ok(),
            "freeze and wake" => kill(pid, Signal::SIGSTOP).is_ok_and(|()| {
                // Around the moment at which it is taken for dead.
                sleep_ms(self.rng.u64(500..2500));
                let _ = kill(pid, Signal::SIGCONT);
                true
            }),
            _ => {
                let id = victim["instanceId"].as_str().unwrap();
                edge.admin.post(&format!("/v1/instances/{id}/drain"), json!({})).status == 202
            }
        };
        *self.hits.entry(fault).or_default() += usize::from(has_hit);
        sleep_ms(self.rng.u64(..calm_ms));
    }
}
