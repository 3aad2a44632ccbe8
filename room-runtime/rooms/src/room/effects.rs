//! Carries out what hooks have asked of their room: events, sounds, mail, kicks and its close.

use link::worker::Conn;
use serde_json::Value;
use telemetry::events::RoomClosed;
use wire::ServerMessage;
use world::{Effect, Recipients};

use crate::context::Context;
use crate::mail::Mailbox;
use crate::phase::{Departure, Phase, PhaseEvent};
use crate::players::{Players, Sign};

/// Borrows of every part that an effect can reach.
pub(super) struct Parts<'a> {
    pub cx: Context<'a>,
    pub players: &'a mut Players,
    pub mailbox: &'a mut Mailbox,
    pub phase: &'a mut Phase,
}

/// Applies every effect that waits. A kick runs more hooks, but it frees a seat, so this ends.
pub(super) fn settle(parts: &mut Parts<'_>) {
    while !parts.cx.world.is_settled() {
        let effects = parts.cx.world.take_effects();
        apply_all(parts, effects);
    }
}

/// Settles what one connection's message has caused, and makes its player pay for the events.
pub(super) fn settle_for(parts: &mut Parts<'_>, conn: Conn) {
    let effects = parts.cx.world.take_effects();
    parts.players.charge_traffic(conn, effects.iter().map(shared_bytes).sum(), parts.cx.now);
    apply_all(parts, effects);
    settle(parts);
}

/// What an effect sends to each of the room's players.
fn shared_bytes(effect: &Effect) -> usize {
    match effect {
        Effect::Event { to: Recipients::Player(_), .. } => 0,
        Effect::Event { data, .. } => data.to_string().len(),
        Effect::Sound(id, sound) => sound.event_data(*id).to_string().len(),
        Effect::SoundStop(_)
        | Effect::ResetFog(_)
        | Effect::Kick { .. }
        | Effect::Mail(_)
        | Effect::Close(_) => 0,
    }
}

fn apply_all(parts: &mut Parts<'_>, effects: Vec<Effect>) {
    parts.cx.hooks.log_notes(parts.cx.world, parts.cx.now);
    for effect in effects {
        apply(parts, effect);
    }
}

fn apply(parts: &mut Parts<'_>, effect: Effect) {
    let Parts { cx, players, mailbox, .. } = parts;
    match effect {
        Effect::Event { to, name, data, cosmetic } => {
            let event = ServerMessage::Event { name, data };
            match to {
                Recipients::Everyone => cx.send_event(None, event, cosmetic),
                Recipients::Player(player) => {
                    for conn in players.conns_of(&player) {
                        cx.send_event(Some(conn), event.clone(), cosmetic);
                    }
                }
                Recipients::Witnesses(from) => {
                    players.send_sign(cx, Sign::Event { from, event, is_cosmetic: cosmetic });
                }
            }
        }
        Effect::Sound(id, sound) => players.send_sign(cx, Sign::Sound(id, sound)),
        Effect::SoundStop(id) => players.send_sign(cx, Sign::SoundStop(id)),
        Effect::ResetFog(team) => players.reset_fog(cx, &team),
        Effect::Mail(message) => {
            mailbox.add_sent(message);
            cx.saver.demand();
        }
        Effect::Kick { player, reason } => players.kick(cx, &player, reason),
        Effect::Close(result) => close(parts, result),
    }
}

fn close(Parts { cx, players, mailbox, phase }: &mut Parts<'_>, result: Value) {
    if cx.hooks.lifecycle().is_closed() {
        return;
    }
    cx.hooks.close();
    cx.saver.add_fact(cx.room.log.draft(RoomClosed { result: result.clone() }));
    let unix_ms = cx.world.unix_ms();
    for message in cx.world.mailer().compose_results(&result.to_string(), unix_ms) {
        mailbox.add_sent(message);
    }
    // Players see how it ended before their sockets close.
    if phase.has_saves_left() {
        players.refresh_views(cx);
    }
    players.handle_closed(cx, result);
    phase.handle(PhaseEvent::AskedToLeave(Departure::Closed));
}
