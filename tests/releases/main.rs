//! Holds this build to what each release stored, sent and offered. `docs/upgrade.md` has the rules.
//!
//! `recorded/` has one folder for each release, which `record.rs` wrote and no one edits.

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

#[path = "../harness/mod.rs"]
mod harness;
#[path = "../postgres/server.rs"]
mod server;

mod fleet;
mod links;
mod record;
mod stores;
mod surface;
mod wire;

use std::path::{Path, PathBuf};

use harness::{Site, Value};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The folder of one release's recordings.
struct Release(PathBuf);

impl Release {
    fn named(commit: &str) -> Self {
        Self(repository().join("tests/releases/recorded").join(commit))
    }

    fn all() -> Vec<Self> {
        let folders = Self::named("").0.read_dir().unwrap();
        let releases: Vec<_> = folders.map(|folder| Self(folder.unwrap().path())).collect();
        assert!(!releases.is_empty(), "no release is recorded");
        releases
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// A site whose folder `game` holds the game that was played for the recordings.
    fn site(&self) -> Site {
        let site = Site::new().set("app.id", "game");
        site.write("game/game.js", self.text("game.js"));
        site
    }
}

/// A later release may add keys to an object, and nothing else.
#[track_caller]
fn assert_extends(now: &Value, released: &Value, path: &str) {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => {
            for (key, value) in released {
                let path = format!("{path}.{key}");
                let Some(present) = now.get(key) else { panic!("{path} is gone") };
                assert_extends(present, value, &path);
            }
        }
        (Value::Array(now), Value::Array(released)) if now.len() == released.len() => {
            for (index, (now, released)) in now.iter().zip(released).enumerate() {
                assert_extends(now, released, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(now, released, "{path} has changed"),
    }
}
