//! The calls to a Docker engine. It must be on this machine, because instances share its network.

use std::collections::HashMap;
use std::time::Duration;

use bollard::Docker;
use bollard::container::AttachContainerResults;
use bollard::errors::Error;
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{
    AttachContainerOptions, CreateContainerOptions, EventsOptions, KillContainerOptions,
    ListContainersOptions, RemoveContainerOptions,
};
use futures_util::StreamExt;
use tokio::time::{Instant, sleep, timeout};

/// Marks each container with the edge that started it.
pub(super) const EDGE_LABEL: &str = "roomd.edge";
const DEFAULT_ADDRESS: &str = "unix:///var/run/docker.sock";
const CALL_PATIENCE_SECONDS: u64 = 30;
const KILLED: i64 = 137;
/// The engine may learn of an out-of-memory kill just after the exit that it caused.
const OOM_PATIENCE: Duration = Duration::from_millis(100);
const SWEEP_INTERVAL: Duration = Duration::from_millis(500);
/// How long a sweep keeps trying once its grace is over.
const SWEEP_PATIENCE: Duration = Duration::from_secs(60);

/// The engine did not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("DOCKER_HOST must be a unix:// socket on this machine, but is `{0}`")]
    NotLocal(String),
    #[error("no Docker engine answers at {address} ({cause}); start one, or set DOCKER_HOST")]
    Absent { address: String, cause: String },
    #[error("the Docker engine has no image `{0}`; build it or pull it first")]
    NoImage(String),
    #[error("{0}")]
    Failed(String),
}

impl From<Error> for EngineError {
    fn from(error: Error) -> Self {
        Self::Failed(explain(&error))
    }
}

/// The client's own messages leave out the one that matters, such as "Permission denied".
fn explain(error: &Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |one| one.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// How a container ended.
pub(super) struct Ending {
    pub(super) code: i64,
    is_out_of_memory: bool,
}

impl Ending {
    /// Completes "the instance …".
    pub(super) fn describe(&self) -> String {
        match self.code {
            KILLED if self.is_out_of_memory => "ran out of memory, and was killed".into(),
            KILLED => "was killed by SIGKILL".into(),
            code => format!("exited with code {code}"),
        }
    }
}

/// A Docker engine.
#[derive(Clone)]
pub struct Engine(Docker);

fn filter(key: &str, value: String) -> Option<HashMap<String, Vec<String>>> {
    Some([(key.into(), vec![value])].into())
}

impl Engine {
    /// Connects to `DOCKER_HOST`, or to the usual socket, and agrees on an API version.
    pub async fn connect() -> Result<Self, EngineError> {
        let given = std::env::var("DOCKER_HOST").ok().filter(|address| !address.is_empty());
        let address = given.unwrap_or(DEFAULT_ADDRESS.into());
        if !address.starts_with("unix://") {
            return Err(EngineError::NotLocal(address));
        }
        let absent =
            |error| EngineError::Absent { address: address.clone(), cause: explain(&error) };
        let docker = Docker::connect_with_unix(
            &address,
            CALL_PATIENCE_SECONDS,
            bollard::API_DEFAULT_VERSION,
        );
        docker.map_err(absent)?.negotiate_version().await.map(Self).map_err(absent)
    }

    /// Nothing is pulled: that needs the credentials that the `docker` command keeps.
    pub async fn require_image(&self, image: &str) -> Result<(), EngineError> {
        match self.0.inspect_image(image).await {
            Err(Error::DockerResponseServerError { status_code: 404, .. }) => {
                Err(EngineError::NoImage(image.into()))
            }
            found => Ok(found.map(drop)?),
        }
    }

    /// Attaches before the start, so that no output is missed.
    pub(super) async fn start(
        &self,
        name: &str,
        body: ContainerCreateBody,
    ) -> Result<AttachContainerResults, EngineError> {
        let named = CreateContainerOptions { name: Some(name.into()), ..Default::default() };
        let (stream, stdin, stdout, stderr) = (true, true, true, true);
        let all = AttachContainerOptions { stream, stdin, stdout, stderr, ..Default::default() };
        self.0.create_container(Some(named), body).await?;
        let attached = self.0.attach_container(name, Some(all)).await?;
        self.0.start_container(name, None).await?;
        Ok(attached)
    }

    /// Reads the engine's events, because a container that removes itself cannot be inspected.
    pub(super) async fn await_end(&self, name: &str) -> Result<Ending, EngineError> {
        // From the beginning of time, so that an end that has come already is not missed.
        let (since, filters) = (Some("1".into()), filter("container", name.into()));
        let mut events = self.0.events(Some(EventsOptions { since, filters, until: None }));
        let mut is_out_of_memory = false;
        let code = loop {
            let stopped = || EngineError::Failed("the Docker engine has stopped".into());
            let event = events.next().await.ok_or_else(stopped)??;
            is_out_of_memory |= event.action.as_deref() == Some("oom");
            if event.action.as_deref() == Some("die") {
                let attributes = event.actor.and_then(|actor| actor.attributes).unwrap_or_default();
                break attributes.get("exitCode").and_then(|code| code.parse().ok()).unwrap_or(-1);
            }
        };
        if code == KILLED && !is_out_of_memory {
            let late = events
                .any(async |event| event.is_ok_and(|event| event.action.as_deref() == Some("oom")));
            is_out_of_memory = timeout(OOM_PATIENCE, late).await == Ok(true);
        }
        Ok(Ending { code, is_out_of_memory })
    }

    /// It fails only if the container or the engine has ended, which `await_end` reports.
    pub(super) async fn signal(&self, name: &str, signal: &str) {
        let _ =
            self.0.kill_container(name, Some(KillContainerOptions { signal: signal.into() })).await;
    }

    /// Removes a container in any state, if it is there.
    pub(super) async fn remove(&self, name: &str) {
        let options = RemoveContainerOptions { force: true, v: true, link: false };
        let _ = self.0.remove_container(name, Some(options)).await;
    }

    /// Gives the containers of an edge that has ended `grace` to drain, and removes the rest.
    pub async fn sweep(&self, edge: &str, grace: Duration) -> Result<(), EngineError> {
        let (start, filters) = (Instant::now(), filter("label", format!("{EDGE_LABEL}={edge}")));
        let options = ListContainersOptions { all: true, filters, ..Default::default() };
        while start.elapsed() < grace + SWEEP_PATIENCE {
            // First, because the engine may still be making one that the edge asked for.
            sleep(SWEEP_INTERVAL).await;
            match self.0.list_containers(Some(options.clone())).await {
                Ok(left) if left.is_empty() => return Ok(()),
                Ok(left) if start.elapsed() >= grace => {
                    for id in left.into_iter().filter_map(|container| container.id) {
                        self.remove(&id).await;
                    }
                }
                Ok(_) | Err(_) => {}
            }
        }
        Err(EngineError::Failed(format!("containers labelled {EDGE_LABEL}={edge} may be left")))
    }
}
