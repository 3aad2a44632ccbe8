//! A game's files, and the modules among them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use sha2::{Digest, Sha256};

/// The module that every game has.
pub(crate) const ENTRY: &str = "game.js";
/// A version is short enough to read, and long enough that two do not collide.
const VERSION_BYTES: usize = 6;

/// Every file of a game, by its path from the game's folder, with `/` between the parts.
#[derive(Debug, Clone)]
pub(crate) struct Files(Arc<BTreeMap<String, File>>);

#[derive(Debug)]
struct File {
    bytes: Bytes,
    /// What an engine has compiled it to, so that other rooms need not.
    bytecode: OnceLock<Vec<u8>>,
}

impl Files {
    pub(crate) fn new(files: BTreeMap<String, Bytes>) -> Self {
        let file = |(path, bytes)| (path, File { bytes, bytecode: OnceLock::new() });
        Self(Arc::new(files.into_iter().map(file).collect()))
    }

    pub(crate) fn get(&self, path: &str) -> Option<&Bytes> {
        Some(&self.0.get(path)?.bytes)
    }

    pub(crate) fn bytecode(&self, path: &str) -> Option<&OnceLock<Vec<u8>>> {
        Some(&self.0.get(path)?.bytecode)
    }

    /// A hash of every path and every file.
    pub(crate) fn version(&self) -> String {
        let mut hash = Sha256::new();
        for (path, File { bytes, .. }) in self.0.iter() {
            for part in [path.as_bytes(), bytes] {
                hash.update((part.len() as u64).to_le_bytes());
                hash.update(part);
            }
        }
        hash.finalize()[..VERSION_BYTES].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// A module's text, whichever way an editor saved it.
    pub(crate) fn module_source(&self, path: &str) -> Result<String, String> {
        let bytes = self.get(path).ok_or("there is no such file in the game's folder")?;
        let text = wire::text::decode(bytes)?;
        Ok(if path.ends_with(".json") { format!("export default {text}") } else { text })
    }

    /// The path of the module that `base` imports as `name`. Only a game's own files can be imported.
    pub(crate) fn resolve_import(&self, base: &str, name: &str) -> Result<String, String> {
        if !name.starts_with("./") && !name.starts_with("../") {
            return Err(
                "only the game's own files can be imported, by a path that starts with ./ or ../"
                    .into(),
            );
        }
        let mut parts: Vec<&str> = base.split('/').collect();
        parts.pop();
        for part in name.split('/') {
            match part {
                "" | "." => {}
                ".." => {
                    parts.pop().ok_or("it is outside the game's folder")?;
                }
                _ => parts.push(part),
            }
        }
        let path = parts.join("/");
        self.module_source(&path)?;
        Ok(path)
    }
}
