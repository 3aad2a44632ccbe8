//! Whether an edge is alive, and whether it should be sent players. Both of its listeners tell.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::admission::Admission;
use crate::control::ControlHandle;
use crate::shard::Shards;

/// Why an edge should be sent no players.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NotReady {
    Starting,
    Draining,
    /// Instances are running, and the edge has a link to none.
    ShutOut,
    /// A shard does not answer, so its players would get no messages.
    Stuck,
}

impl NotReady {
    pub fn text(self) -> &'static str {
        match self {
            Self::Starting => "it is starting",
            Self::Draining => "it is draining",
            Self::Stuck => "one of its threads is stuck",
            Self::ShutOut => {
                "instances are running, and it has a link to none; its `link_failed` events say why"
            }
        }
    }
}

/// Its clones share their state.
#[derive(Clone)]
pub struct Readiness {
    control: ControlHandle,
    shards: Shards,
    admission: Arc<Admission>,
    has_started: Arc<AtomicBool>,
}

impl Readiness {
    pub(crate) fn new(control: ControlHandle, shards: Shards, admission: Arc<Admission>) -> Self {
        Self { control, shards, admission, has_started: Arc::default() }
    }

    pub(crate) fn mark_started(&self) {
        self.has_started.store(true, Ordering::Release);
    }

    pub async fn check(&self) -> Result<(), NotReady> {
        if !self.has_started.load(Ordering::Acquire) {
            return Err(NotReady::Starting);
        }
        if self.admission.is_draining() {
            return Err(NotReady::Draining);
        }
        if self.control.call(|control, _| control.fleet().is_shut_out()).await {
            return Err(NotReady::ShutOut);
        }
        if !self.is_live().await {
            return Err(NotReady::Stuck);
        }
        Ok(())
    }

    /// The answer of `/livez`. A yes proves that every thread that serves players runs.
    pub async fn livez(&self) -> Response {
        let is_live = self.is_live().await;
        (roomd_http::health_status(is_live), Json(json!({"live": is_live}))).into_response()
    }

    /// The answer of `/readyz`.
    pub async fn readyz(&self) -> Response {
        roomd_http::readiness(self.check().await.err().map(NotReady::text), json!({}))
    }

    async fn is_live(&self) -> bool {
        self.control.call(|_, _| {}).await;
        self.shards.ask_all(|_| {}).await.iter().all(Option::is_some)
    }
}
