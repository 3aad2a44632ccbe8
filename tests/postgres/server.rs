//! A PostgreSQL of one test's own.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Site, lasting_port};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/testbed/postgres.sh");

pub(crate) struct Postgres {
    folder: tempfile::TempDir,
    pub(crate) port: u16,
    pub(crate) url: String,
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

impl Postgres {
    pub(crate) fn start() -> Self {
        Self::start_with(&[])
    }

    /// A server that follows this one.
    pub(crate) fn start_standby(&self) -> Self {
        Self::start_with(&[("PRIMARY", &self.url)])
    }

    fn start_with(env: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        let mut postgres = Self { folder, port: lasting_port(), url: String::new() };
        postgres.url = output(postgres.script("up").envs(env.iter().copied()));
        postgres
    }

    fn script(&self, word: &str) -> Command {
        let mut command = Command::new(SCRIPT);
        command.arg(word).env("TMPDIR", self.folder.path()).env("PORT", self.port.to_string());
        command
    }

    pub(crate) fn order(&self, word: &str) -> String {
        output(&mut self.script(word))
    }

    /// Starts PgBouncer, and gives its URL.
    pub(crate) fn pooler(&self) -> String {
        output(self.script("pooler").env("PORT", lasting_port().to_string()))
    }

    pub(crate) fn sql(&self, sql: &str) -> String {
        output(Command::new("psql").args(["-XAt", &self.url, "-c", sql]))
    }

    pub(crate) fn run_file(&self, file: &Path) {
        let flags = ["-X", "--set=ON_ERROR_STOP=1", &self.url, "-f"];
        output(Command::new("psql").args(flags).arg(file));
    }

    pub(crate) fn ca_file(&self) -> PathBuf {
        self.folder.path().join("testbed/postgres/ca.pem")
    }

    /// Runs shell commands in the data folder, as the server's user, and restarts the server.
    pub(crate) fn reconfigure(&self, commands: &str) -> PathBuf {
        let data = self.folder.path().join("testbed/postgres/data");
        let as_postgres = ["-u", "postgres", "--", "sh", "-ec", commands];
        output(Command::new("runuser").args(as_postgres).current_dir(&data));
        self.order("crash");
        self.order("up");
        data
    }

    /// Every row of every table, with bytes in hexadecimal.
    pub(crate) fn dump(&self) -> String {
        output(Command::new("pg_dump").args(["--data-only", &self.url]))
    }

    pub(crate) fn site(&self) -> Site {
        Site::new().set("store.url", &self.url)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.script("down").status();
    }
}
