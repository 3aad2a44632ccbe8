//! A room's mirror of its clients' prediction health: checks reports and folds them into windows.

use std::collections::BTreeMap;

use telemetry::events::{ComponentCount, ResimRecording, ResimTelemetry, Spread, WorstClient};
use wire::PlayerId;
use wire::clock::Time;
use wire::health::{ComponentReport, HealthReport};

use crate::config::ResimConfig;

// A client may send anything, so these bound what its report can put into memory and the log.
const REPORT_BYTES_MAX: usize = 8 * 1024;
const WINDOW_MS_MAX: f64 = 600_000.0;
const COMPONENTS_MAX: usize = 16;
const NAME_BYTES_MAX: usize = 64;
const EXAMPLE_NUMBERS_MAX: usize = 16;
const CLIENTS_MAX: usize = 1024;

/// No client is acknowledged more often than it may send.
const SAMPLES_PER_MS_MAX: f64 = wire::limits::MESSAGES_PER_SECOND as f64 / 1000.0;

// A room is hot if one client spends a twentieth of its time on replays, or mispredicts this often.
const HOT_RESIM_MS_PER_SEC: f64 = 50.0;
const HOT_MISMATCH_PCT: f64 = 40.0;
/// A share of fewer samples than this is chance.
const HOT_SAMPLES_MIN: u64 = 30;

// These keep an event short enough to read.
const TOP_COMPONENTS: usize = 5;
const WORST_CLIENTS: usize = 8;

/// Why a client's report was dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dropped {
    TooBig,
    TooMany,
    Invalid,
    /// Its client has not run the game's own `move`, so its mismatches mean nothing.
    WithoutMove,
}

/// What one window has to say.
pub(super) struct Window {
    pub telemetry: ResimTelemetry,
    pub recording: Option<ResimRecording>,
}

/// `handle_report` adds to the open window. `handle_tick` closes it when its time is up.
pub(super) struct HealthMirror {
    config: ResimConfig,
    window_ends: Time,
    /// Each client's reports in this window, added up.
    sums: BTreeMap<PlayerId, HealthReport>,
    last_reports: BTreeMap<PlayerId, Time>,
    phantom_suspect: bool,
    was_hot: bool,
    last_recording: Option<Time>,
}

impl HealthMirror {
    pub(super) fn new(config: ResimConfig, now: Time) -> Self {
        Self {
            config,
            window_ends: now + config.window,
            sums: BTreeMap::new(),
            last_reports: BTreeMap::new(),
            phantom_suspect: false,
            was_hot: false,
            last_recording: None,
        }
    }

    /// `has_move` says whether the game has a `move` of its own.
    pub(super) fn handle_report(
        &mut self,
        player: &PlayerId,
        json: &str,
        has_move: bool,
        now: Time,
    ) -> Result<HealthReport, Dropped> {
        if json.len() > REPORT_BYTES_MAX {
            return Err(Dropped::TooBig);
        }
        let is_early = self
            .last_reports
            .get(player)
            .is_some_and(|last| now < *last + self.config.report_min_interval);
        let is_full = self.sums.len() >= CLIENTS_MAX && !self.sums.contains_key(player);
        if is_early || is_full {
            return Err(Dropped::TooMany);
        }
        let report: HealthReport = serde_json::from_str(json).map_err(|_| Dropped::Invalid)?;
        if has_move && !report.own_move {
            return Err(Dropped::WithoutMove);
        }
        if !is_plausible(&report) {
            return Err(Dropped::Invalid);
        }
        self.last_reports.insert(player.clone(), now);
        self.phantom_suspect |= report.components.iter().any(is_phantom);
        add(self.sums.entry(player.clone()).or_default(), &report);
        Ok(report)
    }

    pub(super) fn forget(&mut self, player: &PlayerId) {
        self.sums.remove(player);
    }

    /// A window in which nothing went wrong says nothing.
    pub(super) fn handle_tick(&mut self, now: Time) -> Option<Window> {
        if now < self.window_ends {
            return None;
        }
        self.window_ends = now + self.config.window;
        self.last_reports.retain(|_, last| now < *last + self.config.report_min_interval);
        let sums = std::mem::take(&mut self.sums);
        let telemetry = fold(&sums, std::mem::take(&mut self.phantom_suspect));

        let stays_hot = self.was_hot && telemetry.hot;
        self.was_hot = telemetry.hot;
        let has_errors = sums.values().any(|sum| sum.mismatches() + sum.corrections > 0);
        if !has_errors {
            return None;
        }

        let may_record =
            self.last_recording.is_none_or(|last| now >= last + self.config.recording_interval);
        let mut recording = None;
        if stays_hot && may_record {
            self.last_recording = Some(now);
            recording = Some(record(sums));
        }
        Some(Window { telemetry, recording })
    }
}

fn is_plausible(report: &HealthReport) -> bool {
    // We allow a second of slack, for the backlog that a client reads after a hitch.
    let samples_max = (report.window_ms + 1000.0) * SAMPLES_PER_MS_MAX;
    let is_example = |numbers: &[f64]| {
        numbers.len() <= EXAMPLE_NUMBERS_MAX
            && numbers.iter().all(|n| n.abs() <= wire::limits::WORLD_RADIUS)
    };
    let is_row = |row: &ComponentReport| {
        (1..=NAME_BYTES_MAX).contains(&row.name.len())
            && !row.name.contains(char::is_control)
            && row.count <= report.mismatches()
            && is_example(&row.server)
            && is_example(&row.client)
    };
    (1.0..=WINDOW_MS_MAX).contains(&report.window_ms)
        && (0.0..=report.window_ms).contains(&report.resim_ms)
        && report.samples.max(report.deferrals) as f64 <= samples_max
        && report.mismatches().max(report.corrections) <= report.samples
        && report.components.len() <= COMPONENTS_MAX
        && report.components.iter().all(is_row)
}

/// `q` and `-q` are one rotation, so a client that reports this corrects what was never wrong.
fn is_phantom(row: &ComponentReport) -> bool {
    let pairs = || row.server.iter().zip(&row.client);
    row.name.to_ascii_lowercase().contains("rotation")
        && row.server.len() == 4
        && row.client.len() == 4
        && pairs().all(|(server, client)| (server + client).abs() <= 1e-3)
        && pairs().any(|(server, _)| server.abs() > 0.1)
}

fn add(sum: &mut HealthReport, report: &HealthReport) {
    sum.window_ms += report.window_ms;
    sum.samples += report.samples;
    sum.drift += report.drift;
    sum.push += report.push;
    sum.skew += report.skew;
    sum.corrections += report.corrections;
    sum.resim_ms += report.resim_ms;
    for row in &report.components {
        let known = sum
            .components
            .iter()
            .position(|known| known.name == row.name && known.class == row.class);
        match known {
            Some(index) => sum.components[index].count += row.count,
            None if sum.components.len() < 2 * COMPONENTS_MAX => sum.components.push(row.clone()),
            None => {}
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

fn percent(part: u64, whole: u64) -> f64 {
    rounded(100.0 * part as f64 / whole.max(1) as f64)
}

fn per_second(amount: f64, sum: &HealthReport) -> f64 {
    1000.0 * amount / sum.window_ms
}

/// This is above 1 for a client that makes its room hot.
fn heat(sum: &HealthReport) -> f64 {
    let wrong =
        if sum.samples >= HOT_SAMPLES_MIN { percent(sum.mismatches(), sum.samples) } else { 0.0 };
    (wrong / HOT_MISMATCH_PCT).max(per_second(sum.resim_ms, sum) / HOT_RESIM_MS_PER_SEC)
}

fn fold(sums: &BTreeMap<PlayerId, HealthReport>, phantom_suspect: bool) -> ResimTelemetry {
    let total = |figure: fn(&HealthReport) -> u64| sums.values().map(figure).sum::<u64>();
    let spread = |amount: fn(&HealthReport) -> f64| {
        let rates = || sums.values().map(|sum| per_second(amount(sum), sum));
        Spread {
            mean: rounded(rates().sum::<f64>() / sums.len() as f64),
            worst: rounded(rates().fold(0.0, f64::max)),
        }
    };
    let mut counts = BTreeMap::<&str, u64>::new();
    for row in sums.values().flat_map(|sum| &sum.components) {
        *counts.entry(&row.name).or_default() += row.count;
    }
    let mut top: Vec<_> = counts
        .into_iter()
        .map(|(name, count)| ComponentCount { name: name.into(), count })
        .collect();
    top.sort_by_key(|row| std::cmp::Reverse(row.count));
    top.truncate(TOP_COMPONENTS);

    let mismatches = total(HealthReport::mismatches);
    ResimTelemetry {
        clients: sums.len(),
        mismatch_pct: percent(mismatches, total(|sum| sum.samples)),
        drift_pct: percent(total(|sum| sum.drift), mismatches),
        push_pct: percent(total(|sum| sum.push), mismatches),
        skew_pct: percent(total(|sum| sum.skew), mismatches),
        corrections_per_sec: spread(|sum| sum.corrections as f64),
        resim_ms_per_sec: spread(|sum| sum.resim_ms),
        top_components: top,
        phantom_suspect,
        hot: sums.values().any(|sum| heat(sum) > 1.0),
    }
}

fn record(sums: BTreeMap<PlayerId, HealthReport>) -> ResimRecording {
    let mut clients: Vec<_> = sums.into_iter().collect();
    clients.sort_by(|(_, a), (_, b)| heat(b).total_cmp(&heat(a)));
    let rows = clients.into_iter().take(WORST_CLIENTS).map(|(player_id, mut sum)| {
        sum.components.sort_by_key(|row| std::cmp::Reverse(row.count));
        sum.components.truncate(TOP_COMPONENTS);
        WorstClient {
            player_id,
            mismatch_pct: percent(sum.mismatches(), sum.samples),
            resim_ms_per_sec: rounded(per_second(sum.resim_ms, &sum)),
            components: sum.components,
        }
    });
    ResimRecording { worst_clients: rows.collect() }
}
