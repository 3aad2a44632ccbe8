//! Live reload: `roomd up` watches a game's folder, and has its instances load what was saved.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use edge::Running;
use rooms::{Game, ScriptLimits};
use telemetry::Log;
use telemetry::events::{GameReloadFailed, GameReloadRecovered};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::failure::{Failure, Result};
use crate::games::{self, FileStamp, GameSource, Listing, Snapshot};

/// Polling works on every file system, mounted ones too. These bounds keep a save feeling instant.
const POLL_INTERVAL_MIN: Duration = Duration::from_millis(50);
const POLL_INTERVAL_MAX: Duration = Duration::from_millis(500);
/// The interval is this many times as long as a listing takes, so a large folder costs 1% of a core.
const INTERVAL_PER_LISTING_TIME: u32 = 100;
/// An editor may save in several steps, so files must stay unchanged for this long.
const DEBOUNCE: Duration = Duration::from_millis(20);
/// npm writes this file at each install.
const PACKAGES_STAMP: &str = "node_modules/.package-lock.json";

/// Watches a game's files for changes.
pub(super) enum Watch {
    /// A built-in game never changes.
    Nothing(GameSource),
    Folder(Folder),
}

pub(super) struct Folder {
    watched: Watched,
    limits: ScriptLimits,
    snapshot: Snapshot,
    /// The files as they were last loaded, or `None` if they could not be listed.
    loaded: Option<Listing>,
}

#[derive(Clone)]
struct Watched {
    root: PathBuf,
    /// What the bundle was made of beside the folder's own files, such as a workspace's shared code.
    outside: Vec<String>,
}

impl Watched {
    fn list(&self) -> Option<Listing> {
        let mut listing = games::list(&self.root).ok()?;
        for path in self.outside.iter().map(String::as_str).chain([PACKAGES_STAMP]) {
            let stamp = self.root.join(path).metadata().map(|metadata| FileStamp::of(&metadata));
            listing.extend(stamp.map(|stamp| (path.to_owned(), stamp)));
        }
        Some(listing)
    }

    async fn list_aside(&self) -> Option<Listing> {
        let watched = self.clone();
        spawn_blocking(move || watched.list()).await.ok()?
    }

    /// Gives the new listing, once it differs from `loaded` and has stopped changing.
    async fn wait_for_change(&self, loaded: &Option<Listing>) -> Option<Listing> {
        loop {
            let start = Instant::now();
            let listing = self.list_aside().await;
            if listing == *loaded {
                let interval = start.elapsed() * INTERVAL_PER_LISTING_TIME;
                sleep(interval.clamp(POLL_INTERVAL_MIN, POLL_INTERVAL_MAX)).await;
                continue;
            }
            sleep(DEBOUNCE).await;
            if self.list_aside().await == listing {
                return listing;
            }
        }
    }
}

/// A file that is new here differs from the last listing, which costs one reload that changes nothing.
fn outside_sources(game: &Game) -> Vec<String> {
    let is_outside = |path: &String| path.starts_with("../") && !path.contains("node_modules/");
    game.bundled_sources().into_iter().filter(is_outside).collect()
}

impl Watch {
    /// Loads the game.
    pub(super) fn start(source: GameSource, limits: ScriptLimits) -> Result<Self> {
        let GameSource::Folder(root) = &source else {
            source.load(limits)?;
            return Ok(Self::Nothing(source));
        };
        let mut watched = Watched { root: root.clone(), outside: Vec::new() };
        // The listing comes first, so that no edit falls between the two.
        let loaded = watched.list();
        let (game, files) = source.load_files(limits)?;
        watched.outside = outside_sources(&game);
        let snapshot = Snapshot::new(&files).map_err(Failure::failed)?;
        Ok(Self::Folder(Folder { watched, limits, snapshot, loaded }))
    }

    /// How to name the game to an instance.
    pub(super) fn argument(&self) -> String {
        match self {
            Self::Nothing(source) => source.argument(),
            Self::Folder(folder) => format!("--snapshot={}", folder.snapshot.path()),
        }
    }

    /// Reloads the game after each change. It never returns.
    pub(super) async fn keep_reloading(self, edge: &Running, log: &Log) {
        let Self::Folder(mut folder) = self else { return std::future::pending().await };
        let mut was_broken = false;
        loop {
            folder.loaded = folder.watched.wait_for_change(&folder.loaded).await;
            let outcome = folder.reload(edge).await;
            let is_broken = outcome.is_err();
            match outcome {
                Err(reason) => log.emit(GameReloadFailed { reason }),
                // An edit that is undone gives no new version, so no instance would say that all is well.
                Ok(game_version) if was_broken => log.emit(GameReloadRecovered { game_version }),
                Ok(_) => {}
            }
            was_broken = is_broken;
        }
    }
}

impl Folder {
    /// Gives the game's version.
    async fn reload(&mut self, edge: &Running) -> std::result::Result<String, String> {
        // The game is loaded here first, so that a mistake is reported once and reaches no instance.
        let source = GameSource::Folder(self.watched.root.clone());
        let limits = self.limits;
        let loaded = spawn_blocking(move || source.load_files(limits)).await;
        let (game, files) =
            loaded.map_err(|error| error.to_string())?.map_err(|failure| failure.to_string())?;
        self.watched.outside = outside_sources(&game);
        self.snapshot.replace(&files).map_err(|error| error.to_string())?;
        edge.reload_instances().await?;
        Ok(game.version().to_owned())
    }
}
