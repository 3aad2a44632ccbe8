//! Finds a game's files: in a folder, or built into the binary. Both then load the same way.

use std::collections::BTreeMap;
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
const BUILT_IN: [&str; 3] = ["sandbox", "arena", "tiles"];
/// Every instance holds the whole game in memory.
const BYTES_MAX: u64 = 128 * 1024 * 1024;
const ENTRIES_MAX: usize = 10_000;

#[derive(Debug, Clone)]
pub(crate) enum GameSource {
    BuiltIn(&'static Dir<'static>),
    /// Its path is absolute, with no links in it.
    Folder(PathBuf),
}

/// Each file's size and time, which an edit changes.
pub(crate) type Listing = BTreeMap<String, (u64, Option<SystemTime>)>;

/// Every file under a built-in folder, by its path from there.
pub(crate) fn embedded_files(folder: &'static Dir<'static>) -> BTreeMap<String, Bytes> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![folder]);
    while let Some(next) = folders.pop() {
        folders.extend(next.dirs());
        let name = |path: &Path| {
            path.strip_prefix(folder.path()).unwrap_or(path).to_string_lossy().into_owned()
        };
        files.extend(
            next.files().map(|file| (name(file.path()), Bytes::from_static(file.contents()))),
        );
    }
    files
}

impl GameSource {
    /// The game that the command names, or else the one in `app.game_dir`, or else `sandbox`.
    pub(crate) fn choose(named: &GameName, settings: &Settings) -> Result<Self> {
        match (&named.game, settings.text("app.game_dir").map(Path::new)) {
            (Some(name), _) => Self::find(name),
            (None, Some(folder)) if folder.exists() => Self::only_one_in(folder),
            (None, _) => Self::find("sandbox"),
        }
    }

    /// The folder itself, or the one game in it, whose own folder then gives it its name.
    fn only_one_in(folder: &Path) -> Result<Self> {
        let refusal = |cause| Failure::usage(format!("app.game_dir: {} {cause}", folder.display()));
        let is_game = |path: &Path| path.join("game.js").is_file();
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
        if path.join("game.js").is_file() {
            return path
                .canonicalize()
                .map(Self::Folder)
                .map_err(|error| Failure::usage(format!("{name}: {error}")));
        }
        GAMES.get_dir(name).filter(|_| BUILT_IN.contains(&name)).map(Self::BuiltIn).ok_or_else(
            || {
                let cause = if path.is_dir() { "has no game.js" } else { "is not a folder" };
                Failure::usage(format!(
                    "`{name}` {cause}, and is none of the built-in games: {}",
                    BUILT_IN.join(", ")
                ))
            },
        )
    }

    fn path(&self) -> &Path {
        match self {
            Self::BuiltIn(folder) => folder.path(),
            Self::Folder(path) => path,
        }
    }

    /// The default `app.id`.
    pub(crate) fn name(&self) -> String {
        self.path()
            .file_name()
            .map_or("game".into(), |name| name.to_string_lossy().chars().take(64).collect())
    }

    /// How to name it to another process.
    pub(crate) fn argument(&self) -> String {
        self.path().to_string_lossy().into()
    }

    pub(crate) fn load(&self, limits: ScriptLimits) -> Result<Game> {
        let files = match self {
            Self::BuiltIn(folder) => Ok(embedded_files(folder)),
            Self::Folder(root) => list(root).and_then(|listing| {
                let read = |name: String| {
                    Ok((
                        name.clone(),
                        std::fs::read(root.join(&name))
                            .map_err(|error| about(&name, error))?
                            .into(),
                    ))
                };
                listing.into_keys().map(read).collect()
            }),
        };
        Game::load(files.map_err(Failure::usage)?, limits).map_err(Failure::usage)
    }
}

fn about(name: &str, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{name}: {cause}"))
}

/// A game's files: its modules, and everything under `public/`.
pub(crate) fn list(root: &Path) -> io::Result<Listing> {
    if root.join("public").is_symlink() {
        return Err(about("public", "it must be a folder, and not a link to one"));
    }
    let (mut listing, mut folders, mut entries) = (Listing::new(), vec![String::new()], 0);
    while let Some(folder) = folders.pop() {
        for entry in root.join(&folder).read_dir().map_err(|error| about(&folder, error))? {
            let file_name = entry?.file_name().to_string_lossy().into_owned();
            let name = format!("{folder}{file_name}");
            entries += 1;
            if entries > ENTRIES_MAX {
                return Err(io::Error::other(format!(
                    "a game's folder may hold at most {ENTRIES_MAX} files"
                )));
            }
            let is_public = folder.starts_with("public/");
            // A link must not lead a URL out of `public/`, nor an import out of the game.
            let fence = if is_public { root.join("public") } else { root.to_owned() };
            let is_skipped = file_name.starts_with('.')
                || file_name.ends_with('~')
                || matches!(&*name, "node_modules" | "roomd-data");
            let found = root
                .join(&name)
                .canonicalize()
                .ok()
                .filter(|real| !is_skipped && real.starts_with(fence));
            match found.and_then(|real| real.metadata().ok()) {
                Some(found) if found.is_dir() => folders.push(name + "/"),
                Some(found)
                    if found.is_file()
                        && (is_public
                            || [".js", ".mjs", ".json"]
                                .iter()
                                .any(|ending| name.ends_with(ending))) =>
                {
                    listing.insert(name, (found.len(), found.modified().ok()));
                }
                Some(_) | None => {}
            }
        }
    }
    if listing.values().map(|(bytes, _)| bytes).sum::<u64>() > BYTES_MAX {
        return Err(io::Error::other(format!(
            "a game's files may be at most {BYTES_MAX} bytes; serve large assets from elsewhere"
        )));
    }
    Ok(listing)
}
