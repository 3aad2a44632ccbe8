//! Which of a player's sockets may have the seat: the newest.
//!
//! A socket that has been welcomed shows a ticket, and tickets rise. One that has not is judged by
//! when its edge accepted it, because it may have waited there while its player connected again.

use link::Join;

use crate::saved::KnownPlayer;

/// No socket waits this long for a welcome. A larger lead is a wrong clock, and is not believed.
const LEAD_MICROS_MAX: u64 = 600_000_000;

/// How a socket stands to the last one that the room has seated for its player.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Precedence {
    Older,
    /// It is that socket, attaching again.
    Same,
    Newer,
}

impl Precedence {
    pub(super) fn of(join: &Join, last: &KnownPlayer) -> Self {
        let mut seems_older = false;
        if let (Some(opened_at), Some(last_opened_at)) =
            (join.opened_at_micros, last.opened_at_micros)
        {
            if opened_at == last_opened_at {
                return Self::Same;
            }
            let lead = last_opened_at.saturating_sub(opened_at);
            seems_older = (1..=LEAD_MICROS_MAX).contains(&lead);
        }
        let Some(ticket) = &join.ticket else {
            return if seems_older { Self::Older } else { Self::Newer };
        };
        match ticket.number.cmp(&last.ticket) {
            std::cmp::Ordering::Less => Self::Older,
            std::cmp::Ordering::Equal => Self::Same,
            std::cmp::Ordering::Greater => Self::Newer,
        }
    }
}

#[cfg(test)]
mod tests {
    use link::Ticket;
    use wire::Protocol;

    use super::Precedence::{Newer, Older, Same};
    use super::*;

    const SEATED_AT: u64 = 1_800_000_000_000_000;

    fn judge(ticket: Option<u64>, opened_at_micros: Option<u64>) -> Precedence {
        let last = KnownPlayer {
            author: rules::Author(7),
            ticket: 7,
            opened_at_micros: Some(SEATED_AT),
            kick_reason: None,
        };
        let join = Join {
            ticket: ticket.map(|number| Ticket { incarnation: String::new(), number }),
            opened_at_micros,
            ..Join::anonymous("r".parse().unwrap(), "ada".parse().unwrap(), Protocol::Json)
        };
        Precedence::of(&join, &last)
    }

    #[test]
    fn a_socket_without_a_ticket_is_judged_by_when_it_was_opened() {
        let times = [SEATED_AT - 1, SEATED_AT, SEATED_AT + 1];
        assert_eq!(times.map(|time| judge(None, Some(time))), [Older, Same, Newer]);
    }

    #[test]
    fn a_ticket_outweighs_the_clocks_of_edges() {
        assert_eq!(judge(Some(6), Some(SEATED_AT + 1)), Older);
        assert_eq!([6, 7, 8].map(|ticket| judge(Some(ticket), None)), [Older, Same, Newer]);
    }

    #[test]
    fn neither_a_wrong_clock_nor_an_edge_that_tells_no_time_locks_a_player_out() {
        assert_eq!(judge(None, Some(SEATED_AT - LEAD_MICROS_MAX - 1)), Newer);
        assert_eq!(judge(None, None), Newer);
    }
}
