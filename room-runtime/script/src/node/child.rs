//! The Node process: starting it, measuring it and ending it.

use std::cell::{Cell, RefCell, RefMut};
use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStderr, Command, Stdio};
use std::rc::Rc;
use std::thread::JoinHandle;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::Pid;

use super::frames::Channel;
use crate::failure::Failure;
use crate::files::Files;
use crate::limits::{NodeOptions, Progress, ScriptLimits};

/// How long one wait for the child lasts, before its time and its memory are looked at.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// The rest of the process's memory is for Node itself, for compiled code and for buffers.
const HEAP_SHARE: f64 = 0.75;
/// The child gets no other variable, because ours may hold secrets.
const INHERITED_VARIABLES: [&str; 5] = ["PATH", "HOME", "TZ", "LANG", "NODE_OPTIONS"];
/// What a process raises itself, as opposed to what an operator or the kernel sends.
const CRASH_SIGNALS: [Signal; 5] =
    [Signal::SIGABRT, Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGTRAP];
/// A game that is reloaded leaves its old modules behind. The child keeps those of this many.
const PROGRAMS_MAX: usize = 2;

pub(super) struct Child {
    limits: ScriptLimits,
    options: NodeOptions,
    progress: Rc<dyn Progress>,
    process: RefCell<std::process::Child>,
    pid: Pid,
    channel: RefCell<Channel>,
    /// It gives the child's most telling line of stderr, once the child has ended.
    complaint: Cell<Option<JoinHandle<String>>>,
    cpu_clock: ClockId,
    cpu_time: Cell<Duration>,
    /// The child has worked since `cpu_time` was read.
    has_worked: Cell<bool>,
    is_ready: Cell<bool>,
    is_lost: Cell<bool>,
    end_reason: RefCell<String>,
    calls: Cell<u64>,
    last_number: Cell<u32>,
    /// The games whose modules the child has, with the numbers by which it knows them.
    programs: RefCell<Vec<(Files, u32)>>,
}

impl Child {
    pub(super) fn spawn(
        limits: ScriptLimits,
        options: NodeOptions,
        progress: Rc<dyn Progress>,
    ) -> Result<Self, Failure> {
        let cannot_start = |error: io::Error| {
            Failure::of_engine(match error.kind() {
                io::ErrorKind::NotFound => {
                    "script.engine is node, but there is no `node` on the PATH; install Node 22 or later".into()
                }
                _ => format!("script.engine is node, but `node` cannot be started: {error}"),
            })
        };
        let (mut process, channel) = start_process(options).map_err(cannot_start)?;
        let pid = Pid::from_raw(process.id() as i32);
        let stderr = process.stderr.take().expect("stderr is piped");
        let reader = std::thread::Builder::new().name("node-stderr".into());
        Ok(Self {
            limits,
            options,
            progress,
            process: RefCell::new(process),
            pid,
            channel: RefCell::new(channel),
            complaint: Cell::new(reader.spawn(|| read_complaint(stderr)).ok()),
            cpu_clock: clock_getcpuclockid(pid).map_err(|error| cannot_start(error.into()))?,
            cpu_time: Cell::default(),
            has_worked: Cell::new(false),
            is_ready: Cell::new(false),
            is_lost: Cell::new(false),
            end_reason: RefCell::default(),
            calls: Cell::new(0),
            last_number: Cell::new(0),
            programs: RefCell::default(),
        })
    }

    pub(super) fn limits(&self) -> &ScriptLimits {
        &self.limits
    }

    pub(super) fn options(&self) -> NodeOptions {
        self.options
    }

    pub(super) fn progress(&self) -> &dyn Progress {
        &*self.progress
    }

    pub(super) fn channel(&self) -> RefMut<'_, Channel> {
        self.has_worked.set(true);
        self.channel.borrow_mut()
    }

    /// Whether it has said so. Until then, its time is that of Node's own start.
    pub(super) fn is_ready(&self) -> bool {
        self.is_ready.get()
    }

    pub(super) fn handle_ready(&self) {
        self.is_ready.set(true);
    }

    /// Counts a call, and gives the count.
    pub(super) fn count_call(&self) -> u64 {
        self.calls.update(|calls| calls + 1);
        self.calls.get()
    }

    /// A number for a game or a program that no other has.
    pub(super) fn next_number(&self) -> u32 {
        self.last_number.update(|number| number + 1);
        self.last_number.get()
    }

    /// The number of a game's files, and those of all programs whose modules the child should keep.
    pub(super) fn program_numbers(&self, files: &Files) -> (u32, Vec<u32>) {
        let mut programs = self.programs.borrow_mut();
        let known = programs.iter().find(|(other, _)| other.is_same(files));
        let number = known.map(|(_, number)| *number).unwrap_or_else(|| {
            let number = self.next_number();
            programs.insert(0, (files.clone(), number));
            programs.truncate(PROGRAMS_MAX);
            number
        });
        (number, programs.iter().map(|(_, number)| *number).collect())
    }

    /// Of all its threads. The clock is a system call, and is read only if it may have moved.
    pub(super) fn cpu_time(&self) -> Duration {
        if !self.is_lost() && self.has_worked.replace(false) {
            self.cpu_time.set(self.cpu_clock.now().map_or(self.cpu_time.get(), Duration::from));
        }
        self.cpu_time.get()
    }

    /// Whether its main thread runs or waits for a processor, and how much memory it holds.
    pub(super) fn status(&self) -> Option<Status> {
        let text = std::fs::read_to_string(format!("/proc/{}/status", self.pid)).ok()?;
        let field = |name: &str| {
            text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next())
        };
        let kibibytes: usize = field("VmRSS:")?.parse().ok()?;
        Some(Status { is_runnable: field("State:")? == "R", resident_bytes: kibibytes * 1024 })
    }

    /// Has V8 stop the script that is running.
    pub(super) fn interrupt(&self) {
        let _ = kill(self.pid, Signal::SIGINT);
    }

    pub(super) fn is_lost(&self) -> bool {
        self.is_lost.get()
    }

    /// Unlike `is_lost`, this also notices an end between two calls.
    pub(super) fn has_ended(&self) -> bool {
        if !self.is_lost() && !matches!(self.process.borrow_mut().try_wait(), Ok(None)) {
            self.note_end(&self.kill().description);
        }
        self.is_lost()
    }

    /// Ends the process, if it has not ended by itself, and says how it did.
    pub(super) fn kill(&self) -> End {
        self.cpu_time();
        self.is_lost.set(true);
        let mut process = self.process.borrow_mut();
        let _ = process.kill();
        let status = process.wait().unwrap_or_default();
        let signal = status.signal().and_then(|number| Signal::try_from(number).ok());
        let description = match self.complaint.take().and_then(|reader| reader.join().ok()) {
            Some(complaint) if !complaint.is_empty() => format!("{complaint} ({status})"),
            _ => status.to_string(),
        };
        End {
            has_crashed: signal.is_some_and(|signal| CRASH_SIGNALS.contains(&signal)),
            description,
        }
    }

    pub(super) fn note_end(&self, reason: &str) {
        self.end_reason.replace(reason.into());
    }

    /// Why it has ended.
    pub(super) fn end_reason(&self) -> String {
        self.end_reason.borrow().clone()
    }
}

pub(super) struct End {
    pub has_crashed: bool,
    pub description: String,
}

pub(super) struct Status {
    pub is_runnable: bool,
    pub resident_bytes: usize,
}

impl Drop for Child {
    fn drop(&mut self) {
        let process = self.process.get_mut();
        let _ = process.kill();
        let _ = process.wait();
    }
}

fn start_process(options: NodeOptions) -> io::Result<(std::process::Child, Channel)> {
    let (to_child, stdin) = UnixStream::pair()?;
    let (from_child, stdout) = UnixStream::pair()?;
    to_child.set_write_timeout(Some(POLL_INTERVAL))?;
    from_child.set_read_timeout(Some(POLL_INTERVAL))?;

    let heap_mib = (options.memory_bytes as f64 * HEAP_SHARE) as usize >> 20;
    let inherited =
        INHERITED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut command = Command::new("node");
    command
        .args(["--experimental-vm-modules", "--no-warnings", "--v8-pool-size=1"])
        .arg(format!("--max-old-space-size={heap_mib}"))
        // The script is in a variable, so that it does not fill every list of processes.
        .args(["--eval", "eval(process.env.ROOMD_HOST)"])
        .env_clear()
        .envs(inherited)
        .env("ROOMD_HOST", include_str!("host.cjs"))
        .env("ROOMD_RELAY", include_str!("relay.cjs"))
        .stdin(OwnedFd::from(stdin))
        .stdout(OwnedFd::from(stdout))
        .stderr(Stdio::piped())
        // A terminal's Ctrl-C is for roomd, which still needs its scripts to drain.
        .process_group(0);
    end_with_this_thread(&mut command);
    Ok((command.spawn()?, Channel::new(to_child, from_child)))
}

/// A child that is stuck in a script would never notice that its parent has been killed.
#[expect(unsafe_code, reason = "the standard library has no safe way to set a parent-death signal")]
fn end_with_this_thread(command: &mut Command) {
    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?)) };
}

/// Reads to the end, so that the child never waits to write. V8 puts its cause among much else.
fn read_complaint(stderr: ChildStderr) -> String {
    let mut complaint = String::new();
    for line in BufReader::new(stderr).lines().map_while(Result::ok) {
        let is_cause =
            line.contains("Error") || line.starts_with("FATAL") || line.starts_with("node: ");
        if is_cause && !complaint.starts_with("FATAL") {
            complaint = line.trim().into();
        }
    }
    complaint
}
