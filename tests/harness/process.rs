//! One process, with everything that it has written.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use nix::unistd::Pid;

use super::{Signal, Value, eventually};

pub(crate) fn kill(pid: u32, signal: Signal) {
    nix::sys::signal::kill(Pid::from_raw(pid as i32), signal).unwrap();
}

/// Sends SIGSTOP, and waits until every thread has stopped.
pub(crate) fn freeze(pid: u32) {
    kill(pid, Signal::SIGSTOP);
    super::until("the process to stop", || {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let mut statuses =
            threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("status")));
        statuses.all(|status| status.contains("State:\tT"))
    });
}

/// It is killed when dropped. A failing test prints its output.
pub(crate) struct Process {
    child: Child,
    stdout: Arc<Mutex<Vec<String>>>,
    stderr: Arc<Mutex<Vec<String>>>,
    readers: Vec<JoinHandle<()>>,
}

fn collect(pipe: impl Read + Send + 'static, lines: Arc<Mutex<Vec<String>>>) -> JoinHandle<()> {
    std::thread::spawn(move || {
        BufReader::new(pipe)
            .lines()
            .map_while(Result::ok)
            .for_each(|line| lines.lock().unwrap().push(line))
    })
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let [stdout, stderr]: [Arc<Mutex<Vec<String>>>; 2] = Default::default();
        let readers = vec![
            collect(child.stdout.take().unwrap(), stdout.clone()),
            collect(child.stderr.take().unwrap(), stderr.clone()),
        ];
        Self { child, stdout, stderr, readers }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The processes that any of its threads has started.
    pub(crate) fn children(&self) -> Vec<u32> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.pid())).unwrap().flatten();
        let lists = threads.flat_map(|one| std::fs::read_to_string(one.path().join("children")));
        let pids: String = lists.collect();
        pids.split_whitespace().map(|pid| pid.parse().unwrap()).collect()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(self.pid(), signal);
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// The exit code, or `None` after a signal. All output has been read by then.
    #[track_caller]
    pub(crate) fn wait(&mut self) -> Option<i32> {
        let status = eventually("the process to exit", || self.child.try_wait().unwrap());
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        status.code()
    }

    pub(crate) fn stdout(&self) -> String {
        self.stdout.lock().unwrap().join("\n")
    }

    pub(crate) fn stderr(&self) -> String {
        self.stderr.lock().unwrap().join("\n")
    }

    /// The events of one name so far.
    pub(crate) fn events(&self, name: &str) -> Vec<Value> {
        let (lines, mark) = (self.stdout.lock().unwrap().clone(), format!(r#""event":"{name}""#));
        lines
            .iter()
            .filter(|line| line.contains(&mark))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Waits for the first event of a name.
    #[track_caller]
    pub(crate) fn event(&self, name: &str) -> Value {
        self.event_where(name, |_| true)
    }

    #[track_caller]
    pub(crate) fn event_where(&self, name: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(name, || self.events(name).into_iter().find(&wanted))
    }

    #[track_caller]
    pub(crate) fn assert_no_events(&self, names: &[&str]) {
        assert_eq!(
            names.iter().flat_map(|name| self.events(name)).collect::<Vec<_>>(),
            [] as [Value; 0]
        );
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let lines = self.stdout.lock().unwrap().clone();
            eprintln!(
                "--- process {}\n{}\n{}",
                self.pid(),
                lines[lines.len().saturating_sub(60)..].join("\n"),
                self.stderr()
            );
        }
    }
}

/// A process's resident memory.
pub(crate) fn resident_kib(pid: u32) -> i64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok())
        .unwrap()
}

/// Whether a process has a file of this name open.
pub(crate) fn has_open(pid: u32, name: &str) -> bool {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.flat_map(|one| std::fs::read_link(one.path())).any(|path| path.ends_with(name))
}
