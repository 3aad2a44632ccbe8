//! The `roomd` binary: its command line, its settings, and the wiring of the other crates.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod cli;
mod commands;
mod failure;
mod games;
mod settings;
mod version;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match commands::run(cli::Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
