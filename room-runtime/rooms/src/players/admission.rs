//! The steps of a join: whether the room takes it, where a newcomer stands, and the welcome.

use link::save::lineage_of;
use link::worker::{Conn, Gated, RoomOutput, WelcomeBoard};
use link::{Join, Ticket};
use rules::{BoardAccess, Footing};
use script::Hook;
use wire::close::{self, Close};
use wire::{EntityId, PlayerId, Welcome, limits};
use world::World;

use super::action_log::Resume;
use super::ending::room_closed;
use super::seats::{Seat, Seats};
use crate::context::Context;
use crate::hooks::{HookResult, Lifecycle};

/// New characters stand on a square of this many metres a side, so that 64 each get their own cell.
const SPAWN_SIDE: usize = 8;
/// In metres: about what a character walks between a save and the end of a failover.
const REPLAY_REACH: f64 = 8.0;

/// Checks that the room is open, and is still the one that a returning socket knew. A closed room
/// lets in only those who `may_see_ending`.
pub(super) fn check_room(cx: &Context<'_>, join: &Join, may_see_ending: bool) -> Result<(), Close> {
    match cx.hooks.lifecycle() {
        Lifecycle::Open { .. } => {}
        Lifecycle::Closed { .. } if may_see_ending => {}
        Lifecycle::Closed { .. } => return Err(room_closed()),
        Lifecycle::Uncreated => {
            let refusal = cx.hooks.creation_refusal().expect("only a refusal leaves it uncreated");
            let reason = format!("{}: the game's onCreate failed or refused", refusal.code);
            return Err(Close::new(close::REFUSED, reason));
        }
    }
    if let Some(ticket) = &join.ticket
        && lineage_of(&ticket.incarnation) != lineage_of(&cx.room.incarnation)
    {
        return Err(Close::new(close::GONE, "the room was deleted, or restored from a backup"));
    }
    Ok(())
}

/// Checks that there is a seat for a newcomer.
pub(super) fn check_vacancy(
    cx: &Context<'_>,
    seats: &Seats,
    player: &PlayerId,
) -> Result<(), Close> {
    if cx.world.is_locked() {
        return Err(Close::new(close::FULL, "the room is locked"));
    }
    let capacity = cx.room.game.seats(cx.config().max_players);
    if !seats.has_vacancy(player, capacity, &cx.orders.reserved) {
        return Err(Close::new(close::FULL, "the room is full"));
    }
    Ok(())
}

/// Spawns a newcomer's character and runs `onJoin`. If the game refuses, both are taken back.
pub(super) fn seat_newcomer(
    cx: &mut Context<'_>,
    join: &Join,
    ticket: u64,
    seats_taken: usize,
) -> Result<Seat, Close> {
    let seat = show_newcomer(cx, join, ticket, seats_taken);
    if let HookResult::Failed(refusal) = cx.run_staged(Hook::Join { player: &join.player }) {
        take_back(cx, &seat);
        return Err(Close::new(close::REFUSED, refusal.to_string()));
    }
    Ok(seat)
}

/// Checks that `onJoin` would let this player in, and leaves no trace of them.
pub(super) fn rehearse_join(cx: &mut Context<'_>, join: &Join) -> Result<(), Close> {
    let seat = show_newcomer(cx, join, 0, 0);
    let result = cx.hooks.rehearse(Hook::Join { player: &join.player }, cx.world, cx.now);
    take_back(cx, &seat);
    match result {
        HookResult::Failed(refusal) => Err(Close::new(close::REFUSED, refusal.to_string())),
        HookResult::NotRun | HookResult::Returned(_) => Ok(()),
    }
}

/// Gives a newcomer a character, and a place in `room.players`.
fn show_newcomer(cx: &mut Context<'_>, join: &Join, ticket: u64, seats_taken: usize) -> Seat {
    let player = &join.player;
    let mut character = None;
    if cx.world.place().terrain.is_some() {
        let position = spawn_position(cx.world, seats_taken);
        character = Some(cx.world.spawn_character(player, position));
    }
    let seat = Seat::new(player.clone(), ticket, character, join.claims.to_string());
    cx.hooks.set_player(seat.info(), cx.now);
    seat
}

fn take_back(cx: &mut Context<'_>, seat: &Seat) {
    cx.hooks.remove_player(seat.player(), cx.now);
    if let Some(character) = seat.character() {
        cx.world.despawn(character);
    }
}

pub(super) fn may_edit_board(world: &World, join: &Join) -> bool {
    match world.place().edit_board {
        BoardAccess::Anyone => true,
        BoardAccess::Builders => join.claims["builder"] == true,
        BoardAccess::Nobody => false,
    }
}

/// Whether a socket comes back to the seat that it had, and has seen nothing newer than this room has.
///
/// An owner that has been fenced, and does not know yet, may be behind the socket. Its welcome must
/// wait for a save, which then fails.
pub(super) fn is_returning(cx: &Context<'_>, join: &Join, is_same_socket: bool) -> bool {
    let is_not_ahead = join.last_epoch.is_some_and(|epoch| epoch <= cx.room.epoch);
    is_same_socket && join.ticket.is_some() && is_not_ahead
}

/// What differs from one socket's welcome to another's.
pub(super) struct Greeting {
    pub entity: Option<EntityId>,
    pub ticket: u64,
    pub resume: Resume,
    pub board: WelcomeBoard,
    /// A durable save that covers all of it. Without one, it waits for the next.
    pub covered_by: Option<u64>,
}

pub(super) fn send_welcome(
    cx: &mut Context<'_>,
    conn: Conn,
    join: &Join,
    Greeting { entity, ticket, resume, board, covered_by }: Greeting,
) {
    let room = cx.room;
    let welcome = Box::new(Welcome {
        room_id: room.id.clone(),
        player_id: join.player.clone(),
        entity,
        incarnation: room.incarnation.clone(),
        epoch: room.epoch,
        tick: cx.world.tick(),
        tick_rate: cx.world.place().tick_rate,
        game_version: room.game.version().into(),
        place: room.game.place_json(join.protocol).clone(),
        commit: resume.commit,
        last_action: resume.last_action,
        max_pending: limits::PENDING_ACTIONS,
        outcomes: resume.outcomes,
    });
    let ticket = Ticket { incarnation: room.incarnation.clone(), number: ticket };
    cx.outbox.send(RoomOutput::Seated { conn, protocol: join.protocol, entity });
    let Resume { sessions, private_commits, .. } = resume;
    let item = Gated::Welcome { conn, ticket, welcome, sessions, private_commits, board };
    match covered_by {
        Some(save_seq) => cx.outbox.send(RoomOutput::Gated { save_seq, item }),
        None => cx.send_gated(item),
    }

    for hook in cx.hooks.parked_names() {
        cx.announce_parked(Some(conn), &hook);
    }
}

/// Whether the ground is known wherever a new character may stand.
pub(crate) fn is_spawn_area_loaded(world: &World) -> bool {
    let is_known = |[x, z]: [f64; 2]| world.ground().footing(x, z) != Footing::Unknown;
    world.place().terrain.is_none() || spawn_points(world, 0).all(is_known)
}

/// Whether the ground is known wherever a character may get to when its inputs are replayed.
pub(super) fn is_ground_loaded_around(world: &World, character: EntityId) -> bool {
    let Some(character) = world.entities().get(character) else { return true };
    let [x, _, z] = character.state.metres();
    let offsets = [-REPLAY_REACH, REPLAY_REACH];
    let is_known = |dx, dz| world.ground().footing(x + dx, z + dz) != Footing::Unknown;
    offsets.into_iter().all(|dx| offsets.into_iter().all(|dz| is_known(dx, dz)))
}

fn spawn_position(world: &World, seats_taken: usize) -> [f64; 3] {
    for [x, z] in spawn_points(world, seats_taken) {
        if let Some(height) = world.ground().footing(x, z).height() {
            return [x, height, z];
        }
    }
    let [x, z] = world.place().spawn;
    [x, 0.0, z]
}

/// The middle of each cell of the spawn area, from the middle outwards, starting at the `first`.
fn spawn_points(world: &World, first: usize) -> impl Iterator<Item = [f64; 2]> {
    let [x, z] = world.place().spawn;
    // This gives 0.5, -0.5, 1.5, -1.5 and so on.
    let offset = |step: usize| {
        let distance = 0.5 + (step % SPAWN_SIDE / 2) as f64;
        if step.is_multiple_of(2) { distance } else { -distance }
    };
    let cells = first..first + SPAWN_SIDE * SPAWN_SIDE;
    cells.map(move |cell| [x + offset(cell), z + offset(cell / SPAWN_SIDE)])
}
