//! Everyone whom a room remembers, and which of each player's sockets is the newest.

use std::collections::{BTreeMap, BTreeSet};

use link::Join;
use rules::Author;
use wire::PlayerId;
use wire::close::{self, Close};

use super::precedence::Precedence;
use crate::saved::KnownPlayer;

/// This many absent players keep their answers and their undo history, which are large.
const RECENT_PLAYERS_MAX: usize = 256;
/// This many players keep anything, which bounds the time that a room takes to load.
const PLAYERS_MAX: usize = 10_000;
/// Trimming looks at every entry, so only one leave in this many pays for it.
const LEAVES_PER_TRIM: u32 = 64;

/// A socket that may have its player's seat.
#[derive(Debug, Clone, Copy)]
pub(super) struct Socket {
    pub ticket: u64,
    /// It is the socket that was last seated, attaching again.
    pub is_same: bool,
}

/// An absent player who is not among the recent ones.
#[derive(Debug)]
pub(super) struct OldPlayer {
    pub player: PlayerId,
    /// The room knows too many players to keep even this player's last action.
    pub is_beyond_limit: bool,
}

/// A join goes through `check_socket`, and through `handle_seated` if it gets a seat. `handle_leave`
/// names players who may be forgotten, and the caller decides.
#[derive(Debug)]
pub(super) struct KnownPlayers {
    entries: BTreeMap<PlayerId, KnownPlayer>,
    last_ticket: u64,
    leaves_until_trim: u32,
    unsaved: BTreeSet<PlayerId>,
}

pub(super) fn replaced() -> Close {
    Close::new(close::REPLACED, "replaced by a newer connection")
}

impl KnownPlayers {
    pub(super) fn new(last_ticket: u64) -> Self {
        Self {
            entries: BTreeMap::new(),
            last_ticket,
            leaves_until_trim: 0,
            unsaved: BTreeSet::new(),
        }
    }

    pub(super) fn restore(&mut self, player: PlayerId, entry: KnownPlayer) {
        self.entries.insert(player, entry);
    }

    pub(super) fn get(&self, player: &PlayerId) -> Option<&KnownPlayer> {
        self.entries.get(player)
    }

    pub(super) fn author(&self, seated: &PlayerId) -> Author {
        self.entries[seated].author
    }

    pub(super) fn last_ticket(&self) -> u64 {
        self.last_ticket
    }

    /// `is_present` says whether the player holds a seat and is not away.
    pub(super) fn check_socket(&self, join: &Join, is_present: bool) -> Result<Socket, Close> {
        let ticket = match &join.ticket {
            Some(ticket) => ticket.number,
            None => self.last_ticket + 1,
        };
        let newer = Socket { ticket, is_same: false };
        let Some(last) = self.entries.get(&join.player) else { return Ok(newer) };
        match Precedence::of(join, last) {
            Precedence::Newer => Ok(newer),
            Precedence::Same => match &last.kick_reason {
                Some(reason) => Err(Close::new(close::KICKED, reason)),
                None => Ok(Socket { ticket: last.ticket, is_same: true }),
            },
            Precedence::Older if join.ticket.is_some() || is_present => Err(replaced()),
            // Only the clocks of two edges speak against it, and no one else has the seat.
            Precedence::Older => {
                Err(Close::new(close::TRY_LATER, "this player has connected again since"))
            }
        }
    }

    pub(super) fn handle_seated(&mut self, join: &Join, ticket: u64) {
        // A player's first ticket is also their number as an author.
        let author = self.entries.get(&join.player).map_or(Author(ticket), |entry| entry.author);
        let opened_at_micros = join.opened_at_micros;
        let entry = KnownPlayer { author, ticket, opened_at_micros, kick_reason: None };
        self.entries.insert(join.player.clone(), entry);
        self.unsaved.insert(join.player.clone());
        self.last_ticket = self.last_ticket.max(ticket);
    }

    pub(super) fn handle_kicked(&mut self, player: &PlayerId, reason: String) {
        let entry = self.entries.get_mut(player).expect("a seated player is known");
        entry.kick_reason = Some(reason);
        self.unsaved.insert(player.clone());
    }

    /// Now and then, returns the absent players who joined longest ago.
    pub(super) fn handle_leave<'a>(
        &mut self,
        seated: impl Iterator<Item = &'a PlayerId>,
    ) -> Vec<OldPlayer> {
        if self.leaves_until_trim > 0 {
            self.leaves_until_trim -= 1;
            return Vec::new();
        }
        self.leaves_until_trim = LEAVES_PER_TRIM - 1;

        let seated: BTreeSet<_> = seated.collect();
        let mut absent: Vec<_> =
            self.entries.iter().filter(|(player, _)| !seated.contains(player)).collect();
        absent.sort_unstable_by_key(|(_, entry)| entry.ticket);
        absent.truncate(absent.len().saturating_sub(RECENT_PLAYERS_MAX));

        let excess = self.entries.len().saturating_sub(PLAYERS_MAX);
        let mut old = Vec::new();
        for (rank, (player, _)) in absent.into_iter().enumerate() {
            old.push(OldPlayer { player: player.clone(), is_beyond_limit: rank < excess });
        }
        old
    }

    pub(super) fn forget(&mut self, player: &PlayerId) {
        self.entries.remove(player);
        self.unsaved.insert(player.clone());
    }

    pub(super) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    pub(super) fn poll_unsaved(&mut self) -> BTreeSet<PlayerId> {
        std::mem::take(&mut self.unsaved)
    }
}
