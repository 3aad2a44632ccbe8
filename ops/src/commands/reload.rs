//! Live reload: `roomd up` watches a game's folder, and has its instances load what was saved.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use edge::Running;
use rooms::ScriptLimits;
use telemetry::Log;
use telemetry::events::GameReloadFailed;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::games::{self, GameSource, Listing};

/// Polling works on every file system, mounted ones too. A large folder is polled less often.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const POLL_SHARE: u32 = 100;
/// An editor may save in several steps, so files must stand still for this long.
const SETTLE: Duration = Duration::from_millis(20);

/// A game's folder, and its files as they were last loaded.
pub(super) struct Watch(Option<(PathBuf, Option<Listing>)>);

async fn list(root: &std::path::Path) -> Option<Listing> {
    let root = root.to_owned();
    spawn_blocking(move || games::list(&root).ok()).await.ok().flatten()
}

impl Watch {
    pub(super) fn new(source: &GameSource) -> Self {
        Self(match source {
            GameSource::Folder(root) => Some((root.clone(), games::list(root).ok())),
            GameSource::BuiltIn(_) => None,
        })
    }

    pub(super) async fn keep_reloading(self, edge: &Running, log: &Log, limits: ScriptLimits) {
        let Some((root, mut loaded)) = self.0 else { return std::future::pending().await };
        loop {
            let start = Instant::now();
            let listing = list(&root).await;
            if listing == loaded {
                sleep((start.elapsed() * POLL_SHARE).clamp(POLL_INTERVAL, 10 * POLL_INTERVAL))
                    .await;
                continue;
            }
            sleep(SETTLE).await;
            if list(&root).await != listing {
                continue;
            }
            loaded = listing;

            // Tried here first, so that a mistake is told once and not by every instance.
            let source = GameSource::Folder(root.clone());
            let result = match spawn_blocking(move || source.load(limits)).await {
                Ok(Err(failure)) => Err(failure.message),
                Ok(Ok(_)) | Err(_) => edge.reload_instances().await,
            };
            result.unwrap_or_else(|reason| log.emit(GameReloadFailed { reason }));
        }
    }
}
