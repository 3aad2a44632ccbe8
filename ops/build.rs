//! Stamps the binary with a hash of its sources, so that two builds of one version can be told apart.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = path.read_dir() else {
        return std::fs::read(path).unwrap_or_default().hash(hasher);
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_tree(path, hasher));
}

fn main() {
    let crates = Path::new("..")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path().join("src"));
    let mut inputs: Vec<_> = crates
        .chain(
            [
                "../games",
                "../room-client/web/client",
                "../room-client/web/client.js",
                "../Cargo.lock",
            ]
            .map(Into::into),
        )
        .filter(|path| path.exists())
        .collect();
    inputs.sort();
    let mut hasher = DefaultHasher::new();
    for input in inputs {
        println!("cargo::rerun-if-changed={}", input.display());
        hash_tree(&input, &mut hasher);
    }
    println!("cargo::rustc-env=ROOMD_ENGINE_HASH={:012x}", hasher.finish() >> 16);
}
