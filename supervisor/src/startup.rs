//! The supervisor's own thread: starts an instance, and waits for a reason to drain it.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use rooms::Game;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use crate::admin;
use crate::config::Config;
use crate::death::{Cause, Death};
use crate::instance::Instance;
use crate::lifecycle::{DrainReason, Supervisor};
use crate::threads::{SCRIPT_STACK_BYTES, Thread};

/// Runs an instance until it ends the process.
pub fn run(config: Config, game: Game) -> ! {
    let instance = Instance::new(config, game);
    // A reload runs the game's script on one of this runtime's blocking threads.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_name(Thread::Supervisor.name())
        .thread_stack_size(SCRIPT_STACK_BYTES)
        .enable_all()
        .build();
    let Err(error) = runtime.and_then(|runtime| runtime.block_on(supervise(instance.clone())));
    instance.terminator.die(Death::new(Thread::Supervisor, Cause::StartFailed, error))
}

async fn supervise(instance: Arc<Instance>) -> io::Result<Infallible> {
    // Handlers also override what PID 1 ignores by default, or what was inherited as ignored.
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // An instance reads its secrets only at its start, but a SIGHUP to all of roomd must not end it.
    let _hang_up = signal(SignalKind::hangup())?;
    let stdin_closed = watch_stdin(instance.config.drains_with_stdin)?;
    let admin_listener = TcpListener::from_std(instance.config.admin_listener.try_clone()?)?;

    let supervisor = Arc::new(Supervisor::start(instance.clone()));
    tokio::spawn(roomd_http::serve(admin_listener, admin::router(supervisor.clone())));
    tokio::spawn(supervisor.clone().watch_workers());
    tokio::spawn(supervisor.clone().watch_memory());
    let store = instance.config.store.clone();
    tokio::task::spawn_blocking(move || store.warm_up());
    tokio::spawn(supervisor.clone().announce_when_ready());

    let reason = tokio::select! {
        _ = terminate.recv() => DrainReason::Sigterm,
        _ = interrupt.recv() => DrainReason::Sigint,
        Ok(()) = stdin_closed => DrainReason::EdgeGone,
        () = instance.drain.requested() => DrainReason::Operator,
    };
    supervisor.drain(reason).await;
    instance.terminator.exit_drained()
}

/// The receiver gets a value when stdin closes. If that is not wanted, it gets an error at once.
fn watch_stdin(is_wanted: bool) -> io::Result<oneshot::Receiver<()>> {
    let (closed, receiver) = oneshot::channel();
    if is_wanted {
        std::thread::Builder::new().name("stdin".into()).spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            closed.send(())
        })?;
    }
    Ok(receiver)
}
