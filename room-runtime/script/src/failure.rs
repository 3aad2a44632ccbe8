//! What went wrong in a script, and where.

use std::fmt;

use rules::Refusal;
use world::JobFailure;

use crate::files::ENTRY;

/// A script chooses the text of its errors, and each goes into the log.
const TEXT_BYTES_MAX: usize = 1024;

/// How a call failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// The game called `room.reject`, which is an answer and not an error.
    Refused(Box<Refusal>),
    Threw,
    /// The call ran out of time or memory.
    Overran,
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

    /// The same failure, as the game's answer to a player.
    pub(crate) fn refused(self, refusal: Refusal) -> Self {
        Self { cause: Cause::Refused(Box::new(refusal)), ..self }
    }

    /// The same failure, blamed on the limit that `message` names.
    pub(crate) fn overran(self, message: String) -> Self {
        Self { cause: Cause::Overran, message, ..self }
    }

    /// The same failure, at a line of the game.
    pub(crate) fn at(self, file: &str, line: u32, stack: String) -> Self {
        Self { file: truncated(file.into()), line, stack: Some(truncated(stack)), ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(formatter, "{}: {}", self.file, self.message),
            line => write!(formatter, "{}:{line}: {}", self.file, self.message),
        }
    }
}

impl From<Failure> for JobFailure {
    fn from(failure: Failure) -> Self {
        match failure.cause {
            Cause::Overran => Self::Stuck(failure.to_string()),
            Cause::Threw | Cause::Refused(_) => Self::Error(failure.to_string()),
        }
    }
}
