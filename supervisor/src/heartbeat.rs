//! A worker's line to the supervisor. It answers from its own loop, so an answer proves progress.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Deserialize;

use crate::death::Cause;
use crate::persister::CALLS_MAX;
use crate::threads::WorkerKind;

/// The longest that a worker with nothing to do sleeps before it looks for a ping.
pub(crate) const IDLE_WAIT: Duration = Duration::from_millis(50);

/// Ways in which an operator can break a worker on purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fault {
    Panic,
    Error,
    Exit,
    Hang,
    BadMessage,
    CloseInbox,
    /// The supervisor restarts the worker in a way that must fail.
    FailRespawn,
}

/// A message from the supervisor.
#[derive(Debug)]
pub(crate) enum Control {
    Ping,
    Stop,
    Fault(Fault),
}

/// Why a worker's loop ends.
#[derive(Debug)]
pub(crate) enum End {
    /// The supervisor asked it to stop.
    Stopped,
    /// The text is the `detail` of the death report.
    Failed(Cause, String),
}

impl End {
    pub(crate) fn error(error: impl ToString) -> Self {
        Self::Failed(Cause::Error, error.to_string())
    }
}

/// A worker calls `answer` at least every [`IDLE_WAIT`], or runs inside `run_async`. When a method
/// returns an [`End`], the worker must return it.
pub(crate) struct Heartbeat {
    /// Only the fault `close_inbox` takes it away.
    inbox: Option<flume::Receiver<Control>>,
    answered: Arc<AtomicBool>,
    was_pinged: bool,
}

/// This has a frame of its own, so that a stall's stack shows the fault for what it is.
#[inline(never)]
fn hang_on_purpose() -> ! {
    loop {
        std::thread::park();
    }
}

impl Heartbeat {
    pub(crate) fn new(inbox: flume::Receiver<Control>, answered: Arc<AtomicBool>) -> Self {
        Self { inbox: Some(inbox), answered, was_pinged: false }
    }

    /// Deals with whatever the supervisor has sent.
    pub(crate) fn answer(&mut self) -> Result<(), End> {
        while let Some(inbox) = &self.inbox
            && let Ok(control) = inbox.try_recv()
        {
            self.handle(control)?;
        }
        Ok(())
    }

    /// Whether a ping has been answered since the last call.
    pub(crate) fn poll_pinged(&mut self) -> bool {
        std::mem::take(&mut self.was_pinged)
    }

    /// Sends to another worker. Waiting for room in its inbox is not silence.
    pub(crate) fn send<T>(&mut self, inbox: &flume::Sender<T>, mut message: T) -> Result<(), End> {
        loop {
            match inbox.send_timeout(message, IDLE_WAIT) {
                Ok(()) => return Ok(()),
                Err(flume::SendTimeoutError::Timeout(unsent)) => message = unsent,
                Err(closed) => return Err(End::error(closed)),
            }
            self.answer()?;
        }
    }

    /// Runs an asynchronous worker on this thread, and answers between its steps.
    pub(crate) fn run_async(
        mut self,
        kind: WorkerKind,
        work: impl Future<Output = Result<Infallible, End>>,
    ) -> Result<Infallible, End> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .thread_name(kind.name())
            .max_blocking_threads(CALLS_MAX)
            .enable_all()
            .build();
        let runtime =
            runtime.map_err(|error| End::Failed(Cause::StartFailed, error.to_string()))?;
        let answering = async {
            while let Some(inbox) = &self.inbox {
                let control = inbox.recv_async().await.map_err(End::error)?;
                self.handle(control)?;
            }
            std::future::pending().await
        };
        let end = runtime.block_on(async {
            tokio::select! {
                end = answering => end,
                end = work => end,
            }
        });
        // A call to a dead store must not hold up the end.
        runtime.shutdown_background();
        end
    }

    fn handle(&mut self, control: Control) -> Result<(), End> {
        match control {
            Control::Ping => {
                self.answered.store(true, Ordering::Release);
                self.was_pinged = true;
            }
            Control::Stop => return Err(End::Stopped),
            Control::Fault(Fault::Panic) => panic!("the fault `panic` was injected"),
            Control::Fault(Fault::Error) => {
                return Err(End::error("the fault `error` was injected"));
            }
            Control::Fault(Fault::Exit) => {
                let detail = "it returned, though no one asked it to stop";
                return Err(End::Failed(Cause::Exit, detail.into()));
            }
            Control::Fault(Fault::Hang) => hang_on_purpose(),
            Control::Fault(Fault::CloseInbox) => self.inbox = None,
            Control::Fault(Fault::BadMessage | Fault::FailRespawn) => {
                return Err(End::Failed(
                    Cause::BadMessage,
                    format!("cannot understand the message {control:?}"),
                ));
            }
        }
        Ok(())
    }
}
