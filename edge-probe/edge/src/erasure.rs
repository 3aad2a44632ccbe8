//! Carries out erasures, on the leading edge.
//!
//! Each step is safe to repeat, and its progress is in the store. So another edge goes on if this one dies.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use link::errand::Errand;
use roomd_http::ApiError;
use store::{Erasure, ErasureProgress, unix_millis};
use telemetry::Log;
use telemetry::events::PlayerErased;
use telemetry::metrics::EdgeMetrics;
use tokio::time::sleep;
use wire::{PlayerId, RoomId};

use crate::ban_list::BanList;
use crate::errands::Errands;

const TURN_INTERVAL: Duration = Duration::from_millis(500);
/// By then every edge has shut the player out, so no join lands in a room that has been searched.
const START_DELAY_MS: u64 = 1000;
/// After this many pages of one search, the next erasure has its turn.
const PAGES_PER_TURN: usize = 50;
/// Saves get their turns between two pages.
const PAGE_PAUSE: Duration = Duration::from_millis(10);
const ROOMS_AT_ONCE: usize = 4;
/// The search waits while this many rooms cannot run, which bounds the erasure's row.
const WAITING_MAX: usize = 1000;
const KEPT_LISTED_MAX: usize = 100;

pub(crate) struct Eraser {
    pub errands: Errands,
    pub bans: BanList,
    pub log: Log,
    pub metrics: Arc<EdgeMetrics>,
}

impl Eraser {
    pub(crate) async fn keep_erasing(self) {
        loop {
            sleep(TURN_INTERVAL).await;
            let is_leader = || self.errands.control.call(|control, _| control.is_leader());
            if !self.bans.has_erasures() || !is_leader().await {
                self.metrics.erasure_age_seconds.set(0);
                continue;
            }
            let Ok(erasures) = self.errands.store.ask(|store| store.erasures()).await else {
                continue;
            };
            let age_ms = |erasure: &Erasure| unix_millis().saturating_sub(erasure.asked_at);
            self.metrics.erasure_age_seconds.set(erasures.first().map_or(0, age_ms) as i64 / 1000);
            for erasure in erasures.into_iter().filter(|one| age_ms(one) >= START_DELAY_MS) {
                // Whatever has failed is tried again in the next turn.
                let _ = self.take_turn(erasure).await;
            }
        }
    }

    async fn take_turn(&self, mut erasure: Erasure) -> Result<(), ApiError> {
        let store = &self.errands.store;
        let waiting = std::mem::take(&mut erasure.progress.waiting);
        self.erase_in(waiting, true, &mut erasure).await;
        for _ in 0..PAGES_PER_TURN {
            let ErasureProgress { has_searched_all, waiting, .. } = &erasure.progress;
            if *has_searched_all || waiting.len() >= WAITING_MAX {
                break;
            }
            self.search_next_page(&mut erasure).await?;
            sleep(PAGE_PAUSE).await;
        }

        let Erasure { player, asked_at, progress, .. } = erasure.clone();
        if !progress.has_searched_all || !progress.waiting.is_empty() {
            return store.ask(move |store| store.save_erasure(&erasure).map(drop)).await;
        }
        let finish = move |store: &store::Store| {
            Ok((store.finish_erasure(&erasure)?, store.digest(&player)))
        };
        if let (true, digest) = store.ask(finish).await? {
            self.errands.control.request_roster();
            self.log.emit(PlayerErased {
                digest,
                duration_ms: unix_millis().saturating_sub(asked_at),
                kept_by_game: progress.kept_by_game.into_iter().collect(),
            });
        }
        Ok(())
    }

    async fn search_next_page(&self, erasure: &mut Erasure) -> Result<(), ApiError> {
        let player = erasure.player.clone();
        let after = erasure.progress.searched_to.clone();
        let search = move |store: &store::Store| store.search_for(&player, after.as_ref());
        let mut traces = self.errands.store.ask(search).await?;

        let progress = &mut erasure.progress;
        progress.has_searched_all = traces.searched_to.is_none();
        progress.searched_to = traces.searched_to;
        let has_had_turn =
            |room: &RoomId| progress.waiting.contains(room) || progress.kept_by_game.contains(room);
        traces.in_records.retain(|room| !has_had_turn(room));
        self.erase_in(traces.in_records, true, erasure).await;
        self.erase_in(traces.elsewhere, false, erasure).await;
        Ok(())
    }

    /// A room that fails is left waiting.
    async fn erase_in(
        &self,
        rooms: impl IntoIterator<Item = RoomId>,
        runs_game: bool,
        Erasure { player, progress, .. }: &mut Erasure,
    ) {
        let player = &*player;
        let erase = |room: RoomId| async move {
            let result = self.erase_in_one(room.clone(), player.clone(), runs_game).await;
            (room, result)
        };
        let mut results =
            futures_util::stream::iter(rooms).map(erase).buffer_unordered(ROOMS_AT_ONCE);
        while let Some((room, result)) = results.next().await {
            match result {
                Ok(true) if progress.kept_by_game.len() < KEPT_LISTED_MAX => {
                    progress.kept_by_game.insert(room);
                }
                Ok(_) => {}
                Err(_) => drop(progress.waiting.insert(room)),
            }
        }
    }

    /// Says whether the game has kept the id.
    async fn erase_in_one(
        &self,
        room: RoomId,
        player: PlayerId,
        runs_game: bool,
    ) -> Result<bool, ApiError> {
        if runs_game {
            self.errands.run(&room, &Errand::Erase { player: player.clone() }).await?;
        }
        self.errands.store.ask(move |store| store.scrub(&room, &player)).await
    }
}
