//! What one action does: it edits the board or runs `onAction`, and then its answer goes to the gate.

use link::worker::{Conn, Gated};
use rules::{Author, Edit, Refusal};
use script::Hook;
use wire::{Action, ServerMessage, Tile};

use super::action_log::{Applied, Reply};
use super::audience::Audience;
use super::histories::Histories;
use super::seats::Seat;
use super::vantages::Extent;
use crate::context::Context;
use crate::hooks::HookResult;

/// Whether an action or a command is for the engine. The game never sees those.
pub(super) fn is_engines_own(name: &str) -> bool {
    name.starts_with("engine.")
}

/// An action that is refused leaves no trace.
pub(super) fn run(
    cx: &mut Context<'_>,
    seat: &Seat,
    author: Author,
    histories: &mut Histories,
    extent: Extent,
    action: &Action,
) -> Result<Applied, Refusal> {
    let player = seat.player();
    let name = action.name.as_str();
    let args = action.args.as_deref().map(|args| args.get());
    if !is_engines_own(name) {
        return match cx.run_staged(Hook::Action { player, name, args }) {
            HookResult::Returned(result) => Ok(Applied {
                result,
                is_private: cx.room.game.hides_actions(),
                ..Applied::default()
            }),
            HookResult::Failed(refusal) => Err(refusal),
            HookResult::NotRun => {
                Err(Refusal::new("unknown_action", format!("there is no action `{name}`")))
            }
        };
    }

    if Edit::is_named(name) && !seat.may_edit_board() {
        return Err(Refusal::new("forbidden", "this game does not let you edit the board"));
    }
    let mut edit = Edit::parse(name, args.unwrap_or("null"))?;
    // Ids can be guessed, so the answer must not tell what lies under the fog.
    if let Edit::Delete(ids) = &mut edit {
        ids.retain(|id| {
            cx.world.board().get(*id).is_some_and(|placed| extent.has_tile(&placed.tile, cx.world))
        });
    }
    let change = cx.world.edit_board(&edit, histories.of(player), author)?;
    histories.record(player, edit.reverts(), &change);
    Ok(Applied { change, ..Applied::default() })
}

/// `removed` are the tiles that the action has removed.
pub(super) fn send_answer(
    cx: &mut Context<'_>,
    audience: &Audience,
    conn: Conn,
    reply: Reply,
    removed: &[Tile],
) {
    cx.send_gated(Gated::Answered { conn, rejected: matches!(reply, Reply::Rejected { .. }) });
    match reply {
        Reply::Committed(commit) => {
            cx.metrics().actions_total.with_label_values(&["committed"]).inc();
            audience.send_commit(cx, conn, commit, removed);
        }
        Reply::CommittedInPrivate(commit) => {
            cx.metrics().actions_total.with_label_values(&["committed"]).inc();
            cx.send_gated(Gated::PrivateCommit(conn, commit));
        }
        Reply::Rejected { id, refusal: Refusal { code, message } } => {
            cx.metrics().actions_total.with_label_values(&["rejected"]).inc();
            cx.send_gated(Gated::Message(
                Some(conn),
                ServerMessage::Rejected { id, code, message },
            ));
        }
    }
}
