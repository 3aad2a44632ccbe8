//! One connection to one server, driven by the thread that uses it.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::Severity;
use tokio_postgres::{AsyncMessage, Client, SimpleQueryMessage};

use super::url::Target;
use crate::StoreError;

/// It also covers a server that accepts the connection and then says nothing.
pub(super) const CONNECT_PATIENCE: Duration = Duration::from_secs(3);

/// A runtime with no thread of its own, which may be dropped inside another.
struct Driver(Option<Runtime>);

/// Why the server gave no result.
pub(super) enum Failure {
    Silent(Duration),
    Error(StoreError),
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Silent(time) => {
                Self::Unavailable(format!("no answer in {} ms", time.as_millis()))
            }
            Failure::Error(error) => error,
        }
    }
}

impl Driver {
    fn run<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Failure> {
        let runtime = self.0.as_ref().expect("only dropping takes the runtime");
        match runtime.block_on(async { tokio::time::timeout(patience, work).await }) {
            Ok(result) => result.map_err(|error| Failure::Error(error.into())),
            Err(_) => Err(Failure::Silent(patience)),
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

pub(super) struct Connection {
    /// Its index among the target's servers.
    pub(super) server: usize,
    pub(super) takes_writes: bool,
    client: Client,
    last_warning: Arc<Mutex<Option<String>>>,
    driver: Driver,
}

impl Connection {
    pub(super) fn open(target: &Target, server: usize) -> Result<Self, StoreError> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let driver =
            Driver(Some(runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?));
        let config = &target.servers[server].config;
        let patience = config.get_connect_timeout().copied().unwrap_or(CONNECT_PATIENCE);
        let last_warning = Arc::new(Mutex::new(None));
        let warning = last_warning.clone();
        let (client, answer) = driver.run(patience, async {
            let (client, mut socket) = config.connect(target.tls.clone()).await?;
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
            let answer = client.simple_query("SHOW transaction_read_only").await?;
            Ok((client, answer))
        })?;
        let takes_writes = answer.iter().any(
            |message| matches!(message, SimpleQueryMessage::Row(row) if row.get(0) == Some("off")),
        );
        Ok(Self { server, takes_writes, client, last_warning, driver })
    }

    pub(super) fn run<T>(
        &self,
        patience: Duration,
        work: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, Failure> {
        self.last_warning.lock().take();
        self.driver.run(patience, work(&self.client))
    }

    /// What the server warned of during the last `run`.
    pub(super) fn last_warning(&self) -> Option<String> {
        self.last_warning.lock().clone()
    }
}
