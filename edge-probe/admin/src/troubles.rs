//! The one place that says what is wrong with a room. The command line and the status page only show it.

use link::inspection::RoomHealth;
use link::save::RoomFault;
use serde_json::json;

use crate::answers::{Trouble, TroubleCode};

/// A game with many behaviours can have many parked hooks. The rest are only counted.
const HOOKS_LISTED_MAX: usize = 5;

/// What the store and the room's owner know about it.
#[derive(Default)]
pub(crate) struct Evidence<'a> {
    pub faults: &'a [RoomFault],
    /// How long its quarantine still lasts.
    pub retry_ms: Option<u64>,
    pub is_suspended: bool,
    /// `None` unless it runs, and its instance has answered.
    pub health: Option<&'a RoomHealth>,
    /// Deaths of instances during its work that still count towards a quarantine. A release forgets them.
    pub kills: u64,
}

pub(crate) fn derive(evidence: &Evidence<'_>) -> Vec<Trouble> {
    let mut troubles = Vec::new();
    let mut add = |code, message| troubles.push(Trouble { code, message });

    for fault in evidence.faults {
        add(TroubleCode::Fault, format!("fault {}", json!(fault).as_str().unwrap_or_default()));
    }
    if let Some(retry_ms) = evidence.retry_ms {
        add(
            TroubleCode::Quarantined,
            format!("quarantined for {} s more", retry_ms.div_ceil(1000)),
        );
    }
    if evidence.is_suspended {
        add(TroubleCode::Suspended, "suspended until it is released".into());
    }
    if let Some(health) = evidence.health {
        if health.throttled {
            add(TroubleCode::Throttled, "throttled: it takes more than its budget".into());
        } else if health.slow {
            add(
                TroubleCode::Slow,
                format!("slow: a tick takes {:.0} ms", health.tick_micros / 1000.0),
            );
        }
        if health.rescue_chunks > 0 {
            let message = format!("players fall through {} chunk(s)", health.rescue_chunks);
            add(TroubleCode::FallingThrough, message);
        }
        if health.failing_chunks > 0 {
            let message = format!("{} chunk(s) do not build", health.failing_chunks);
            add(TroubleCode::FailingChunks, message);
        }
        if !health.parked_hooks.is_empty() {
            add(TroubleCode::ParkedHooks, format!("parked: {}", list_hooks(&health.parked_hooks)));
        }
        if health.rubber_banding {
            add(TroubleCode::RubberBanding, "rubber-banding".into());
        }
    }
    if evidence.kills > 0 {
        let message = format!("brought down {} instance(s) in the last 10 minutes", evidence.kills);
        add(TroubleCode::KilledInstances, message);
    }
    troubles
}

fn list_hooks(hooks: &[String]) -> String {
    if hooks.len() <= HOOKS_LISTED_MAX {
        return hooks.join(", ");
    }
    let (listed, rest) = hooks.split_at(HOOKS_LISTED_MAX);
    format!("{}, and {} more", listed.join(", "), rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn healthy() -> RoomHealth {
        RoomHealth {
            room_id: "r".parse().unwrap(),
            tick_micros: 50.0,
            rescue_chunks: 0,
            failing_chunks: 0,
            parked_hooks: Vec::new(),
            mismatch_pct: 0.5,
            rubber_banding: false,
            throttled: false,
            slow: false,
            epoch: 1,
            players: 1,
            faults: Vec::new(),
        }
    }

    #[test]
    fn a_healthy_room_has_no_trouble() {
        assert_eq!(derive(&Evidence { health: Some(&healthy()), ..Evidence::default() }), []);
    }

    #[test]
    fn a_room_that_keeps_up_but_takes_most_of_each_tick_is_in_trouble() {
        let health = RoomHealth { slow: true, tick_micros: 19_000.0, ..healthy() };
        let troubles = derive(&Evidence { health: Some(&health), ..Evidence::default() });
        assert_eq!(
            json!(troubles),
            json!([{"code": "slow", "message": "slow: a tick takes 19 ms"}])
        );
    }

    #[test]
    fn each_piece_of_evidence_gives_one_trouble() {
        let health = RoomHealth {
            rescue_chunks: 1,
            failing_chunks: 2,
            parked_hooks: "a b c d e f g".split(' ').map(String::from).collect(),
            rubber_banding: true,
            throttled: true,
            ..healthy()
        };
        let evidence = Evidence {
            faults: &[RoomFault::SlowTicks],
            retry_ms: Some(1001),
            is_suspended: true,
            health: Some(&health),
            kills: 3,
        };

        let expected = json!([
            {"code": "fault", "message": "fault slow_ticks"},
            {"code": "quarantined", "message": "quarantined for 2 s more"},
            {"code": "suspended", "message": "suspended until it is released"},
            {"code": "throttled", "message": "throttled: it takes more than its budget"},
            {"code": "falling_through", "message": "players fall through 1 chunk(s)"},
            {"code": "failing_chunks", "message": "2 chunk(s) do not build"},
            {"code": "parked_hooks", "message": "parked: a, b, c, d, e, and 2 more"},
            {"code": "rubber_banding", "message": "rubber-banding"},
            {"code": "killed_instances", "message": "brought down 3 instance(s) in the last 10 minutes"},
        ]);
        assert_eq!(json!(derive(&evidence)), expected);
    }
}
