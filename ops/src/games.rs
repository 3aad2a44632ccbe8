//! Finds a game's files: in a folder, or built into the binary. Both then load the same way.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use include_dir::{Dir, include_dir};
use rooms::{Game, ScriptLimits};

use crate::cli::GameName;
use crate::failure::{Failure, Result};
use crate::settings::Settings;

pub(crate) static GAMES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../games");
/// The games that a command may name. `GAMES` also holds the starter, which is only for `roomd init`.
const BUILT_IN: [&str; 3] = ["sandbox", "arena", "tiles"];
/// Every instance holds the whole game in memory.
const BYTES_MAX: u64 = 128 * 1024 * 1024;
/// This ends the walk of a folder that was named by mistake, or whose links form a circle.
const ENTRIES_MAX: usize = 10_000;
/// Outside `public/`, only files that a script can import belong to the game.
const MODULE_ENDINGS: [&str; 3] = [".js", ".mjs", ".json"];
/// This is the longest `app.id`.
const NAME_CHARS_MAX: usize = 64;

/// Where a game's files are.
#[derive(Debug, Clone)]
pub(crate) enum GameSource {
    BuiltIn(&'static Dir<'static>),
    /// Its path is absolute, with no links in it.
    Folder(PathBuf),
}

/// What an edit of a file changes.
#[derive(PartialEq, Eq)]
pub(crate) struct FileStamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

/// A game's files, by their paths from its folder.
pub(crate) type Listing = BTreeMap<String, FileStamp>;

/// Every file under a built-in folder, by its path from there.
pub(crate) fn embedded_files(root: &'static Dir<'static>) -> BTreeMap<String, Bytes> {
    let mut files = BTreeMap::new();
    let mut folders = vec![root];
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        for file in folder.files() {
            let name = file.path().strip_prefix(root.path()).expect("the file is under the root");
            files.insert(name.to_string_lossy().into(), Bytes::from_static(file.contents()));
        }
    }
    files
}

impl GameSource {
    /// The game that the command names, or else the one in `app.game_dir`, or else `sandbox`.
    pub(crate) fn choose(named: &GameName, settings: &Settings) -> Result<Self> {
        if let Some(name) = &named.game {
            return Self::find(name);
        }
        match settings.app.game_dir.get().map(Path::new) {
            Some(folder) if folder.exists() => Self::only_one_in(folder),
            _ => Self::find("sandbox"),
        }
    }

    /// The folder itself, or the one game in it, whose own folder then gives it its name.
    fn only_one_in(folder: &Path) -> Result<Self> {
        let refusal = |cause| Failure::usage(format!("app.game_dir: {} {cause}", folder.display()));
        if is_game(folder) {
            return Self::find(&folder.to_string_lossy());
        }
        let entries =
            folder.read_dir().map_err(|error| refusal(format!("is unreadable: {error}")))?;
        let games: Vec<_> =
            entries.flatten().map(|entry| entry.path()).filter(|path| is_game(path)).collect();
        match &*games {
            [game] => Self::find(&game.to_string_lossy()),
            [] => Err(refusal("has no game.js, and no folder with one".into())),
            _ => Err(refusal(format!("holds {} games, so the command must name one", games.len()))),
        }
    }

    /// A folder that holds a game beats the built-in of the same name.
    fn find(name: &str) -> Result<Self> {
        let path = Path::new(name.strip_suffix("/game.js").unwrap_or(name));
        if is_game(path) {
            return path
                .canonicalize()
                .map(Self::Folder)
                .map_err(|error| Failure::usage(format!("{name}: {error}")));
        }
        if BUILT_IN.contains(&name) {
            return Ok(Self::BuiltIn(GAMES.get_dir(name).expect("each built-in game is embedded")));
        }
        let cause = if path.is_dir() { "has no game.js" } else { "is not a folder" };
        let built_in = BUILT_IN.join(", ");
        Err(Failure::usage(format!(
            "`{name}` {cause}, and is none of the built-in games: {built_in}"
        )))
    }

    fn path(&self) -> &Path {
        match self {
            Self::BuiltIn(folder) => folder.path(),
            Self::Folder(path) => path,
        }
    }

    /// The default `app.id`.
    pub(crate) fn name(&self) -> String {
        match self.path().file_name() {
            Some(name) => name.to_string_lossy().chars().take(NAME_CHARS_MAX).collect(),
            None => "game".into(),
        }
    }

    /// How to name it to another process.
    pub(crate) fn argument(&self) -> String {
        self.path().to_string_lossy().into()
    }

    pub(crate) fn load(&self, limits: ScriptLimits) -> Result<Game> {
        let files = match self {
            Self::BuiltIn(folder) => embedded_files(folder),
            Self::Folder(root) => read_files(root).map_err(Failure::usage)?,
        };
        Game::load(files, limits).map_err(Failure::usage)
    }
}

fn is_game(folder: &Path) -> bool {
    folder.join("game.js").is_file()
}

fn error_about(name: &str, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{name}: {cause}"))
}

fn read_files(root: &Path) -> io::Result<BTreeMap<String, Bytes>> {
    let mut files = BTreeMap::new();
    for name in list(root)?.into_keys() {
        let contents =
            std::fs::read(root.join(&name)).map_err(|error| error_about(&name, error))?;
        files.insert(name, contents.into());
    }
    Ok(files)
}

/// A game's files: its modules, and everything under `public/`.
pub(crate) fn list(root: &Path) -> io::Result<Listing> {
    let public = root.join("public");
    if public.is_symlink() {
        return Err(error_about("public", "it must be a folder, and not a link to one"));
    }
    let mut listing = Listing::new();
    let mut folders = vec![String::new()];
    let mut entries = 0;
    while let Some(folder) = folders.pop() {
        let is_public = folder.starts_with("public/");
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
            let is_module = MODULE_ENDINGS.iter().any(|ending| name.ends_with(ending));
            if metadata.is_dir() {
                folders.push(name + "/");
            } else if metadata.is_file() && (is_public || is_module) {
                listing.insert(
                    name,
                    FileStamp { bytes: metadata.len(), modified: metadata.modified().ok() },
                );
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
