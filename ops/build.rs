//! Stamps the binary with a hash of its sources, so that two builds of one version can be told apart.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

/// Everything that goes into the binary, from the repository's root.
const SOURCES: [&str; 13] = [
    "Cargo.lock",
    "edge-probe",
    "games",
    "lib",
    "net-worker",
    "ops/src",
    "room-client/src",
    "room-client/web/client",
    "room-client/web/client.js",
    "room-client/web/kit",
    "room-client/web/kit.js",
    "room-runtime",
    "supervisor",
];

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = path.read_dir() else {
        return std::fs::read(path).unwrap_or_default().hash(hasher);
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    for path in &paths {
        hash_tree(path, hasher);
    }
}

fn main() {
    let mut hasher = DefaultHasher::new();
    for input in SOURCES {
        let input = Path::new("..").join(input);
        assert!(input.exists(), "{} has moved", input.display());
        println!("cargo::rerun-if-changed={}", input.display());
        hash_tree(&input, &mut hasher);
    }
    println!("cargo::rustc-env=ROOMD_ENGINE_HASH={:012x}", hasher.finish() >> 16);
}
