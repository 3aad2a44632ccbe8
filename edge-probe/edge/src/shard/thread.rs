//! A shard's thread, and the loops that connect it to its clock, its inbox and control.

use std::io;
use std::rc::Rc;
use std::sync::mpsc::sync_channel;
use std::time::Duration;

use fleet::ShardId;
use tokio::runtime::{Builder, LocalOptions, LocalRuntime};
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::batching;
use super::handle::{Job, ShardHandle};
use super::state::{Shard, ShardConfig};
use crate::control::ControlHandle;

/// How often deadlines and retries are looked at: while a socket waits, and otherwise.
const BUSY_TICK: Duration = Duration::from_millis(5);
const IDLE_TICK: Duration = Duration::from_millis(25);
/// The sessions that have changed in this time share a transaction.
const HISTORY_INTERVAL: Duration = Duration::from_millis(500);
/// After an edge's restart, all of its players are handed over within seconds.
const INBOX_JOBS_MAX: usize = 1024;

/// Starts the thread `shard-N`.
pub(crate) fn start(
    id: ShardId,
    config: ShardConfig,
    control: ControlHandle,
) -> io::Result<ShardHandle> {
    let (sender, inbox) = mpsc::channel(INBOX_JOBS_MAX);
    // A local runtime must be built on its own thread, which tells this one how that went.
    let (outcome_sender, outcome) = sync_channel(1);
    let thread = std::thread::Builder::new().name(format!("shard-{}", id.0));
    thread.spawn(move || match build_runtime() {
        Ok(runtime) => {
            let _ = outcome_sender.send(Ok(()));
            runtime.block_on(run(id, config, control, inbox));
            // A call to a dead store must not hold up the thread's end.
            runtime.shutdown_background();
        }
        Err(error) => {
            let _ = outcome_sender.send(Err(error));
        }
    })?;
    outcome.recv().map_err(io::Error::other)??;
    Ok(ShardHandle::new(sender))
}

fn build_runtime() -> io::Result<LocalRuntime> {
    let mut builder = Builder::new_current_thread();
    builder.enable_io().enable_time().on_thread_park(batching::delay_before_parking);
    builder.build_local(LocalOptions::default())
}

async fn run(
    id: ShardId,
    config: ShardConfig,
    control: ControlHandle,
    mut inbox: mpsc::Receiver<Job>,
) {
    let shard = Rc::new(Shard::new(config));
    batching::enable_on_this_thread(&shard);
    spawn_local(keep_time(shard.clone()));
    spawn_local(keep_history(shard.clone()));
    spawn_local(follow_fleet(shard.clone(), control.clone()));
    spawn_local(keep_reporting(shard.clone(), id, control));
    while let Some(job) = inbox.recv().await {
        job(&shard);
    }
}

async fn keep_time(shard: Rc<Shard>) {
    loop {
        shard.update(|_, _| {});
        let is_settled = shard.router().is_settled();
        sleep(if is_settled { IDLE_TICK } else { BUSY_TICK }).await;
    }
}

async fn keep_history(shard: Rc<Shard>) {
    loop {
        sleep(HISTORY_INTERVAL).await;
        while shard.write_history().await {}
    }
}

async fn follow_fleet(shard: Rc<Shard>, control: ControlHandle) {
    let mut views = control.subscribe();
    while views.changed().await.is_ok() {
        let view = views.borrow_and_update().clone();
        shard.update(|router, now| router.handle_view(&view, now));
    }
}

/// While control is busy, what there is to tell gathers in the router, for one next report.
async fn keep_reporting(shard: Rc<Shard>, id: ShardId, control: ControlHandle) {
    loop {
        let report = shard.next_report().await;
        let placements =
            control.call(move |control, now| control.handle_report(id, report, now)).await;
        shard.update(|router, now| router.handle_placements(placements, now));
    }
}
