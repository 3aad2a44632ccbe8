//! What roomd asks of a Docker engine: to start, watch, signal and remove containers.

use std::time::Duration;

use hyper::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::api::{Api, EngineError, escaped};
use super::streams::{Attachment, EventReader};

/// Marks each container with the edge that started it.
pub(crate) const EDGE_LABEL: &str = "roomd.edge";
const DEFAULT_ADDRESS: &str = "unix:///var/run/docker.sock";
/// The exit code of a container that got SIGKILL.
const KILLED: i64 = 137;
/// The engine may learn of an out-of-memory kill just after the exit that it caused.
const OOM_EVENT_TIMEOUT: Duration = Duration::from_millis(100);
const SWEEP_INTERVAL: Duration = Duration::from_millis(500);
/// How long a sweep keeps trying once its grace period is over.
const SWEEP_TIMEOUT: Duration = Duration::from_secs(60);

/// How a container ended.
pub(crate) struct ContainerExit {
    pub code: i64,
    pub is_out_of_memory: bool,
}

impl ContainerExit {
    pub(crate) fn is_crash(&self) -> bool {
        // An engine gives an end by a signal as 128 and the signal's number.
        let signal = i32::try_from(self.code - 128).ok();
        crate::launch::is_crash(signal, self.is_out_of_memory)
    }

    /// Completes the sentence "the instance …".
    pub(crate) fn describe(&self) -> String {
        match self.code {
            KILLED if self.is_out_of_memory => "ran out of memory, and was killed".into(),
            KILLED => "was killed by SIGKILL".into(),
            code => format!("exited with code {code}"),
        }
    }
}

/// A Docker engine.
#[derive(Clone)]
pub struct Engine(Api);

/// The query that narrows a list to the items whose `key` has this value.
fn filter(key: &str, value: &str) -> String {
    format!("filters={}", escaped(&json!({key: [value]}).to_string()))
}

impl Engine {
    /// Connects to `DOCKER_HOST`, or to the usual socket.
    pub async fn connect() -> Result<Self, EngineError> {
        let address = match std::env::var("DOCKER_HOST") {
            Ok(address) if !address.is_empty() => address,
            _ => DEFAULT_ADDRESS.into(),
        };
        let Some(socket) = address.strip_prefix("unix://") else {
            return Err(EngineError::NotLocal(address));
        };
        match Api::connect(socket).await {
            Ok(api) => Ok(Self(api)),
            Err(error) => Err(EngineError::Absent { address, cause: error.to_string() }),
        }
    }

    /// Checks that the engine has an image. Nothing is pulled, because that needs the credentials
    /// that the `docker` command keeps.
    pub async fn require_image(&self, image: &str) -> Result<(), EngineError> {
        match self.0.call(Method::GET, &format!("/images/{}/json", escaped(image)), None).await {
            Ok(_) => Ok(()),
            Err(EngineError::Refused { status: StatusCode::NOT_FOUND, .. }) => {
                Err(EngineError::NoImage(image.into()))
            }
            Err(error) => Err(error),
        }
    }

    /// Creates a container and starts it. It attaches in between, so that no output is missed.
    pub(crate) async fn start(&self, name: &str, spec: &Value) -> Result<Attachment, EngineError> {
        let name = escaped(name);
        self.0.call(Method::POST, &format!("/containers/create?name={name}"), Some(spec)).await?;
        let attach = format!("/containers/{name}/attach?stream=1&stdin=1&stdout=1&stderr=1");
        let connection = self.0.upgrade(&attach).await?;
        self.0.call(Method::POST, &format!("/containers/{name}/start"), None).await?;
        Ok(connection.into())
    }

    /// Waits for a container's exit. It reads the engine's events, because a container that removes
    /// itself cannot be inspected.
    pub(crate) async fn wait(&self, name: &str) -> Result<ContainerExit, EngineError> {
        // Past events are asked for too, so that an exit that has come already is not missed.
        let path = format!("/events?since=1&{}", filter("container", name));
        let mut events = EventReader::new(self.0.stream(&path).await?);
        let mut is_out_of_memory = false;
        let code = loop {
            let event = events.next().await?;
            if event["Action"] == "oom" {
                is_out_of_memory = true;
            } else if event["Action"] == "die" {
                let code = event["Actor"]["Attributes"]["exitCode"].as_str().unwrap_or_default();
                break code.parse().unwrap_or(-1);
            }
        };

        if code == KILLED && !is_out_of_memory {
            let late_event = async {
                while events.next().await?["Action"] != "oom" {}
                Ok::<_, EngineError>(())
            };
            is_out_of_memory = matches!(timeout(OOM_EVENT_TIMEOUT, late_event).await, Ok(Ok(())));
        }
        Ok(ContainerExit { code, is_out_of_memory })
    }

    /// Sends a signal. That fails only if the container or the engine has ended, which `wait` reports.
    pub(crate) async fn signal(&self, name: &str, signal: &str) {
        let path = format!("/containers/{}/kill?signal={signal}", escaped(name));
        let _ = self.0.call(Method::POST, &path, None).await;
    }

    /// Removes a container in any state, if it is there.
    pub(crate) async fn remove(&self, name: &str) {
        let path = format!("/containers/{}?force=1&v=1", escaped(name));
        let _ = self.0.call(Method::DELETE, &path, None).await;
    }

    /// Gives the containers of an edge that has ended `grace` to drain, and removes the rest.
    pub async fn sweep(&self, edge: &str, grace: Duration) -> Result<(), EngineError> {
        let label = format!("{EDGE_LABEL}={edge}");
        let path = format!("/containers/json?all=1&{}", filter("label", &label));
        let start = Instant::now();
        while start.elapsed() < grace + SWEEP_TIMEOUT {
            // The wait comes first, because the engine may still be creating a container.
            sleep(SWEEP_INTERVAL).await;
            let Ok(Value::Array(containers)) = self.0.call(Method::GET, &path, None).await else {
                continue;
            };
            if containers.is_empty() {
                return Ok(());
            }
            if start.elapsed() >= grace {
                for id in containers.iter().filter_map(|container| container["Id"].as_str()) {
                    self.remove(id).await;
                }
            }
        }
        Err(EngineError::Failed(format!("containers labelled {label} may be left")))
    }
}
