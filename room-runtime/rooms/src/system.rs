//! The systems of a tick, and their order.

/// Work that nothing waits for runs in one tick of this many.
const UPKEEP_EVERY: u64 = 4;

/// One part of a tick. `Room::run_system` says what each does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum System {
    Faults,
    Seats,
    Movement,
    Commands,
    Actions,
    Timers,
    Scripts,
    Npcs,
    Physics,
    Terrain,
    Replication,
    TerrainUpkeep,
    Resim,
}

impl System {
    pub(crate) const IN_ORDER: [Self; 13] = [
        Self::Faults,
        Self::Seats,
        Self::Movement,
        Self::Commands,
        Self::Actions,
        Self::Timers,
        Self::Scripts,
        Self::Npcs,
        Self::Physics,
        Self::Terrain,
        Self::Replication,
        Self::TerrainUpkeep,
        Self::Resim,
    ];

    pub(crate) fn runs_in(self, tick: u64) -> bool {
        let is_upkeep = matches!(self, Self::TerrainUpkeep | Self::Resim);
        !is_upkeep || tick.is_multiple_of(UPKEEP_EVERY)
    }

    /// Whether it stops in an empty room that has given way. Seats and timers go on.
    pub(crate) fn is_only_for_players(self) -> bool {
        matches!(self, Self::Scripts | Self::Npcs | Self::Physics)
    }

    /// Its name in the report of a stall or a death.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Faults => "faults",
            Self::Seats => "seats",
            Self::Movement => "movement",
            Self::Commands => "commands",
            Self::Actions => "actions",
            Self::Timers => "timers",
            Self::Scripts => "scripts",
            Self::Npcs => "npcs",
            Self::Physics => "physics",
            Self::Terrain => "terrain",
            Self::Replication => "replication",
            Self::TerrainUpkeep => "terrain_upkeep",
            Self::Resim => "resim",
        }
    }
}
