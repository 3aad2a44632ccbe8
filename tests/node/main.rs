//! What needs Node 22, esbuild or npm's packages. `.ci/suites/12-node.sh` installs them, and runs these.

#![allow(clippy::disallowed_methods, reason = "it runs real processes, on real time")]
#![allow(
    clippy::field_scoped_visibility_modifiers,
    clippy::multiple_inherent_impl,
    clippy::partial_pub_fields,
    reason = "tests reach into their fixtures"
)]

mod engine;
#[path = "../harness/mod.rs"]
mod harness;
mod typescript;

use std::path::{Path, PathBuf};

use harness::*;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Gives a folder the repository's own packages.
fn lend_packages(site: &Site, folder: &str) {
    std::fs::create_dir_all(site.path(folder)).unwrap();
    std::os::unix::fs::symlink(
        repository().join("node_modules"),
        site.path(folder).join("node_modules"),
    )
    .unwrap();
}
