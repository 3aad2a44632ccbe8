//! The job pool. Jobs run on threads of their own, so a stuck one costs a thread and nothing more.

use std::convert::Infallible;
use std::thread::JoinHandle;
use std::time::Duration;

use rooms::{CurrentWork, Job, JobFailure, JobResult, JobRunner};
use tokio::time::sleep;

use crate::blame;
use crate::death::{Cause, Death};
use crate::heartbeat::{End, Heartbeat};
use crate::instance::{Instance, JobsMessage, SimMessage};
use crate::threads::{SCRIPT_STACK_BYTES, WorkerKind};

/// A script's budget ends most overruns, but not a loop inside one built-in function. We count timer
/// ticks instead of reading the clock, so a frozen process loses only one second.
const STUCK_SECONDS: u32 = 10;
/// Stuck threads of one lane that still run. Beyond this, only a new process gets the cores back.
const STUCK_THREADS_MAX: usize = 2;
/// The `system` in the report of a death during a job.
const SYSTEM: &str = "terrain_job";

/// A thread that runs one job at a time. It ends once this is dropped and its job has returned.
struct Runner {
    jobs: flume::Sender<Job>,
    results: flume::Receiver<JobResult>,
    thread: JoinHandle<()>,
}

pub(super) fn run(instance: &Instance, heartbeat: Heartbeat) -> Result<Infallible, End> {
    // With two lanes, one slow job does not hold up all terrain.
    heartbeat.run_async(WorkerKind::Jobs, async {
        tokio::select! {
            end = lane(instance) => end,
            end = lane(instance) => end,
        }
    })
}

async fn lane(instance: &Instance) -> Result<Infallible, End> {
    let mut runner = Runner::start(instance)?;
    let mut stuck = Vec::new();
    loop {
        let job = match instance.jobs.receiver.recv_async().await.map_err(End::error)? {
            JobsMessage::Build(job) => job,
            JobsMessage::Free(garbage) => {
                tokio::task::spawn_blocking(|| drop(garbage));
                continue;
            }
        };
        let result = match runner.run(job.clone()).await {
            Some(result) => result,
            None => {
                let abandoned = std::mem::replace(&mut runner, Runner::start(instance)?);
                stuck.push(abandoned.thread);
                stuck.retain(|thread| !thread.is_finished());
                if stuck.len() > STUCK_THREADS_MAX {
                    let detail =
                        "terrain jobs keep getting stuck, and their threads cannot be ended";
                    let work = CurrentWork { room: job.room().cloned(), system: Some(SYSTEM) };
                    let death = Death::new(WorkerKind::Jobs, Cause::Error, detail).during(work);
                    instance.terminator.die(death);
                }
                job.fail(JobFailure::Stuck(format!("it ran for over {STUCK_SECONDS} s")))
            }
        };
        instance.sim.sender.send_async(SimMessage::Job(result)).await.map_err(End::error)?;
    }
}

impl Runner {
    fn start(instance: &Instance) -> Result<Self, End> {
        let (jobs, inbox) = flume::bounded::<Job>(1);
        let (done, results) = flume::bounded(1);
        let limits = instance.config.rooms.script;
        let thread = std::thread::Builder::new()
            .name(WorkerKind::Jobs.name().into())
            .stack_size(SCRIPT_STACK_BYTES)
            .spawn(move || {
                let mut runner = JobRunner::new(limits);
                for job in inbox {
                    let room = job.room().cloned();
                    let result = blame::during(room.as_ref(), SYSTEM, || runner.run(job));
                    if done.send(result).is_err() {
                        return;
                    }
                }
            });
        Ok(Self { jobs, results, thread: thread.map_err(End::error)? })
    }

    /// Returns `None` if the job is stuck.
    async fn run(&self, job: Job) -> Option<JobResult> {
        self.jobs.try_send(job).ok()?;
        let timeout = async {
            for _ in 0..STUCK_SECONDS {
                sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::select! {
            result = self.results.recv_async() => result.ok(),
            () = timeout => None,
        }
    }
}
