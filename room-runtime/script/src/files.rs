//! A game's files, and the modules among them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::source_map::{MapLocation, SourceMap, locate_map};

/// The module that every game has.
pub(crate) const ENTRY: &str = "game.js";
/// A version is short enough to read, and long enough that two do not collide.
const VERSION_BYTES: usize = 6;

/// Every file of a game, by its path from the game's folder, with `/` between the parts.
#[derive(Debug, Clone)]
pub(crate) struct Files {
    all: Arc<BTreeMap<String, File>>,
    /// The module that is run, which imports the others.
    entry: &'static str,
}

#[derive(Debug)]
struct File {
    bytes: Bytes,
    /// What an engine has compiled it to, so that other rooms need not.
    bytecode: OnceLock<Vec<u8>>,
    /// It is read at the first error.
    source_map: OnceLock<Option<SourceMap>>,
}

impl Files {
    pub(crate) fn new(files: BTreeMap<String, Bytes>) -> Self {
        let file = |(path, bytes)| {
            (path, File { bytes, bytecode: OnceLock::new(), source_map: OnceLock::new() })
        };
        Self { all: Arc::new(files.into_iter().map(file).collect()), entry: ENTRY }
    }

    pub(crate) fn of_test(files: BTreeMap<String, Bytes>, entry: &'static str) -> Self {
        Self { entry, ..Self::new(files) }
    }

    pub(crate) fn entry(&self) -> &'static str {
        self.entry
    }

    pub(crate) fn is_test(&self) -> bool {
        self.entry != ENTRY
    }

    pub(crate) fn get(&self, path: &str) -> Option<&Bytes> {
        Some(&self.all.get(path)?.bytes)
    }

    pub(crate) fn bytecode(&self, path: &str) -> Option<&OnceLock<Vec<u8>>> {
        Some(&self.all.get(path)?.bytecode)
    }

    /// Whether these are the very files that `other` holds.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.all, &other.all)
    }

    pub(crate) fn source_map(&self, path: &str) -> Option<&SourceMap> {
        let read = || SourceMap::parse(&self.source_map_json(path)?);
        self.all.get(path)?.source_map.get_or_init(read).as_ref()
    }

    /// The map that a module names, or else the one that lies beside it.
    pub(crate) fn source_map_json(&self, path: &str) -> Option<Bytes> {
        match locate_map(&self.module_source(path).ok()?) {
            Some(MapLocation::Inline(json)) => Some(json.into()),
            Some(MapLocation::File(name)) => self.get(&resolve_path(path, name)?).cloned(),
            None => self.get(&format!("{path}.map")).cloned(),
        }
    }

    /// A hash of every path and every file, but for the modules' source maps, which change no behaviour.
    pub(crate) fn version(&self) -> String {
        let mut hash = Sha256::new();
        for (path, File { bytes, .. }) in self.all.iter() {
            if path.ends_with(".map") && !path.starts_with("public/") {
                continue;
            }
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
                "only the game's own files can be imported, by a path that starts with ./ or ../; \
                 for packages, run `npm install esbuild` in the game's folder"
                    .into(),
            );
        }
        let path = resolve_path(base, name).ok_or("it is outside the game's folder")?;
        self.module_source(&path)?;
        Ok(path)
    }

    /// The error for an import that cannot be resolved. Engines do not say in which line it stands.
    pub(crate) fn describe_bad_import(&self, base: &str, name: &str, cause: &str) -> BadImport {
        let source = self.module_source(base).unwrap_or_default();
        let line = source.lines().position(|line| line.contains(name)).unwrap_or(0) + 1;
        BadImport {
            message: format!("cannot import \"{name}\": {cause}"),
            stack: format!("    at {base}:{line}:1"),
        }
    }
}

/// The parts of the error that an engine throws for it.
#[derive(serde::Serialize)]
pub(crate) struct BadImport {
    pub message: String,
    pub stack: String,
}

/// The path that `relative` leads to from the file `base`, unless it leads out of the root.
pub(crate) fn resolve_path(base: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = base.split('/').collect();
    parts.pop();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
