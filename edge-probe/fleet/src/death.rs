//! Why an instance is declared dead, and what is recorded of it.

use std::time::Duration;

use link::DeathReport;
use store::Death;
use wire::InstanceId;

/// The evidence on which an edge declares an instance dead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeathReason {
    /// Its last link frame said so.
    Reported,
    /// It has named a stalled worker, on a link or in `/livez`.
    Stalled,
    /// The launcher saw it end.
    Exited,
    /// It belongs to the launcher, and has answered no probe for too long.
    Silent,
    /// Another instance answers at its address, and it is still registered after that.
    Replaced,
    /// Its links have ended, its address refuses connections, a probe fails, and it is still registered.
    Refused,
    /// Its probes fail, and it has not renewed its lease while the store took writes.
    LeaseLapsed,
    /// It has not renewed its lease for a long time in which another instance has. It cannot read
    /// this verdict in the store, so it must be told.
    StoreLost,
    /// Another edge has declared it dead.
    Revoked,
}

impl DeathReason {
    /// The name in events, metrics and the store. The store keeps it as text and no one parses it,
    /// so a later release may add reasons.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Reported => "reported",
            Self::Stalled => "stalled",
            Self::Exited => "exited",
            Self::Silent => "silent",
            Self::Replaced => "replaced",
            Self::Refused => "refused",
            Self::LeaseLapsed => "lease_lapsed",
            Self::StoreLost => "store_lost",
            Self::Revoked => "revoked",
        }
    }
}

/// This edge's decision that an instance is dead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    pub instance: InstanceId,
    pub name: String,
    pub game_version: String,
    pub reason: DeathReason,
    pub detail: String,
    /// What the instance said, if it could.
    pub report: Option<DeathReport>,
    /// The time from the last sign that the instance was well to this verdict.
    pub detection_time: Duration,
    /// It has crashed or run out of memory without a word, which one of its rooms may have caused.
    pub suspects_rooms: bool,
}

impl Verdict {
    /// The record that the store keeps.
    pub fn to_death(&self, unix_millis: u64) -> Death {
        Death {
            instance_id: self.instance.clone(),
            name: self.name.clone(),
            game_version: self.game_version.clone(),
            at: unix_millis,
            reason: self.reason.as_str().into(),
            detail: self.detail.clone(),
            report: self.report.clone(),
            suspects_rooms: self.suspects_rooms,
        }
    }
}
