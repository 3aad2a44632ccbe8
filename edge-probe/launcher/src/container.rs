//! Runs instances as containers.
//!
//! They share this machine's network and listen on loopback, as child processes do. So they reach
//! the store at the edge's own address for it, and no one else reaches them.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use fleet::Exit;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::time::timeout;

use crate::docker::{
    Attachment, ContainerExit, EDGE_LABEL, Engine, EngineError, OutputReader, Stream,
};
use crate::launch::{Launch, Launcher, Signal};
use crate::output::{LINE_BYTES_MAX, Lines, Output};

/// A dead container's output ends at once, unless the engine is in trouble.
const OUTPUT_TIMEOUT: Duration = Duration::from_millis(250);
/// A short command takes a second, but an engine may first have to unpack its image.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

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
                Ok(exit) => Exit {
                    code: Some(exit.code),
                    detail: exit.describe(),
                    report: None,
                    is_crash: exit.is_crash(),
                },
                Err(error) => {
                    self.engine.remove(&name).await;
                    let detail = format!("could not be run as {}: {error}", self.image);
                    Exit { detail, ..Exit::default() }
                }
            }
        })
    }
}

impl ContainerLauncher {
    /// Runs one short `roomd` command in the image, and gives what it prints.
    pub async fn ask(&self, args: Vec<String>) -> Result<String, EngineError> {
        let name = format!("roomd-{}", wire::random_token());
        let result = timeout(COMMAND_TIMEOUT, self.run_command(&name, args)).await;
        self.engine.remove(&name).await;
        result.unwrap_or_else(|_| Err(EngineError::Failed("it did not end in time".into())))
    }

    async fn run_command(&self, name: &str, args: Vec<String>) -> Result<String, EngineError> {
        let mut attachment = self.engine.start(name, &self.spec(args, Vec::new())).await?;
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        while let Some((stream, bytes)) = attachment.output.next().await? {
            let text = match stream {
                Stream::Stdout => &mut stdout,
                Stream::Stderr => &mut stderr,
            };
            text.extend(bytes);
            text.truncate(LINE_BYTES_MAX);
        }

        let exit = self.engine.wait(name).await?;
        if exit.code != 0 {
            let stderr = String::from_utf8_lossy(&stderr);
            return Err(EngineError::Failed(format!("it {}: {}", exit.describe(), stderr.trim())));
        }
        Ok(String::from_utf8_lossy(&stdout).into())
    }

    async fn run_instance(
        &self,
        name: &str,
        mut launch: Launch,
    ) -> Result<ContainerExit, EngineError> {
        let mut args = self.args.clone();
        args.push(format!("--launched-as={}", launch.id));
        let env = vec![
            format!("ROOMD__INSTANCE__DEPLOYMENT={}", launch.deployment),
            format!("ROOMD__INSTANCE__NAME={name}"),
        ];
        // The instance drains when its stdin closes, which happens even if the edge is killed.
        let Attachment { output, mut stdin } =
            self.engine.start(name, &self.spec(args, env)).await?;
        let output_task = tokio::spawn(forward(output, launch.output));

        let forward_signals = async {
            while let Some(signal) = launch.signals.recv().await {
                let signal = match signal {
                    Signal::Drain => "SIGTERM",
                    Signal::Kill => "SIGKILL",
                };
                self.engine.signal(name, signal).await;
                // PID 1 ignores a SIGTERM that comes before its handler is in place.
                let _ = stdin.shutdown().await;
            }
            std::future::pending().await
        };
        let exit = tokio::select! {
            exit = self.engine.wait(name) => exit,
            never = forward_signals => never,
        };
        let _ = timeout(OUTPUT_TIMEOUT, output_task).await;
        exit
    }

    /// The body of the engine's call to create a container.
    fn spec(&self, args: Vec<String>, own_env: Vec<String>) -> Value {
        let settings = self.env.iter().map(|(name, value)| format!("{name}={value}"));
        let env: Vec<_> = settings.chain(own_env).collect();
        let mount = |shared: &SharedPath| json!({"Type": "bind", "Source": shared.path, "Target": shared.path, "ReadOnly": !shared.is_writable});
        json!({
            "Image": self.image,
            "Cmd": args,
            "Env": env,
            "User": self.user,
            "Labels": {EDGE_LABEL: self.edge},
            // The edge probes for itself, and the image's check would use the wrong port.
            "Healthcheck": {"Test": ["NONE"]},
            "AttachStdin": true,
            "OpenStdin": true,
            "StdinOnce": true,
            "HostConfig": {
                "AutoRemove": true,
                "NetworkMode": "host",
                "ReadonlyRootfs": true,
                "CapDrop": ["ALL"],
                "SecurityOpt": ["no-new-privileges"],
                "Mounts": self.shared.iter().map(mount).collect::<Value>(),
                "NanoCpus": self.cpu_millis * 1_000_000,
                "Memory": self.memory_bytes,
                // With swap, an instance at its limit would crawl instead of dying.
                "MemorySwap": self.memory_bytes,
            },
        })
    }
}

async fn forward(mut reader: OutputReader<impl AsyncRead + Unpin>, output: Output) {
    let mut stdout = Lines::new(output.clone());
    let mut stderr = Lines::new(output);
    while let Ok(Some((stream, bytes))) = reader.next().await {
        match stream {
            Stream::Stdout => stdout.handle_bytes(&bytes),
            Stream::Stderr => stderr.handle_bytes(&bytes),
        }
    }
    stdout.end_line();
    stderr.end_line();
}
