//! Finds a game's files: in a folder, or built into the binary. Both then load the same way.

mod bundler;
mod folder;
mod snapshot;
pub(crate) mod web_package;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use include_dir::{Dir, include_dir};
use rooms::{Game, ScriptLimits};
use testkit::TestScript;

pub(crate) use self::folder::{BUILD_MARK, FileStamp, Listing, list, write_files};
pub(crate) use self::snapshot::Snapshot;
use crate::cli::GameName;
use crate::failure::{Failure, Result};
use crate::settings::Settings;

pub(crate) static GAMES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../games");
/// The games that a command may name. `GAMES` also holds the starters, which are only for `roomd init`.
const BUILT_IN: [&str; 3] = ["sandbox", "arena", "tiles"];
const ENTRY: &str = "game.js";
/// A folder that has both has been compiled by its author, so this comes second.
const TYPESCRIPT_ENTRY: &str = "game.ts";
/// This is the longest `app.id`.
const NAME_CHARS_MAX: usize = 64;

/// Where a game's files are.
#[derive(Debug, Clone)]
pub(crate) enum GameSource {
    BuiltIn(&'static Dir<'static>),
    /// Its path is absolute, with no links in it.
    Folder(PathBuf),
    /// What the `roomd up` that has launched this process has last loaded.
    Snapshot(PathBuf),
}

/// A game's files, by their paths from its folder.
pub(crate) type Files = BTreeMap<String, Bytes>;

/// Every file under a built-in folder, by its path from there.
pub(crate) fn embedded_files(root: &'static Dir<'static>) -> Files {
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
    pub(crate) fn find(name: &str) -> Result<Self> {
        let folder = name.strip_suffix("/game.js").or(name.strip_suffix("/game.ts"));
        let path = Path::new(folder.unwrap_or(name));
        if is_game(path) {
            return path
                .canonicalize()
                .map(Self::Folder)
                .map_err(|error| Failure::usage(format!("{name}: {error}")));
        }
        if BUILT_IN.contains(&name) {
            return Ok(Self::BuiltIn(GAMES.get_dir(name).expect("each built-in game is embedded")));
        }
        let cause = if path.is_dir() { "has no game.js or game.ts" } else { "is not a folder" };
        let built_in = BUILT_IN.join(", ");
        Err(Failure::usage(format!(
            "`{name}` {cause}, and is none of the built-in games: {built_in}"
        )))
    }

    fn path(&self) -> &Path {
        match self {
            Self::BuiltIn(folder) => folder.path(),
            Self::Folder(path) | Self::Snapshot(path) => path,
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
        self.load_files(limits).map(|(game, _)| game)
    }

    /// Gives also the files that have loaded, which need no tools.
    pub(crate) fn load_files(&self, limits: ScriptLimits) -> Result<(Game, Files)> {
        let load =
            |files: Files| Ok((Game::load(files.clone(), limits).map_err(Failure::usage)?, files));
        let root = match self {
            Self::BuiltIn(folder) => return load(embedded_files(folder)),
            Self::Snapshot(path) => return load(snapshot::read(path).map_err(Failure::failed)?),
            Self::Folder(root) => root,
        };
        let read = |is_wanted: fn(&str) -> bool| {
            folder::read_files(root, is_wanted).map_err(Failure::usage)
        };
        let entry = if root.join(ENTRY).is_file() { ENTRY } else { TYPESCRIPT_ENTRY };
        // A game that loads as it is needs no bundler, even if it has one for its page.
        if entry == ENTRY {
            let is_of_game = |name: &str| {
                folder::is_public(name) || (folder::is_module(name) && !folder::is_test(name))
            };
            let loaded = load(read(is_of_game)?);
            if loaded.is_ok() || bundler::find(root).is_none() {
                return loaded;
            }
        }
        let mut files = read(folder::is_public)?;
        files.insert(ENTRY.into(), bundler::bundle(root, entry).map_err(Failure::usage)?);
        load(files)
    }

    /// By their paths from the game's folder.
    pub(crate) fn test_paths(&self) -> Result<Vec<String>> {
        let Self::Folder(root) = self else { return Ok(Vec::new()) };
        let listing = list(root).map_err(Failure::usage)?;
        Ok(listing.into_keys().filter(|name| folder::is_test(name)).collect())
    }

    pub(crate) fn load_test(&self, path: &str, limits: ScriptLimits) -> Result<TestScript> {
        let root = self.path();
        let files = if path.ends_with(".js") && bundler::find(root).is_none() {
            folder::read_files(root, folder::is_module).map_err(Failure::usage)?
        } else {
            [(path.into(), bundler::bundle(root, path).map_err(Failure::usage)?)].into()
        };
        Ok(TestScript::new(files, path, limits))
    }
}

fn is_game(folder: &Path) -> bool {
    folder.join(ENTRY).is_file() || folder.join(TYPESCRIPT_ENTRY).is_file()
}
