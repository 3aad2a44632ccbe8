//! Runs instances as child processes.

use std::convert::Infallible;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::pin::Pin;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use fleet::Exit;
use nix::sys::signal::{self, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use crate::launch::{Launch, Launcher, Signal, is_crash};
use crate::output::Lines;

/// The pipes of a dead child end at once, unless it has left a process of its own behind.
const OUTPUT_TIMEOUT: Duration = Duration::from_millis(100);
/// A kill for memory is taken to be a child's if it came within about this long of the child's end.
const OOM_INTERVAL: Duration = Duration::from_secs(1);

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
            let mut earlier_oom_kills = [oom_kills(); 2];
            let ended = tokio::select! {
                ended = self.run_child(launch) => ended,
                never = keep_sampling(&mut earlier_oom_kills) => match never {},
            };
            match ended {
                Ok(status) => {
                    let code = status.code().map(Into::into);
                    let is_crash = is_crash(status.signal(), oom_kills() > earlier_oom_kills[0]);
                    Exit { code, detail: describe(status), report: None, is_crash }
                }
                Err(error) => {
                    let detail = format!("could not be run as {}: {error}", self.program.display());
                    Exit { detail, ..Exit::default() }
                }
            }
        })
    }
}

impl ProcessLauncher {
    async fn run_child(&self, mut launch: Launch) -> io::Result<ExitStatus> {
        let mut child = self.command(&launch).spawn()?;

        // The child drains when its stdin closes, which happens even if the edge is killed.
        let _stdin = child.stdin.take();
        let stdout = child.stdout.take().expect("stdout is piped");
        let stderr = child.stderr.take().expect("stderr is piped");
        let stdout_task = tokio::spawn(forward(stdout, Lines::new(launch.output.clone())));
        let stderr_task = tokio::spawn(forward(stderr, Lines::new(launch.output)));

        let status = loop {
            tokio::select! {
                status = child.wait() => break status,
                Some(signal) = launch.signals.recv() => {
                    // The id is known only until the child is reaped, so it cannot be another's.
                    if let Some(pid) = child.id() {
                        let _ = killpg(Pid::from_raw(pid as i32), unix_signal(signal));
                    }
                }
            }
        };
        let _ = timeout(OUTPUT_TIMEOUT, async { tokio::join!(stdout_task, stderr_task) }).await;
        status
    }

    fn command(&self, launch: &Launch) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).args(["--launched-as", launch.id.as_str()]);

        // `self.env` has every setting, so none may be inherited beside it.
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"ROOMD__") {
                command.env_remove(name);
            }
        }
        command.envs(self.env.iter().cloned());
        command.env("ROOMD__INSTANCE__DEPLOYMENT", &launch.deployment);

        // In a group of its own, the child does not get the terminal's Ctrl-C before its players are closed.
        command.process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

fn unix_signal(signal: Signal) -> signal::Signal {
    match signal {
        Signal::Drain => signal::SIGTERM,
        Signal::Kill => signal::SIGKILL,
    }
}

async fn forward(mut pipe: impl AsyncRead + Unpin, mut lines: Lines) {
    let mut buffer = vec![0; 8192];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        lines.handle_bytes(&buffer[..count]);
    }
    lines.end_line();
}

/// How many processes the kernel has killed for their memory. It does not say which.
fn oom_kills() -> Option<u64> {
    let counters = std::fs::read_to_string("/proc/vmstat").ok()?;
    counters.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

/// Keeps the last two counts, the older first.
async fn keep_sampling(counts: &mut [Option<u64>; 2]) -> Infallible {
    loop {
        sleep(OOM_INTERVAL).await;
        *counts = [counts[1], oom_kills()];
    }
}

/// Completes the sentence "the instance …".
fn describe(status: ExitStatus) -> String {
    if let Some(code) = status.code() {
        return format!("exited with code {code}");
    }
    match status.signal().map(signal::Signal::try_from) {
        Some(Ok(signal)) => format!("was killed by {signal}"),
        Some(Err(_)) | None => format!("ended with {status}"),
    }
}
