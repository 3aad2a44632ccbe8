//! The `roomd` binary: its command line, its settings, and the wiring of the other crates.

#![allow(clippy::disallowed_methods, reason = "this crate does I/O")]

mod cli;
mod commands;
mod failure;
mod games;
mod settings;

use std::process::ExitCode;

use clap::Parser;

/// Tells apart builds of one version.
const ENGINE_HASH: &str = env!("ROOMD_ENGINE_HASH");

fn main() -> ExitCode {
    match commands::run(cli::Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
