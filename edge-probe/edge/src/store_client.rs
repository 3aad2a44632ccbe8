//! Calls to the store, which block, made from tasks that must not.

use std::sync::Arc;
use std::time::Duration;

use roomd_http::ApiError;
use store::{Store, StoreError};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

/// Calls for requests and for chores that may be under way at once. Each holds a thread.
const CALLS_MAX: usize = 32;
/// Whoever waits for such a call hears of an outage after this long.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct StoreClient {
    store: Store,
    turns: Arc<Semaphore>,
}

impl StoreClient {
    pub(crate) fn new(store: Store) -> Self {
        Self::with_turns(store, CALLS_MAX)
    }

    /// A client whose calls wait only for each other, with this many under way.
    pub(crate) fn with_turns(store: Store, turns: usize) -> Self {
        Self { store, turns: Arc::new(Semaphore::new(turns)) }
    }

    /// A call that failover depends on. It waits for no turn, and has no timeout.
    pub(crate) async fn call_now<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let store = self.store.clone();
        match spawn_blocking(move || call(&store)).await {
            Ok(result) => result,
            Err(error) => Err(StoreError::Unavailable(error.to_string())),
        }
    }

    /// A call on behalf of a request or a chore.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let in_turn = async {
            let turn = self.turns.clone().acquire_owned().await;
            // The turn lasts as long as the call holds its thread, even beyond the timeout.
            let call = move |store: &Store| {
                let result = call(store);
                drop(turn);
                result
            };
            self.call_now(call).await
        };
        let result = match timeout(CALL_TIMEOUT, in_turn).await {
            Ok(result) => result,
            Err(_) => Err(StoreError::Unavailable("it does not answer".into())),
        };
        result.map_err(|error| ApiError::unavailable(format!("the store is unavailable: {error}")))
    }

    /// A call that may be given up without harm.
    pub(crate) fn in_background(
        &self,
        call: impl FnOnce(&Store) -> Result<(), StoreError> + Send + 'static,
    ) {
        let client = self.clone();
        tokio::spawn(async move { client.ask(call).await });
    }
}
