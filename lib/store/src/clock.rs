//! The wall clock, in the unit in which the store keeps times.

/// Wall time, for people and for retention. Ownership never depends on it.
pub fn unix_millis() -> u64 {
    wire::clock::millis(std::time::UNIX_EPOCH.elapsed().unwrap_or_default())
}
