//! Turns whatever a script has thrown into a [`Failure`] that names the game's file and line.

use rquickjs::convert::Coerced;
use rquickjs::{Ctx, FromJs, Value};
use rules::Refusal;

use crate::failure::Failure;

/// The name under which the engine's own JavaScript shows in stacks.
pub(super) const PRELUDE: &str = "roomd:prelude";
const OUT_OF_MEMORY: &str = "out of memory: the room's scripts use more than script.memory_bytes";

pub(super) fn read_exception<'js>(ctx: &Ctx<'js>, thrown: &Value<'js>) -> Failure {
    let property = |key: &str| read_text(thrown.as_object()?.get(key).ok()?).ok();
    let shown = Coerced::<rquickjs::String<'js>>::from_js(ctx, thrown.clone());
    let mut failure = match shown.and_then(|shown| read_text(shown.0)) {
        Ok(message) => Failure::new(message),
        Err(_) => Failure::new("a value that cannot be shown was thrown"),
    };

    if let Some(code) = property("refusalCode") {
        let refusal = Refusal::new(&code, property("message").unwrap_or_default());
        failure = failure.refused(refusal);
    } else if thrown.is_null() {
        // With a full heap QuickJS cannot make the error, and throws `null`.
        failure = failure.overran(format!("{OUT_OF_MEMORY}, or one threw `null`"));
    } else if failure.message == "InternalError: out of memory" {
        failure = failure.overran(OUT_OF_MEMORY.into());
    }

    let stack = property("stack").unwrap_or_default();
    let frames = stack.lines().map(str::trim);
    let game_frames: Vec<_> = frames.filter(|frame| locate(frame).is_some()).collect();
    match game_frames.first().and_then(|frame| locate(frame)) {
        Some((file, line)) => failure.at(file, line, game_frames.join("\n")),
        None => failure,
    }
}

/// QuickJS writes half a surrogate pair as three bytes that are not UTF-8. They become one U+FFFD.
fn read_text(text: rquickjs::String<'_>) -> rquickjs::Result<String> {
    const SURROGATE_START: u8 = 0xed;
    let mut read = String::new();
    for chunk in text.to_cstring()?.as_bytes().utf8_chunks() {
        read.push_str(chunk.valid());
        if chunk.invalid().starts_with(&[SURROGATE_START]) {
            read.push(char::REPLACEMENT_CHARACTER);
        }
    }
    Ok(read)
}

/// The file and the line of `at name (file:line:column)` or `at file:line:column`, if they are the
/// game's.
fn locate(frame: &str) -> Option<(&str, u32)> {
    let mut location = frame.strip_prefix("at ")?;
    if let Some(call) = location.strip_suffix(')')
        && let Some((_name, in_brackets)) = call.split_once(" (")
    {
        location = in_brackets;
    }
    let (location, _column) = location.rsplit_once(':')?;
    let (file, line) = location.rsplit_once(':')?;
    if matches!(file, PRELUDE | "<input>") {
        return None;
    }
    Some((file, line.parse().ok()?))
}
