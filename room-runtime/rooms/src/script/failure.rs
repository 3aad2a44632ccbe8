//! What went wrong in a script, and where.

use rquickjs::convert::Coerced;
use rquickjs::{Ctx, FromJs, Value};
use rules::Refusal;

use crate::game::ENTRY;

/// The name under which the engine's own JavaScript shows in stacks.
pub(super) const PRELUDE: &str = "roomd:prelude";
const TEXT_BYTES_MAX: usize = 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Cause {
    /// `room.reject`: an answer, not an error.
    Refused(Box<Refusal>),
    Threw,
    /// It ran out of time or memory.
    Overran,
}

#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) cause: Cause,
    pub(crate) message: String,
    pub(crate) file: String,
    /// 0 where no line is to blame.
    pub(crate) line: u32,
    pub(crate) stack: Option<String>,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            0 => write!(formatter, "{}: {}", self.file, self.message),
            line => write!(formatter, "{}:{line}: {}", self.file, self.message),
        }
    }
}

fn shortened(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(TEXT_BYTES_MAX));
    text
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

/// Reads `at name (file:line:column)` or `at file:line:column`.
fn locate(frame: &str) -> Option<(&str, u32)> {
    let frame = frame.trim().strip_prefix("at ")?;
    let place =
        frame.strip_suffix(')').and_then(|frame| Some(frame.split_once(" (")?.1)).unwrap_or(frame);
    let mut parts = place.rsplitn(3, ':').skip(1);
    let line = parts.next()?.parse().ok()?;
    parts.next().filter(|file| !matches!(*file, PRELUDE | "<input>")).map(|file| (file, line))
}

impl Failure {
    /// A failure of no particular line.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Threw,
            message: shortened(message.into()),
            file: ENTRY.into(),
            line: 0,
            stack: None,
        }
    }

    pub(super) fn from_thrown<'js>(ctx: &Ctx<'js>, thrown: &Value<'js>) -> Self {
        let text = |key: &str| read_text(thrown.as_object()?.get(key).ok()?).ok();
        let shown = Coerced::<rquickjs::String<'js>>::from_js(ctx, thrown.clone())
            .and_then(|shown| read_text(shown.0));
        let mut failure =
            Self::new(shown.unwrap_or_else(|_| "a value that cannot be shown was thrown".into()));

        if let Some(code) = text("refusalCode") {
            failure.cause =
                Cause::Refused(Refusal::new(&code, text("message").unwrap_or_default()).into());
        } else if thrown.is_null() || failure.message == "InternalError: out of memory" {
            // With a full heap QuickJS cannot make the error, and throws `null`.
            failure.cause = Cause::Overran;
            failure.message =
                "out of memory: the room's scripts use more than script.memory_bytes".into();
            failure.message.extend(thrown.is_null().then_some(", or one threw `null`"));
        }
        let stack = text("stack").unwrap_or_default();
        let frames: Vec<_> = stack.lines().filter(|frame| locate(frame).is_some()).collect();
        if let Some((file, line)) = frames.first().and_then(|frame| locate(frame)) {
            (failure.file, failure.line) = (shortened(file.into()), line);
            failure.stack = Some(shortened(
                frames.iter().map(|frame| frame.trim()).collect::<Vec<_>>().join("\n"),
            ));
        }
        failure
    }
}
