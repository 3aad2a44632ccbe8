//! One connection to one server, driven by the thread that uses it.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::Severity;
use tokio_postgres::{AsyncMessage, Client, SimpleQueryMessage};

use super::exchange::{Request, exchange};
use super::target::Target;
use crate::database::Row;
use crate::error::StoreError;

/// This leaves time to try the next server. It also covers a server that accepts the connection and
/// then says nothing.
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// A runtime with no thread of its own, which may be dropped inside another.
struct BlockingRuntime(Option<Runtime>);

/// Why the server gave no result.
pub(super) enum Failure {
    TimedOut(Duration),
    Error(StoreError),
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::TimedOut(timeout) => {
                Self::Unavailable(format!("no answer in {} ms", timeout.as_millis()))
            }
            Failure::Error(error) => error,
        }
    }
}

impl BlockingRuntime {
    fn new() -> Result<Self, StoreError> {
        match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => Ok(Self(Some(runtime))),
            Err(error) => Err(StoreError::Unavailable(error.to_string())),
        }
    }

    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("only dropping takes the runtime").block_on(work)
    }

    fn run<T>(
        &self,
        timeout: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Failure> {
        match self.block_on(async { tokio::time::timeout(timeout, work).await }) {
            Ok(result) => result.map_err(|error| Failure::Error(error.into())),
            Err(_) => Err(Failure::TimedOut(timeout)),
        }
    }
}

impl Drop for BlockingRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

pub(super) struct Connection {
    server: usize,
    takes_writes: bool,
    client: Client,
    last_warning: Arc<Mutex<Option<String>>>,
    runtime: BlockingRuntime,
}

impl Connection {
    pub(super) fn open(target: &Target, server: usize) -> Result<Self, StoreError> {
        let runtime = BlockingRuntime::new()?;
        let config = &target.servers[server].config;
        let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let last_warning = Arc::new(Mutex::new(None));
        let warning = last_warning.clone();
        let client = runtime.run(timeout, async {
            let (client, mut socket) = config.connect(target.tls.clone()).await?;
            // This task drives the socket whenever the runtime runs, which is during each call.
            tokio::spawn(async move {
                while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await
                {
                    if let AsyncMessage::Notice(notice) = message
                        && notice.parsed_severity() == Some(Severity::Warning)
                    {
                        *warning.lock() = Some(notice.message().to_owned());
                    }
                }
            });
            Ok(client)
        })?;
        let answer = runtime.run(timeout, client.simple_query("SHOW transaction_read_only"))?;
        let takes_writes = answer.iter().any(|message| match message {
            SimpleQueryMessage::Row(read_only) => read_only.get(0) == Some("off"),
            _ => false,
        });
        Ok(Self { server, takes_writes, client, last_warning, runtime })
    }

    /// The index of its server among the target's.
    pub(super) fn server(&self) -> usize {
        self.server
    }

    /// Whether its server was a primary when it connected.
    pub(super) fn takes_writes(&self) -> bool {
        self.takes_writes
    }

    /// One round trip. After a failure, `answers` has those that came before it.
    pub(super) fn exchange(
        &self,
        requests: &[Request<'_>],
        answers: &mut Vec<Vec<Row>>,
    ) -> Result<(), Failure> {
        *self.last_warning.lock() = None;
        self.runtime.block_on(exchange(&self.client, requests, answers))
    }

    /// What the server warned of during the last round trip.
    pub(super) fn last_warning(&self) -> Option<String> {
        self.last_warning.lock().clone()
    }
}
