//! Runs instances as containers.
//!
//! They share this machine's network and listen on loopback, as child processes do. So they reach
//! the store at the edge's own address for it, and no one else reaches them.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bollard::container::{AttachContainerResults, LogOutput};
use bollard::models::{ContainerCreateBody, HealthConfig, HostConfig, Mount, MountType};
use futures_util::{Stream, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use crate::engine::{EDGE_LABEL, Ending, Engine, EngineError};
use crate::launch::{LINE_BYTES_MAX, Launch, Launcher, Output, Signal};
use fleet::Exit;

/// A dead container's output ends at once, unless the engine is in trouble.
const OUTPUT_PATIENCE: Duration = Duration::from_millis(250);
const COMMAND_PATIENCE: Duration = Duration::from_secs(60);

/// A file or a folder of this machine, which containers see at the same path.
pub struct SharedPath {
    pub path: String,
    pub is_writable: bool,
}

/// Starts containers of an image whose entry point is `roomd`.
pub struct ContainerLauncher {
    pub engine: Engine,
    /// Looked up at each start, so a rollout runs whatever has the name by then.
    pub image: String,
    /// Names this edge on its containers, for [`Engine::sweep`].
    pub edge: String,
    pub args: Vec<String>,
    /// Settings travel here, because anyone on the machine can read a process's arguments.
    pub env: Vec<(String, String)>,
    pub shared: Vec<SharedPath>,
    /// `UID:GID`, in place of the image's own user.
    pub user: Option<String>,
    /// Thousandths of a core. 0 is no limit.
    pub cpu_millis: u64,
    /// 0 is no limit.
    pub memory_bytes: u64,
}

impl Launcher for ContainerLauncher {
    fn run(self: Arc<Self>, launch: Launch) -> Pin<Box<dyn Future<Output = Exit> + Send>> {
        Box::pin(async move {
            let name = format!("roomd-{}", launch.id);
            match self.run_instance(&name, launch).await {
                Ok(end) => Exit { code: Some(end.code), detail: end.describe(), report: None },
                Err(error) => {
                    self.engine.remove(&name).await;
                    let detail = format!("could not be run as {}: {error}", self.image);
                    Exit { code: None, detail, report: None }
                }
            }
        })
    }
}

impl ContainerLauncher {
    /// Runs one short `roomd` command in the image, and gives what it prints.
    pub async fn ask(&self, args: Vec<String>) -> Result<String, EngineError> {
        let name = format!("roomd-{}", wire::random_token());
        let run = async {
            let mut attached = self.engine.start(&name, self.describe(args, [])).await?;
            let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
            while let Some(piece) = attached.output.next().await.transpose()? {
                let is_error = matches!(piece, LogOutput::StdErr { .. });
                let text = if is_error { &mut stderr } else { &mut stdout };
                text.extend(piece.as_ref().iter().take(LINE_BYTES_MAX - text.len()));
            }
            let (end, complaint) =
                (self.engine.await_end(&name).await?, String::from_utf8_lossy(&stderr));
            match end.code {
                0 => Ok(String::from_utf8_lossy(&stdout).into()),
                _ => {
                    Err(EngineError::Failed(format!("it {}: {}", end.describe(), complaint.trim())))
                }
            }
        };
        let answer = timeout(COMMAND_PATIENCE, run).await;
        self.engine.remove(&name).await;
        answer.unwrap_or_else(|_| Err(EngineError::Failed("it did not end in time".into())))
    }

    async fn run_instance(
        &self,
        name: &str,
        Launch { id, deployment, mut signals, output }: Launch,
    ) -> Result<Ending, EngineError> {
        let args = self.args.iter().cloned().chain([format!("--launched-as={id}")]).collect();
        let env = [
            format!("ROOMD__INSTANCE__DEPLOYMENT={deployment}"),
            format!("ROOMD__INSTANCE__NAME={name}"),
        ];
        // The instance drains when its stdin closes, which it does even if the edge is killed.
        let AttachContainerResults { output: pieces, input: mut lifeline } =
            self.engine.start(name, self.describe(args, env)).await?;
        let reader = tokio::spawn(pass_on(pieces, output));

        let obey = async {
            while let Some(wish) = signals.recv().await {
                let signal = if wish == Signal::Kill { "SIGKILL" } else { "SIGTERM" };
                self.engine.signal(name, signal).await;
                // PID 1 ignores a SIGTERM that comes before its handler is in place.
                let _ = lifeline.shutdown().await;
            }
            std::future::pending().await
        };
        let ending = tokio::select! {
            ending = self.engine.await_end(name) => ending,
            never = obey => never,
        };
        let _ = timeout(OUTPUT_PATIENCE, reader).await;
        ending
    }

    fn describe(
        &self,
        args: Vec<String>,
        env: impl IntoIterator<Item = String>,
    ) -> ContainerCreateBody {
        let limit = |value: u64| Some(value as i64).filter(|value| *value > 0);
        let mount = |shared: &SharedPath| Mount {
            typ: Some(MountType::BIND),
            source: Some(shared.path.clone()),
            target: Some(shared.path.clone()),
            read_only: Some(!shared.is_writable),
            ..Default::default()
        };
        let host_config = HostConfig {
            auto_remove: Some(true),
            network_mode: Some("host".into()),
            readonly_rootfs: Some(true),
            cap_drop: Some(vec!["ALL".into()]),
            security_opt: Some(vec!["no-new-privileges".into()]),
            mounts: Some(self.shared.iter().map(mount).collect()),
            nano_cpus: limit(self.cpu_millis * 1_000_000),
            memory: limit(self.memory_bytes),
            // With swap, an instance at its limit would crawl instead of dying.
            memory_swap: limit(self.memory_bytes),
            ..Default::default()
        };
        let settings = self.env.iter().map(|(name, value)| format!("{name}={value}"));
        ContainerCreateBody {
            image: Some(self.image.clone()),
            cmd: Some(args),
            env: Some(settings.chain(env).collect()),
            user: self.user.clone(),
            labels: Some([(EDGE_LABEL.into(), self.edge.clone())].into()),
            // The edge probes for itself, and the image's check would knock at the wrong port.
            healthcheck: Some(HealthConfig {
                test: Some(vec!["NONE".into()]),
                ..Default::default()
            }),
            attach_stdin: Some(true),
            open_stdin: Some(true),
            stdin_once: Some(true),
            host_config: Some(host_config),
            ..Default::default()
        }
    }
}

async fn pass_on<E>(mut pieces: impl Stream<Item = Result<LogOutput, E>> + Unpin, output: Output) {
    let mut partial = [Vec::new(), Vec::new()];
    while let Some(Ok(piece)) = pieces.next().await {
        let stream = usize::from(matches!(piece, LogOutput::StdErr { .. }));
        output.handle_bytes(&mut partial[stream], piece.as_ref());
    }
    partial.iter_mut().for_each(|rest| output.handle_bytes(rest, b"\n"));
}
