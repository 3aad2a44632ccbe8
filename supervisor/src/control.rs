//! A worker's line to the supervisor. It answers from its own loop, so an answer proves progress.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Deserialize;

use crate::death::Cause;

/// The longest that a worker with nothing to do sleeps before it looks for a ping.
pub(crate) const IDLE_WAIT: Duration = Duration::from_millis(50);

/// Ways to break a worker on purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fault {
    Panic,
    Error,
    Exit,
    Hang,
    BadMessage,
    CloseInbox,
    FailRespawn,
}

#[derive(Debug)]
pub(crate) enum Control {
    Ping,
    /// An intended stop of this generation of the worker.
    Stop(u64),
    Fault(Fault),
}

/// Why a worker's loop ends.
#[derive(Debug)]
pub(crate) enum End {
    /// It carries the token of the stop that was asked for.
    Stopped(u64),
    Failed(Cause, String),
}

impl End {
    pub(crate) fn error(error: impl ToString) -> Self {
        Self::Failed(Cause::Error, error.to_string())
    }
}

pub(crate) struct Heartbeat {
    inbox: Option<flume::Receiver<Control>>,
    answered: Arc<AtomicBool>,
}

#[inline(never)]
fn hang_on_purpose() -> ! {
    loop {
        std::thread::park();
    }
}

impl Heartbeat {
    pub(crate) fn new(inbox: flume::Receiver<Control>, answered: Arc<AtomicBool>) -> Self {
        Self { inbox: Some(inbox), answered }
    }

    /// Deals with whatever the supervisor has sent. `true` if there was a ping.
    pub(crate) fn answer(&mut self) -> Result<bool, End> {
        let mut was_pinged = false;
        while let Some(control) = self.inbox.as_ref().and_then(|inbox| inbox.try_recv().ok()) {
            was_pinged |= matches!(control, Control::Ping);
            self.handle(control)?;
        }
        Ok(was_pinged)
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
    pub(crate) fn accompany(
        mut self,
        name: &str,
        work: impl Future<Output = Result<Infallible, End>>,
    ) -> Result<Infallible, End> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .thread_name(name)
            .max_blocking_threads(crate::persister::CALLS_MAX)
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
            Control::Ping => self.answered.store(true, Ordering::Release),
            Control::Stop(token) => return Err(End::Stopped(token)),
            Control::Fault(Fault::Panic) => panic!("the fault `panic` was injected"),
            Control::Fault(Fault::Error) => {
                return Err(End::error("the fault `error` was injected"));
            }
            // No generation is 0, so this is a stop that no one asked for.
            Control::Fault(Fault::Exit) => return Err(End::Stopped(0)),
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
