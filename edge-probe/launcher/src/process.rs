//! Runs instances as child processes.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::pin::Pin;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::{self, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::launch::{Launch, Launcher, Output, Signal};
use fleet::Exit;

/// The pipes of a dead child end at once, unless it has left a process of its own behind.
const OUTPUT_PATIENCE: Duration = Duration::from_millis(100);

/// Starts `roomd supervise`.
pub struct ProcessLauncher {
    /// Looked up at each start, so a rollout runs whatever build is there by then.
    pub program: PathBuf,
    pub args: Vec<String>,
    /// Settings travel here, because anyone on the machine can read a process's arguments.
    pub env: Vec<(String, String)>,
}

impl Launcher for ProcessLauncher {
    fn run(self: Arc<Self>, launch: Launch) -> Pin<Box<dyn Future<Output = Exit> + Send>> {
        Box::pin(async move {
            let status = self.run_child(launch).await;
            let detail = match &status {
                Ok(status) => describe(*status),
                Err(error) => format!("could not be run as {}: {error}", self.program.display()),
            };
            Exit {
                code: status.ok().and_then(|status| status.code()).map(Into::into),
                detail,
                report: None,
            }
        })
    }
}

impl ProcessLauncher {
    async fn run_child(
        &self,
        Launch { id, deployment, mut signals, output }: Launch,
    ) -> io::Result<ExitStatus> {
        let mut command = Command::new(&self.program);
        command.args(&self.args).args(["--launched-as", id.as_str()]);
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ROOMD__"))
        {
            command.env_remove(name);
        }
        command.envs(self.env.iter().cloned()).env("ROOMD__INSTANCE__DEPLOYMENT", deployment);
        // In a group of its own, it does not get the terminal's Ctrl-C before its players are closed.
        let mut child = command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;

        // The child drains when this closes, which it does even if the edge is killed.
        let _lifeline = child.stdin.take();
        let readers = [
            tokio::spawn(pass_on(child.stdout.take(), output.clone())),
            tokio::spawn(pass_on(child.stderr.take(), output)),
        ];
        let status = loop {
            tokio::select! {
                status = child.wait() => break status,
                Some(wish) = signals.recv() => {
                    let signal = if wish == Signal::Kill { signal::SIGKILL } else { signal::SIGTERM };
                    // The id is known only until the child is reaped, so it cannot be another's.
                    let _ = child.id().map(|pid| killpg(Pid::from_raw(pid as i32), signal));
                }
            }
        };
        let _ =
            tokio::time::timeout(OUTPUT_PATIENCE, futures_util::future::join_all(readers)).await;
        status
    }
}

async fn pass_on(pipe: Option<impl AsyncRead + Unpin>, output: Output) {
    let Some(mut pipe) = pipe else { return };
    let (mut buffer, mut partial) = (vec![0; 8192], Vec::new());
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        output.handle_bytes(&mut partial, &buffer[..count]);
    }
    output.handle_bytes(&mut partial, b"\n");
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal().and_then(|number| signal::Signal::try_from(number).ok()))
    {
        (Some(code), _) => format!("exited with code {code}"),
        (None, Some(signal)) => format!("was killed by {signal}"),
        (None, None) => format!("ended with {status}"),
    }
}
