//! Live reload: `roomd up` watches a game's folder, and has its instances load what was saved.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use edge::Running;
use rooms::ScriptLimits;
use telemetry::Log;
use telemetry::events::GameReloadFailed;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::games::{self, GameSource, Listing};

/// Polling works on every file system, mounted ones too. These bounds keep a save feeling instant.
const POLL_INTERVAL_MIN: Duration = Duration::from_millis(50);
const POLL_INTERVAL_MAX: Duration = Duration::from_millis(500);
/// The interval is this many times as long as a listing takes, so a large folder costs 1% of a core.
const INTERVAL_PER_LISTING_TIME: u32 = 100;
/// An editor may save in several steps, so files must stay unchanged for this long.
const DEBOUNCE: Duration = Duration::from_millis(20);

/// Watches a game's files for changes.
pub(super) enum Watch {
    /// A built-in game never changes.
    Nothing,
    Folder {
        root: PathBuf,
        /// The files as they were last loaded, or `None` if they could not be listed.
        loaded: Option<Listing>,
    },
}

impl Watch {
    /// Call this before the game is loaded, so that no edit falls between the two.
    pub(super) fn new(source: &GameSource) -> Self {
        match source {
            GameSource::BuiltIn(_) => Self::Nothing,
            GameSource::Folder(root) => {
                Self::Folder { root: root.clone(), loaded: games::list(root).ok() }
            }
        }
    }

    /// Reloads the game after each change. It never returns.
    pub(super) async fn keep_reloading(self, edge: &Running, log: &Log, limits: ScriptLimits) {
        let Self::Folder { root, mut loaded } = self else { return std::future::pending().await };
        loop {
            loaded = wait_for_change(&root, &loaded).await;
            if let Err(reason) = reload(&root, edge, limits).await {
                log.emit(GameReloadFailed { reason });
            }
        }
    }
}

/// Gives the new listing, once it differs from `loaded` and has stopped changing.
async fn wait_for_change(root: &Path, loaded: &Option<Listing>) -> Option<Listing> {
    loop {
        let start = Instant::now();
        let listing = list(root).await;
        if listing == *loaded {
            let interval = start.elapsed() * INTERVAL_PER_LISTING_TIME;
            sleep(interval.clamp(POLL_INTERVAL_MIN, POLL_INTERVAL_MAX)).await;
            continue;
        }
        sleep(DEBOUNCE).await;
        if list(root).await == listing {
            return listing;
        }
    }
}

async fn list(root: &Path) -> Option<Listing> {
    let root = root.to_owned();
    let listed = spawn_blocking(move || games::list(&root)).await.ok()?;
    listed.ok()
}

async fn reload(root: &Path, edge: &Running, limits: ScriptLimits) -> Result<(), String> {
    // The game is loaded here first, so that a mistake is reported once and not by every instance.
    let source = GameSource::Folder(root.to_owned());
    if let Ok(Err(failure)) = spawn_blocking(move || source.load(limits)).await {
        return Err(failure.to_string());
    }
    edge.reload_instances().await
}
