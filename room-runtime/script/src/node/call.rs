//! One call into the child: waiting for its frames, and stopping it when it is over a limit.
//!
//! A late script is first interrupted, which costs only its own call. If V8 cannot stop it, because it is
//! inside a built-in function, the child is killed. So is one that holds too much memory, or stands still.

#![expect(clippy::disallowed_methods, reason = "it waits for a real process, on real time")]

use std::time::{Duration, Instant};

use super::child::{Child, End, POLL_INTERVAL};
use super::frames::{Body, Frame, FromChild, ToChild};
use crate::engine::Allowance;
use crate::failure::{Cause, Failure};

/// The processor time in which an interrupted script must have stopped.
const INTERRUPT_GRACE: Duration = Duration::from_millis(200);
/// A child that neither runs nor wants to is stopped or blocked. We count polls instead of reading the
/// clock, so that a pause of the whole container blames no one.
const IDLE_POLLS_MAX: u32 = (600 / POLL_INTERVAL.as_millis()) as u32;
/// Node's own start may wait for a slow disk.
const STARTING_POLLS_MAX: u32 = (30_000 / POLL_INTERVAL.as_millis()) as u32;
/// A script that makes requests in a loop never lets a poll time out, so its time is looked at this often.
const FRAMES_PER_CHECK: u32 = 64;
/// Short calls may fill the memory too, so it is looked at this often.
const CALLS_PER_MEMORY_CHECK: u64 = 256;

const OUT_OF_MEMORY: &str = "out of memory: the scripts use more than script.node_memory_bytes";
const STOOD_STILL: &str = "it stood still, and was killed";

/// The clocks at some moment.
#[derive(Clone, Copy)]
struct Moment {
    wall: Instant,
    cpu: Duration,
}

/// Queue the call's frame, and then call `next_frame` until one ends the call.
pub(super) struct Call<'a> {
    child: &'a Child,
    allowance: Allowance,
    /// The clocks are first read when a call is seen to be long, so a short one never reads them.
    started: Option<Moment>,
    interrupted: Option<Moment>,
    frames: u32,
    idle_polls: u32,
}

impl<'a> Call<'a> {
    pub(super) fn new(child: &'a Child, allowance: Allowance) -> Self {
        Self { child, allowance, started: None, interrupted: None, frames: 0, idle_polls: 0 }
    }

    /// From here on no request is answered, and the call ends with [`FromChild::Interrupted`].
    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupted.is_some()
    }

    pub(super) fn next_frame(&mut self) -> Result<Frame, Failure> {
        loop {
            let polled = self.child.channel().poll();
            let Some(frame) = polled.map_err(|_| self.lose_ended())? else {
                self.child.progress().handle_waiting(true);
                self.check_waiting()?;
                continue;
            };
            self.frames += 1;
            self.idle_polls = 0;
            match frame.kind {
                FromChild::Ready => self.child.handle_ready(),
                // Each hook of a batch has its own time.
                FromChild::Step => self.started = None,
                _ if self.frames.is_multiple_of(FRAMES_PER_CHECK) => self.check_time()?,
                _ => {}
            }
            return Ok(frame);
        }
    }

    /// Call this when the child has answered.
    pub(super) fn finish(&self) -> Result<(), Failure> {
        if !self.child.count_call().is_multiple_of(CALLS_PER_MEMORY_CHECK) {
            return Ok(());
        }
        self.child.status().map_or(Ok(()), |status| self.check_memory(status.resident_bytes))
    }

    fn check_waiting(&mut self) -> Result<(), Failure> {
        if let Some(status) = self.child.status() {
            self.check_memory(status.resident_bytes)?;
            self.idle_polls = if status.is_runnable { 0 } else { self.idle_polls + 1 };
        }
        let polls_max = if self.child.is_ready() { IDLE_POLLS_MAX } else { STARTING_POLLS_MAX };
        if self.idle_polls > polls_max && !self.may_be_at_breakpoint() {
            // A script has no way to sleep, so this is not its doing.
            self.child.kill();
            self.child.note_end(STOOD_STILL);
            return Err(Failure::of_engine(format!("the Node process has ended: {STOOD_STILL}")));
        }
        if self.is_interrupted() {
            self.child.channel().queue(ToChild::Nudge, 0, &Body::default());
        }
        self.check_time()
    }

    fn check_time(&mut self) -> Result<(), Failure> {
        if !self.child.is_ready() || self.may_be_at_breakpoint() {
            return Ok(());
        }
        let limits = self.child.limits();
        let now =
            Moment { wall: Instant::now(), cpu: (limits.cpu_clock)() + self.child.cpu_time() };
        // The child's clock also counts the threads that compile and collect beside the script.
        let since = |then: Moment| (now.cpu - then.cpu).min(now.wall - then.wall);
        match self.interrupted {
            Some(interrupted) if since(interrupted) > INTERRUPT_GRACE => {
                let out_of_time = self.allowance.out_of_time(limits);
                return Err(self.kill(format!("{out_of_time}, and could not be stopped")));
            }
            Some(_) => {}
            None if since(*self.started.get_or_insert(now)) > self.allowance.time(limits) => {
                self.child.interrupt();
                self.interrupted = Some(now);
            }
            None => {}
        }
        Ok(())
    }

    fn check_memory(&self, resident_bytes: usize) -> Result<(), Failure> {
        if resident_bytes > self.child.options().memory_bytes {
            return Err(self.kill(OUT_OF_MEMORY.into()));
        }
        Ok(())
    }

    fn may_be_at_breakpoint(&self) -> bool {
        self.child.options().inspect_port.is_some()
    }

    fn kill(&self, message: String) -> Failure {
        self.child.kill();
        self.child.note_end(&message);
        Failure { cause: Cause::EndedEngine, ..Failure::new(message) }
    }

    /// The child has ended by itself, or by another's signal.
    fn lose_ended(&self) -> Failure {
        let End { has_crashed, description } = self.child.kill();
        if !self.child.is_ready() {
            return Failure::of_engine(format!(
                "script.engine is node, but it does not start: {description}"
            ));
        }
        if description.contains("out of memory") {
            return self.kill(OUT_OF_MEMORY.into());
        }
        if has_crashed {
            return self.kill(format!("the Node process has crashed: {description}"));
        }
        self.child.note_end(&description);
        Failure::of_engine(format!("the Node process has ended: {description}"))
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.child.progress().handle_waiting(false);
    }
}
