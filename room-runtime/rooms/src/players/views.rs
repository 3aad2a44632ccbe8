//! Each player's private view of the game. A connection is sent a view only when it has changed.

use link::worker::{Conn, Gated};
use rustc_hash::FxHashMap;
use script::{Failure, Hook, HookKind, read_output};
use serde_json::Value;

use super::seats::Seats;
use super::spectators::Spectators;
use crate::context::Context;
use crate::hooks::HookResult;

/// A view is sent whole at each change, and waits in the gate until then.
const VIEW_BYTES_MAX: usize = 256 * 1024;

/// Call `refresh` after any run of hooks, and `handle_detach` when a connection ends.
#[derive(Default)]
pub(super) struct Views {
    /// The last view that the game made for each connection, as JSON.
    last: FxHashMap<Conn, String>,
}

impl Views {
    /// Runs `view` for each connection, if anything has happened that could change one.
    pub(super) fn refresh(&mut self, cx: &mut Context<'_>, seats: &Seats, spectators: &Spectators) {
        if !cx.hooks.exports(HookKind::View) {
            return;
        }
        cx.hooks.sync_state(cx.now);
        if !cx.hooks.poll_views_changed() {
            return;
        }
        for seat in seats.iter() {
            let Some(conn) = seat.conn() else { continue };
            self.refresh_one(cx, conn, Hook::View { player: seat.player(), is_spectator: false });
        }
        // A `view` that expects only players might show a spectator some player's secrets.
        if cx.hooks.exports(HookKind::Spectate) {
            for (conn, player) in spectators.iter() {
                self.refresh_one(cx, conn, Hook::View { player, is_spectator: true });
            }
        }
    }

    fn refresh_one(&mut self, cx: &mut Context<'_>, conn: Conn, hook: Hook<'_>) {
        let HookResult::Returned(Some(json)) = cx.run_hook(hook) else { return };
        match self.handle_view(conn, json) {
            Ok(Some(view)) => cx.send_gated(Gated::View(conn, view)),
            Ok(None) => {}
            Err(problem) => {
                cx.hooks.report(hook.id(), Failure::new(problem), cx.now);
            }
        }
    }

    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.last.remove(&conn);
    }

    /// Returns the view to send, if it is new. A bad one is remembered too, so it is reported once.
    fn handle_view(&mut self, conn: Conn, json: String) -> Result<Option<Value>, String> {
        if self.last.get(&conn) == Some(&json) {
            return Ok(None);
        }
        let view = read_output("a view", &json, VIEW_BYTES_MAX);
        self.last.insert(conn, json);
        view.map(Some)
    }
}

#[cfg(test)]
mod tests {
    use link::worker::LinkId;
    use wire::ConnId;

    use super::*;

    const CONN: Conn = Conn { link: LinkId(1), id: ConnId(1) };

    #[test]
    fn a_view_is_sent_only_when_it_differs_from_the_last() {
        let mut views = Views::default();
        let sent = ["1", "1", "2", "1"].map(|json| views.handle_view(CONN, json.into()).unwrap());
        assert_eq!(sent, [Some(1.into()), None, Some(2.into()), Some(1.into())]);
    }

    #[test]
    fn a_view_that_is_too_big_is_reported_once() {
        let mut views = Views::default();
        let json = "1".repeat(VIEW_BYTES_MAX + 1);
        assert!(views.handle_view(CONN, json.clone()).is_err());
        assert_eq!(views.handle_view(CONN, json), Ok(None));
    }
}
