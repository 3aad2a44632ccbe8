//! Finds the cells of the ground that an eye can see, for the fog.

use rules::{Ground, Terrain};
use wire::{Chunk, ChunkKey, HEIGHT_CHUNK_METRES, HeightChunk};

use super::area::{Area, Square, SquareKey, locate};
use super::block::Line;
use super::occluders::{Occluders, View};

/// Lines fan out this many for each metre of range, so that they end less than a cell apart.
const LINES_PER_METRE: f64 = 8.0;
/// On hills a line follows the ground, in pieces of this many metres. A level one would pass over a house downhill.
const PIECE_ON_HILLS: f64 = 4.0;
/// Ground behind a crest counts as seen if someone of this height would be seen there.
const CREST_CLEARANCE: f64 = 1.8;
/// As a share of a line.
const TOLERANCE: f64 = 1e-9;

/// What one look around has found.
#[derive(Default)]
pub(super) struct Survey {
    pub seen: Area,
    /// How many cells its lines have crossed, which is what it has cost.
    pub steps: usize,
}

/// Gathers cells into a survey. Cells in a row are mostly of one square, so that is looked up only once.
struct Marker {
    survey: Survey,
    open: Option<(SquareKey, Square)>,
}

impl Marker {
    #[inline]
    fn mark(&mut self, cell: [i64; 2]) {
        let (key, row, bit) = locate(cell);
        if self.open.as_ref().is_some_and(|(open, _)| *open != key) {
            self.close();
        }
        self.open.get_or_insert((key, Square::default())).1[row] |= bit;
    }

    fn close(&mut self) {
        if let Some((key, square)) = self.open.take() {
            self.survey.seen.add(key, square);
        }
    }
}

/// Reads a heightfield at the corners of cells. Cells in a row are mostly of one chunk, so that is looked up only once.
struct Heights<'a> {
    ground: &'a Ground,
    open: Option<(ChunkKey, Option<&'a HeightChunk>)>,
}

impl Heights<'_> {
    /// `None` where there is no heightfield.
    #[inline]
    fn at(&mut self, cell: [i64; 2]) -> Option<f64> {
        let key = self.ground.grid().chunk_of(cell);
        if self.open.is_none_or(|(open, _)| open != key) {
            let chunk = match self.ground.chunk(key).map(|chunk| &**chunk) {
                Some(Chunk::Heightfield(chunk)) => Some(chunk),
                Some(Chunk::Tilemap(_)) | None => None,
            };
            self.open = Some((key, chunk));
        }
        let [column, row] = cell.map(|part| part.rem_euclid(HEIGHT_CHUNK_METRES as i64) as usize);
        Some(self.open?.1?.heights[row * HeightChunk::SIDE + column])
    }
}

/// A cell is seen if a line at the height of the eye reaches it, or is stopped in it or at its border.
pub(super) fn survey(
    occluders: &mut Occluders,
    view: View<'_>,
    eye: [f64; 3],
    range: f64,
) -> Survey {
    let ground = view.scene.ground;
    let has_hills = view.scene.board.place().terrain == Some(Terrain::Heightfield {});
    let height_at = |x, z| if has_hills { ground.footing(x, z).height() } else { None };
    let above_ground = height_at(eye[0], eye[2]).map(|height| eye[1] - height);
    let pieces = if has_hills { (range / PIECE_ON_HILLS).ceil() } else { 1.0 };
    let piece = range / pieces;
    let lines = (range * LINES_PER_METRE).ceil().max(LINES_PER_METRE);

    let mut heights = Heights { ground, open: None };
    let mut marker = Marker { survey: Survey::default(), open: None };
    for number in 0..lines as u32 {
        let (sin, cos) = rules::sin_cos_degrees((f64::from(number) + 0.37) * 360.0 / lines);
        let mut from = eye;
        let mut steepest = f64::NEG_INFINITY;
        for done in 0..pieces as u32 {
            let [x, z] = [from[0] + sin * piece, from[2] + cos * piece];
            let y = height_at(x, z).zip(above_ground).map_or(from[1], |(at, above)| at + above);
            let line = Line::new(from, [x, y, z]);
            let stop = occluders.find_block(&line, view);
            let end = stop.unwrap_or(1.0);
            for (cell, enters, leaves) in line.squares(ground.grid().origin, 1.0) {
                marker.survey.steps += 1;
                let metres = ((f64::from(done) + leaves) * piece).max(1.0);
                let rise = heights.at(cell).map(|height| height - eye[1]);
                if rise.is_none_or(|rise| (rise + CREST_CLEARANCE) >= steepest * metres) {
                    marker.mark(cell);
                }
                steepest = rise.map_or(steepest, |rise| steepest.max(rise / metres));
                if enters >= end - TOLERANCE || leaves > end + TOLERANCE {
                    break;
                }
            }
            if stop.is_some() {
                break;
            }
            from = line.to;
        }
    }
    marker.close();
    marker.survey
}
