//! The lobby: the rooms that their game has listed, running or not.

use link::save::{FORMAT_WITH_ALARMS, Listing};
use wire::{PlayerId, RoomId};

use crate::database::{Pipeline, Row, Transaction, params};
use crate::error::StoreError;

/// The lobby shows only this many rooms, those that were listed last.
const LOBBY_ROOMS_MAX: u64 = 1000;

/// One room of the lobby.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedRoom {
    pub room: RoomId,
    /// The seats that are taken, as of the last save.
    pub players: usize,
    pub listing: Listing,
}

/// A room that changes its entry keeps its place in the list.
pub(crate) fn push_listing<'a>(
    writes: &mut Pipeline<'a>,
    app: &'a str,
    room: &'a RoomId,
    listing: Option<&'a Listing>,
    now: u64,
) {
    let Some(Listing { max_players, meta }) = listing else {
        writes.push("DELETE FROM listings WHERE app = $1 AND room = $2", params![app, room]);
        return;
    };
    let sql =
        "INSERT INTO listings (app, room, listed_at, max_players, meta) VALUES ($1, $2, $3, $4, $5)
               ON CONFLICT (app, room) DO UPDATE SET max_players = $4, meta = $5";
    writes.push(sql, params![app, room, now, *max_players, meta]);
}

/// The newest first. A room that cannot be joined now is left out, and so is one that cannot be read.
pub(crate) fn list(
    tx: &mut dyn Transaction,
    app: &str,
    now: u64,
) -> Result<Vec<ListedRoom>, StoreError> {
    // An older roomd deletes a room without its listing, and the format then tells.
    let sql = format!(
        "SELECT room, seated, max_players, meta FROM listings CROSS JOIN rooms
         WHERE listings.app = $1 AND rooms.app = $1 AND rooms.id = room
         AND format >= {FORMAT_WITH_ALARMS} AND quarantined_until <= $2
         ORDER BY listed_at DESC LIMIT {LOBBY_ROOMS_MAX}"
    );
    Ok(tx.query(&sql, &params![app, now])?.into_iter().flat_map(read_row).collect())
}

fn read_row(mut row: Row) -> Result<ListedRoom, StoreError> {
    Ok(ListedRoom {
        room: row.id()?,
        players: row.json::<Vec<PlayerId>>()?.len(),
        listing: Listing { max_players: row.number()?, meta: row.text()? },
    })
}
