//! One instance's load, smoothed. It rises at once and falls slowly, so that a lull lets no room in.

use link::load::LoadReport;

/// Each report that is lower moves a figure this far toward itself.
const FALL: f64 = 0.4;
/// A thread that waits for a processor looks busy. That counts only up to this many times its own
/// work, so that other programs on the machine cannot keep rooms off an idle instance.
const STRETCH_MAX: f64 = 4.0;
/// Encoding and saving follow the rooms' work. What a process uses beyond this many times that work soon
/// passes, such as building terrain.
const PROCESS_OVERHEAD_MAX: f64 = 2.5;

#[derive(Debug, Clone, Default)]
pub struct Gauge {
    report: Option<LoadReport>,
    pressure: f64,
    cpu: f64,
}

fn smooth(old: f64, new: f64) -> f64 {
    new.max(old + (new - old) * FALL)
}

/// The median of instances' figures, each of which counts once for each of its rooms.
pub(crate) fn weighted_median(mut figures: Vec<(f64, usize)>) -> Option<f64> {
    figures.sort_by(|one, other| one.0.total_cmp(&other.0));
    let total: usize = figures.iter().map(|(_, rooms)| rooms).sum();
    let mut lighter = 0;
    for (figure, rooms) in figures {
        lighter += rooms;
        if 2 * lighter >= total {
            return Some(figure);
        }
    }
    None
}

impl Gauge {
    pub(crate) fn handle_report(&mut self, report: Option<LoadReport>) {
        let Some(new) = report else { return };
        let pressure = new.demand.max(new.busy.min(STRETCH_MAX * new.demand));
        let cpu = new.cpu.min(PROCESS_OVERHEAD_MAX * new.demand);
        // Once a hog has left, the instance is free at once.
        if self.has_hog() && !new.heaviest.iter().any(|room| room.is_hog) {
            (self.pressure, self.cpu) = (0.0, 0.0);
        }
        self.pressure = smooth(self.pressure, pressure);
        self.cpu = smooth(self.cpu, cpu);
        self.report = Some(new);
    }

    /// The latest report. An older release makes none.
    pub fn report(&self) -> Option<&LoadReport> {
        self.report.as_ref()
    }

    /// The share of its sim thread that is taken.
    pub(crate) fn pressure(&self) -> f64 {
        self.pressure
    }

    /// The cores that its process steadily uses.
    pub(crate) fn cpu(&self) -> f64 {
        self.cpu
    }

    pub(crate) fn demand(&self) -> f64 {
        self.report().map_or(0.0, |report| report.demand)
    }

    pub(crate) fn has_hog(&self) -> bool {
        self.report().is_some_and(|report| report.heaviest.iter().any(|room| room.is_hog))
    }
}
