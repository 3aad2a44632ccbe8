//! Lists, reads and writes a game's folder.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use super::Files;

/// Every instance holds the whole game in memory.
const BYTES_MAX: u64 = 128 * 1024 * 1024;
/// This ends the walk of a folder that was named by mistake, or whose links form a circle.
const ENTRIES_MAX: usize = 10_000;
/// Outside `public/`, only files that a script can import belong to the game, and their source maps.
const MODULE_ENDINGS: [&str; 4] = [".js", ".mjs", ".json", ".map"];
/// What only the bundler reads.
const SOURCE_ENDINGS: [&str; 6] = [".ts", ".mts", ".cts", ".tsx", ".jsx", ".cjs"];
const TEST_ENDINGS: [&str; 2] = [".test.js", ".test.ts"];
/// This file marks a folder that `roomd build` has written. Inside a game's folder, that is no part of the game.
pub(crate) const BUILD_MARK: &str = ".roomd-build";

/// What an edit of a file changes.
#[derive(PartialEq, Eq)]
pub(crate) struct FileStamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl FileStamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self { bytes: metadata.len(), modified: metadata.modified().ok() }
    }
}

/// By their paths from the game's folder.
pub(crate) type Listing = BTreeMap<String, FileStamp>;

fn ends_in(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

pub(super) fn is_public(name: &str) -> bool {
    name.starts_with("public/")
}

pub(super) fn is_module(name: &str) -> bool {
    !is_public(name) && ends_in(name, &MODULE_ENDINGS)
}

pub(super) fn is_test(name: &str) -> bool {
    !is_public(name)
        && ends_in(name, &TEST_ENDINGS)
        && !name.split('/').any(|part| part == "node_modules")
}

pub(crate) fn write_files(root: &Path, files: &Files) -> io::Result<()> {
    for (name, contents) in files {
        let path = root.join(name);
        let written = std::fs::create_dir_all(path.parent().unwrap_or(root))
            .and_then(|()| std::fs::write(&path, contents));
        written.map_err(|error| {
            io::Error::other(format!("cannot write {}: {error}", path.display()))
        })?;
    }
    Ok(())
}

fn error_about(name: &str, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{name}: {cause}"))
}

pub(super) fn read_files(root: &Path, is_wanted: impl Fn(&str) -> bool) -> io::Result<Files> {
    let mut files = BTreeMap::new();
    for name in list(root)?.into_keys().filter(|name| is_wanted(name)) {
        let contents =
            std::fs::read(root.join(&name)).map_err(|error| error_about(&name, error))?;
        files.insert(name, contents.into());
    }
    Ok(files)
}

/// A game's modules, their sources and their tests, and everything under `public/`.
pub(crate) fn list(root: &Path) -> io::Result<Listing> {
    let public = root.join("public");
    if public.is_symlink() {
        return Err(error_about("public", "it must be a folder, and not a link to one"));
    }
    let mut listing = Listing::new();
    let mut folders = vec![String::new()];
    let mut entries = 0;
    while let Some(folder) = folders.pop() {
        let is_public = is_public(&folder);
        // A link must not lead a URL out of `public/`, nor an import out of the game.
        let boundary = if is_public { &public } else { root };
        for entry in root.join(&folder).read_dir().map_err(|error| error_about(&folder, error))? {
            let file_name = entry?.file_name().to_string_lossy().into_owned();
            let name = format!("{folder}{file_name}");
            entries += 1;
            if entries > ENTRIES_MAX {
                return Err(io::Error::other(format!(
                    "a game's folder may hold at most {ENTRIES_MAX} files"
                )));
            }
            if is_ignored(&name, &file_name) {
                continue;
            }
            let Some(metadata) = metadata_within(&root.join(&name), boundary) else { continue };
            let is_code = ends_in(&name, &MODULE_ENDINGS) || ends_in(&name, &SOURCE_ENDINGS);
            if metadata.is_dir() {
                if !root.join(&name).join(BUILD_MARK).exists() {
                    folders.push(name + "/");
                }
            } else if metadata.is_file() && (is_public || is_code) {
                listing.insert(name, FileStamp::of(&metadata));
            }
        }
    }
    let total_bytes: u64 = listing.values().map(|file| file.bytes).sum();
    if total_bytes > BYTES_MAX {
        return Err(io::Error::other(format!(
            "a game's files may be at most {BYTES_MAX} bytes; serve large assets from elsewhere"
        )));
    }
    Ok(listing)
}

/// Hidden files, editors' backups, and the folders that tools make are no part of a game.
fn is_ignored(path_in_game: &str, file_name: &str) -> bool {
    file_name.starts_with('.')
        || file_name.ends_with('~')
        || matches!(path_in_game, "node_modules" | "roomd-data")
}

/// Follows links, and gives `None` if they are broken or lead out of `boundary`.
fn metadata_within(path: &Path, boundary: &Path) -> Option<Metadata> {
    let target = path.canonicalize().ok()?;
    if !target.starts_with(boundary) {
        return None;
    }
    target.metadata().ok()
}
