//! What an instance has measured of its work. Edges read it in the store, and place rooms by it.

use serde::{Deserialize, Serialize};
use wire::RoomId;

/// A **demand** is the share of one core that some work needs to run at its full rate. It may exceed 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadReport {
    /// The cores that the whole process uses.
    pub cpu: f64,
    /// The share of its time in which the sim thread works, or is kept from a processor.
    pub busy: f64,
    /// Of all rooms together.
    pub demand: f64,
    /// The rooms that have players, or are loading for them.
    pub played_rooms: usize,
    /// Those of them that have run for long enough to count fully in these figures.
    pub measured_rooms: usize,
    /// The median demand of the measured rooms that are no hogs.
    pub typical_demand: Option<f64>,
    /// The measured rooms with the most demand, the heaviest first.
    pub heaviest: Vec<RoomLoad>,
    /// The process is near its limit of memory, or is growing fast.
    pub is_short_of_memory: bool,
    pub vitals: Vitals,
}

/// How well the game's code does on one instance. Edges compare versions by it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Vitals {
    pub running_rooms: usize,
    /// Those in which a hook is parked or keeps failing, or in which `onCreate` or `onLoad` failed.
    pub failing_rooms: usize,
    pub parked_hooks: usize,
    /// Since the instance started.
    pub script_errors: u64,
    /// The processor time of a tick in the median measured room, hogs included.
    pub median_tick_micros: f64,
    /// The same in the room at the 90th percentile.
    pub high_tick_micros: f64,
}

/// One room's part of an instance's work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoomLoad {
    pub room: RoomId,
    pub epoch: u64,
    pub demand: f64,
    /// Its ticks are so long that they delay every other room on the instance.
    pub is_hog: bool,
}
