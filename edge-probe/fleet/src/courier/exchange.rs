//! The one call that a courier makes to the store.

use store::{Claimed, LaneRequest, Settlement, Store};

/// Tells the store how runs have ended, and then takes more lanes.
#[derive(Debug)]
pub struct Exchange {
    pub settlements: Vec<Settlement>,
    pub request: LaneRequest,
}

/// How an exchange ended.
#[derive(Debug)]
pub struct Exchanged {
    /// What the store may not have heard.
    pub unsettled: Vec<Settlement>,
    pub request: LaneRequest,
    /// `None` if the store has failed.
    pub claimed: Option<Claimed>,
}

impl Exchange {
    /// Blocks until the store has answered or failed.
    pub fn run(self, store: &Store, now: u64) -> Exchanged {
        let Self { settlements, request } = self;
        if !settlements.is_empty() && store.settle_lanes(&settlements, now).is_err() {
            if store.check_writable().is_err() {
                return Exchanged { unsettled: settlements, request, claimed: None };
            }
            // One room whose rows cannot be written must hold up no other's mail. Its own claim lapses,
            // and its messages go again.
            for one in settlements.chunks(1) {
                let _ = store.with_short_lock_wait().settle_lanes(one, now);
            }
        }
        let claimed = store.claim_lanes(&request, now).ok();
        Exchanged { unsettled: Vec::new(), request, claimed }
    }
}
