//! Runs `onCall` or `onReply` for a delivery, and puts how that ended into an answer.

use link::mail::{Answer, Content};
use rules::Refusal;
use script::{Hook, HookKind};
use serde_json::Value;

use crate::context::Context;
use crate::hooks::{HookResult, Hooks, Lifecycle, SCRIPT_ERROR};

/// Gives `None` while the hook is parked, so that the delivery waits for a game that is mended.
pub(super) fn run(cx: &mut Context<'_>, content: &Content) -> Option<Answer> {
    match cx.hooks.lifecycle() {
        Lifecycle::Open { .. } => {}
        Lifecycle::Uncreated => return Some(creation_answer(cx.hooks)),
        Lifecycle::Closed { .. } => {
            return Some(Answer::failure(Answer::GONE, "closed", "the room is closed"));
        }
    }
    let (kind, hook) = match content {
        Content::Call { name, args, from } => {
            (HookKind::Call, Hook::Call { name, args: args.as_deref(), from: from.as_ref() })
        }
        Content::Reply { reply } => (HookKind::Reply, Hook::Reply { reply }),
    };
    if cx.hooks.must_wait(kind, cx.now) {
        return None;
    }
    Some(match cx.run_staged(hook) {
        HookResult::Returned(result) => Answer::success(&result.unwrap_or_default()),
        HookResult::Failed(refusal) => answer_of(&refusal),
        HookResult::NotRun => {
            let message = format!("this kind of room exports no {}", hook.id());
            Answer::failure(Answer::REJECTED, "unknown_call", &message)
        }
    })
}

/// How the room's `onCreate` has ended.
pub(crate) fn creation_answer(hooks: &Hooks) -> Answer {
    hooks.creation_refusal().map_or_else(|| Answer::success(&Value::Null), answer_of)
}

fn answer_of(Refusal { code, message }: &Refusal) -> Answer {
    let status = if code == SCRIPT_ERROR { Answer::FAILED } else { Answer::REJECTED };
    Answer::failure(status, code, message)
}
