//! What went wrong in a script, and where.

use std::fmt;

use rules::Refusal;
use serde::Deserialize;
use world::JobFailure;

use crate::files::{ENTRY, Files};
use crate::stack::game_frames;

/// A script chooses the text of its errors, and each goes into the log.
const TEXT_BYTES_MAX: usize = 1024;
pub(crate) const UNSHOWABLE: &str = "a value that cannot be shown was thrown";

/// How a call failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// The game called `room.reject`, which is an answer and not an error.
    Refused(Box<Refusal>),
    Threw,
    /// The call ran out of time or memory.
    Overran,
    /// The process that ran the game ended during this call, and took every room's game with it.
    EndedEngine,
    /// That process has ended, or does not start, and this call is not to blame.
    EngineLost,
}

/// A call that failed.
#[derive(Debug, Clone)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    pub file: String,
    /// This is 0 where no line is to blame.
    pub line: u32,
    pub stack: Option<String>,
}

/// What an engine can read of a value that a script has thrown.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Thrown {
    /// As `String` writes it.
    pub shown: String,
    pub message: Option<String>,
    /// `room.reject` sets this.
    pub refusal_code: Option<String>,
    pub stack: Option<String>,
}

impl Thrown {
    pub(crate) fn into_failure(self, files: &Files) -> Failure {
        let mut failure = Failure::new(self.shown);
        if let Some(code) = self.refusal_code {
            let refusal = Refusal::new(&code, self.message.unwrap_or_default());
            failure.cause = Cause::Refused(Box::new(refusal));
        }
        let frames = game_frames(&self.stack.unwrap_or_default(), files);
        // Where a package throws, its author's own call is the more useful line.
        if let Some(frame) = frames.iter().find(|frame| !frame.is_in_package()).or(frames.first()) {
            let lines: Vec<_> = frames.iter().map(ToString::to_string).collect();
            failure.file = truncated(frame.file().into());
            failure.line = frame.line();
            failure.stack = Some(truncated(lines.join("\n")));
        }
        failure
    }
}

fn truncated(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(TEXT_BYTES_MAX));
    text
}

impl Failure {
    /// A failure of no particular line.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Threw,
            message: truncated(message.into()),
            file: ENTRY.into(),
            line: 0,
            stack: None,
        }
    }

    /// A failure for which no script is to blame.
    pub(crate) fn of_engine(message: String) -> Self {
        Self { cause: Cause::EngineLost, ..Self::new(message) }
    }

    /// The same failure, blamed on the limit that `message` names.
    pub(crate) fn overran(self, message: String) -> Self {
        Self { cause: Cause::Overran, message, ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            _ if self.cause == Cause::EngineLost => formatter.write_str(&self.message),
            0 => write!(formatter, "{}: {}", self.file, self.message),
            line => write!(formatter, "{}:{line}: {}", self.file, self.message),
        }
    }
}

impl From<Failure> for JobFailure {
    fn from(failure: Failure) -> Self {
        match failure.cause {
            Cause::Overran | Cause::EndedEngine => Self::Stuck(failure.to_string()),
            Cause::Threw | Cause::Refused(_) | Cause::EngineLost => {
                Self::Error(failure.to_string())
            }
        }
    }
}
