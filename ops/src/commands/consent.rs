//! Says what a command will destroy, and asks before it does.

use std::io::{IsTerminal, Write, stderr, stdin};

use crate::cli::Consent;
use crate::failure::{Failure, Result};

/// What a command does where there is no terminal to ask at, and no `--yes`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unattended {
    Refuses,
    /// For the commands that scripts have always run without the flag.
    Proceeds,
}

/// `loss` is one or more whole sentences.
pub(super) fn ask(consent: &Consent, unattended: Unattended, loss: &str) -> Result {
    let _ = writeln!(stderr(), "{loss}");
    if consent.yes {
        return Ok(());
    }
    if !stdin().is_terminal() {
        return match unattended {
            Unattended::Proceeds => Ok(()),
            Unattended::Refuses => {
                Err(Failure::usage("there is no terminal to ask at; pass --yes"))
            }
        };
    }
    let _ = write!(stderr(), "Go on? [y/N] ");
    let mut answer = String::new();
    stdin().read_line(&mut answer).map_err(Failure::failed)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::failed("nothing was changed")),
    }
}
