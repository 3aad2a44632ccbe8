//! One module for each family of commands.

mod admin;
mod backup;
mod bots;
mod consent;
mod containers;
mod early_exit;
mod edge;
mod game;
mod init;
mod instance;
mod reload;
mod server;
mod test;
mod token;

use clap::CommandFactory;
use tokio::runtime::{Builder, Runtime};

use crate::cli::{Cli, Command};
use crate::failure::{Failure, Result, print};

pub(crate) fn run(command: Command) -> Result {
    match command {
        Command::Up(args) => edge::up(&args),
        Command::Edge(args) => edge::edge(&args),
        Command::Supervise(args) => instance::supervise(args),
        Command::Check(args) => game::check(&args),
        Command::Build(args) => game::build(&args),
        Command::Test(args) => test::run(&args),
        Command::Init(args) => init::run(&args),
        Command::Token(args) => token::print_token(&args),
        Command::Backup(args) => backup::back_up(&args),
        Command::Restore(args) => backup::restore(&args),
        Command::Bots(args) => bots::run(&args),
        Command::Probe { url } => block_on(admin::probe(&url)),
        Command::Sweep { edge, grace_ms } => containers::sweep(&edge, grace_ms),
        Command::Admin(command) => block_on(admin::run(command)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "roomd", &mut script);
            print(String::from_utf8_lossy(&script));
            Ok(())
        }
    }
}

/// A runtime on the calling thread. Its blocking threads have enough stack to load a game.
fn one_thread() -> Builder {
    let mut builder = Builder::new_current_thread();
    builder.thread_stack_size(supervisor::SCRIPT_STACK_BYTES).enable_all();
    builder
}

/// Runs a command on this thread alone.
fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = one_thread().build().map_err(Failure::failed)?;
    run_on(runtime, command)
}

fn run_on<T>(runtime: Runtime, command: impl Future<Output = T>) -> T {
    let result = runtime.block_on(command);
    // A call to a dead store must not hold up the exit.
    runtime.shutdown_background();
    result
}
