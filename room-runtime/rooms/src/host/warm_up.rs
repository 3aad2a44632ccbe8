//! Terrain that an empty instance builds beforehand, so that a room which it takes over finds its ground.
//!
//! Jobs run in the order in which they were started. So only one of these is out at a time, and a room
//! that arrives never waits behind them.

use std::collections::VecDeque;

use rules::Place;
use world::BuildOrder;

pub(super) struct WarmUp {
    /// The nearest to the spawn comes first.
    orders: VecDeque<BuildOrder>,
    is_job_out: bool,
}

impl WarmUp {
    pub(super) fn new(place: &Place) -> Self {
        Self { orders: world::spawn_area_orders(place).into(), is_job_out: false }
    }

    /// The next job to start.
    pub(super) fn poll_order(&mut self) -> Option<BuildOrder> {
        if self.is_job_out {
            return None;
        }
        let order = self.orders.pop_front()?;
        self.is_job_out = true;
        Some(order)
    }

    pub(super) fn handle_result(&mut self, is_built: bool) {
        self.is_job_out = false;
        // A generator that keeps getting stuck would end an instance that has no room to blame.
        if !is_built {
            self.orders.clear();
        }
    }
}
