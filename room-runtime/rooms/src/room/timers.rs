//! Runs the game's `onTimer` for the timers and the alarms that are due.

use std::sync::Arc;

use script::{Hook, HookKind};
use world::FailedTimer;

use super::effects::{Parts, settle};
use crate::context::Context;
use crate::hooks::{HookResult, SCRIPT_ERROR};

pub(super) fn fire_timers(parts: &mut Parts<'_>) {
    for name in &parts.cx.world.due_timers() {
        if must_wait(&mut parts.cx) {
            break;
        }
        if let Some(data) = &parts.cx.world.fire_timer(name) {
            run_timer(&mut parts.cx, name, data);
            settle(parts);
        }
    }
}

/// An alarm leaves the room in the save that has its effects, so it fires once.
pub(super) fn fire_alarms(parts: &mut Parts<'_>) {
    while parts.cx.hooks.lifecycle().is_open()
        && !must_wait(&mut parts.cx)
        && let Some((name, data)) = &parts.cx.world.fire_alarm()
    {
        run_timer(&mut parts.cx, name, data);
        parts.cx.saver.demand();
        settle(parts);
    }
}

/// Timers wait for a parked hook, so that they fire once the game is mended.
fn must_wait(cx: &mut Context<'_>) -> bool {
    cx.hooks.must_wait(HookKind::Timer, cx.now)
}

/// A hook that has failed may have done half of its work, so the same code does not get the timer again.
fn run_timer(cx: &mut Context<'_>, name: &str, data: &Arc<str>) {
    let result = cx.run_hook(Hook::Timer { name, data });
    if matches!(result, HookResult::Failed(refusal) if refusal.code == SCRIPT_ERROR) {
        let game_version = cx.room.game.version().into();
        cx.world.scheduler().keep_failed(name, FailedTimer { data: data.clone(), game_version });
    }
}
