//! The job pool. Jobs run on threads of their own, so a stuck one costs a thread and nothing more.

use std::convert::Infallible;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use rooms::{Job, JobFailure, JobResult, JobRunner};
use tokio::time::sleep;

use crate::SCRIPT_STACK_BYTES;
use crate::control::{End, Heartbeat};
use crate::instance::{Chore, Instance, SimMessage};

/// A script's budget ends most overruns. This is for a loop inside one built-in function. Seconds
/// are counted, not measured, so a pause is one.
const STUCK_SECONDS: u32 = 10;
/// Stuck threads of one lane that still run. Beyond this, only a new process gets the cores back.
const STUCK_THREADS_MAX: usize = 2;

struct Runner {
    jobs: flume::Sender<Job>,
    results: flume::Receiver<JobResult>,
    thread: JoinHandle<()>,
}

pub(super) fn run(instance: &Arc<Instance>, heartbeat: Heartbeat) -> Result<Infallible, End> {
    heartbeat.accompany("jobs", async {
        tokio::select! {
            end = lane(instance) => end,
            end = lane(instance) => end,
        }
    })
}

async fn lane(instance: &Instance) -> Result<Infallible, End> {
    let (mut runner, mut stuck) = (Runner::start(instance)?, Vec::new());
    loop {
        let job = match instance.jobs.receiver.recv_async().await.map_err(End::error)? {
            Chore::Build(job) => job,
            Chore::Free(rubbish) => {
                tokio::task::spawn_blocking(|| drop(rubbish));
                continue;
            }
        };
        let result = match runner.run(job.clone()).await {
            Some(result) => result,
            None => {
                stuck.push(std::mem::replace(&mut runner, Runner::start(instance)?).thread);
                stuck.retain(|thread| !thread.is_finished());
                if stuck.len() > STUCK_THREADS_MAX {
                    return Err(End::error(
                        "terrain jobs keep getting stuck, and their threads cannot be ended",
                    ));
                }
                job.fail(JobFailure::Stuck(format!("it ran for over {STUCK_SECONDS} s")))
            }
        };
        instance.sim.sender.send_async(SimMessage::Job(result)).await.map_err(End::error)?;
    }
}

impl Runner {
    fn start(instance: &Instance) -> Result<Self, End> {
        let ((jobs, inbox), (done, results)) = (flume::bounded(1), flume::bounded(1));
        let limits = instance.config.rooms.script;
        let thread = std::thread::Builder::new()
            .name("jobs".into())
            .stack_size(SCRIPT_STACK_BYTES)
            .spawn(move || {
                let mut runner = JobRunner::new(limits);
                let _ = inbox.iter().try_for_each(|job| done.send(runner.run(job)).map_err(drop));
            });
        Ok(Self { jobs, results, thread: thread.map_err(End::error)? })
    }

    async fn run(&self, job: Job) -> Option<JobResult> {
        self.jobs.try_send(job).ok()?;
        let patience = async {
            for _ in 0..STUCK_SECONDS {
                sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::select! {
            result = self.results.recv_async() => result.ok(),
            () = patience => None,
        }
    }
}
