//! How a command fails: with one message on stderr, and an exit code.

use std::fmt::{self, Display};
use std::io::Write;
use std::process::ExitCode;

use link::exit;

/// Why a command failed.
#[derive(Debug)]
pub(crate) struct Failure {
    code: u8,
    message: String,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    /// Bad usage, settings or game.
    pub(crate) fn usage(message: impl Display) -> Self {
        Self { code: exit::USAGE, message: message.to_string() }
    }

    /// Several problems with the settings or the game, each on a line of its own.
    pub(crate) fn problems(problems: &[String]) -> Self {
        // The indent is as wide as the "error: " before the first line.
        Self::usage(problems.join("\n       "))
    }

    /// The command was sound, and did not work.
    pub(crate) fn failed(message: impl Display) -> Self {
        Self { code: exit::FAILED, message: message.to_string() }
    }

    /// A drain did not finish.
    pub(crate) fn undrained(message: impl Display) -> Self {
        Self { code: exit::DRAIN_TIMEOUT, message: message.to_string() }
    }

    /// Writes the message to stderr, and gives the exit code.
    pub(crate) fn report(self) -> ExitCode {
        let _ = writeln!(std::io::stderr(), "error: {}", self.message);
        self.code.into()
    }
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// Writes a line to stdout. A reader that has gone, such as `head`, ends the command quietly.
pub(crate) fn print(text: impl Display) {
    if writeln!(std::io::stdout(), "{text}").is_err() {
        std::process::exit(0);
    }
}
